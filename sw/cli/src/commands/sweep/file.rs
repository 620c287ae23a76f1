//! Reads and checks sweep files.

use std::collections::HashSet;
use std::hash::Hash;
use std::path::Path;
use std::time::Duration;

use anyhow::bail;
use ferrogate_apps::{
    Arrivals, MAX_INSTANCES, MAX_PERIOD, Program, Series, Workload, WorkloadError,
};
use ferrogate_files::{MAX_SETTINGS_MIB, read_text};
use ferrogate_runtime::{MAX_CPUS, Policy};
use ferrogate_spec::design::{Design, SHIPPED, Unit};
use ferrogate_spec::kernel::Setting;
use ferrogate_spec::registers::MAX_UNITS;
use ferrogate_spec::toml_file::{self, Entry, Mistake, Table, choose, mistake, number, read};
use serde::Deserialize;
use toml::Value;

use crate::{designs, registry};

const KEYS: [&str; 9] = [
    "design",
    "platform",
    "schedulers",
    "period_us",
    "arrivals",
    "trials",
    "seed",
    "apps",
    "units",
];
const CPU: &str = "cpu";
const DEFAULT_CPUS: usize = 2;
const MAX_PERIOD_US: u32 = MAX_PERIOD.as_micros() as u32;
const MAX_RUNS: usize = 100_000;

/// A checked sweep file.
pub struct Plan {
    pub design: Design,
    pub platform: PlatformName,
    pub apps: Vec<Series>,
    pub pools: Vec<Pool>,
    pub schedulers: Vec<&'static dyn Policy>,
    pub periods_us: Vec<u32>,
    pub arrivals: Arrivals,
    pub trials: usize,
    pub seed: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PlatformName {
    Model,
    #[cfg(feature = "sim")]
    Sim,
    Cpu,
}

/// The first is the default.
const PLATFORMS: &[(&str, PlatformName)] = &[
    ("model", PlatformName::Model),
    #[cfg(feature = "sim")]
    ("sim", PlatformName::Sim),
    ("cpu", PlatformName::Cpu),
];

/// How many units of each kind a run has, CPUs first.
pub struct Pool(pub Vec<(&'static str, usize)>);

/// A second reading of the file, which keeps the positions inside its tables.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Tables {
    apps: Table,
    units: Table,
}

impl Plan {
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let shown = path.display();
        let text = read_text(path, MAX_SETTINGS_MIB)?;
        Self::parse(&text, path.parent().unwrap_or(path))
            .or_else(|mistake| bail!("{shown}, {}", mistake.located_in(&text)))
    }

    pub fn workload(&self, period_us: u32, seed: u64) -> Result<Workload, WorkloadError> {
        let period = Duration::from_micros(period_us.into());
        let series = self.apps.iter().map(|series| Series { period, ..series.clone() });
        Workload::new(series.collect(), self.arrivals, seed)
    }

    fn parse(text: &str, folder: &Path) -> Result<Self, Mistake> {
        let file: Table = read(text)?;
        check_keys(&file, &KEYS, "a sweep file")?;
        let entry = |key| file.get_key_value(key);
        for (key, value) in ["apps", "units"].into_iter().filter_map(entry) {
            if !value.is_table() {
                let fix = format!("write a line `[{key}]`, then lines of the form `NAME = COUNT`");
                return mistake(key, format!("`{key}` must be a table; {fix}"));
            }
        }
        let tables: Tables = read(text)?;

        let platform =
            entry("platform").map_or(Ok(PLATFORMS[0]), |e| pick(e, PLATFORMS, |p| p.0))?.1;
        let mut design = design(entry("design"), folder)?;
        if platform == PlatformName::Cpu {
            design.units.clear();
        }
        let scheduler = |entry: Entry| match entry.1.as_str().and_then(registry::policy) {
            Some(policy) => Ok(policy.name()),
            None => pick(entry, registry::policies(), Policy::name).map(Policy::name),
        };
        let schedulers = entry("schedulers").map(|names| each(names, scheduler)).transpose()?;
        let plan = Self {
            platform,
            apps: apps(&tables.apps)?,
            pools: pools(&tables.units, &design, platform)?,
            design,
            schedulers: schedulers.map_or(registry::policies().into(), |names| {
                names.into_iter().filter_map(registry::policy).collect()
            }),
            periods_us: entry("period_us")
                .map_or(Ok(vec![0]), |periods| each(periods, |e| number(e, 0..=MAX_PERIOD_US)))?,
            arrivals: entry("arrivals")
                .map_or(Ok(Arrivals::Periodic), |e| pick(e, Arrivals::ALL, Arrivals::name))?,
            trials: entry("trials").map_or(Ok(1), |e| number(e, 1..=MAX_RUNS))?,
            seed: entry("seed").map_or(Ok(0), |e| number(e, 0..=i64::MAX as u64))?,
        };
        let axes = [plan.pools.len(), plan.schedulers.len(), plan.periods_us.len(), plan.trials];
        if axes.into_iter().fold(1, usize::saturating_mul) > MAX_RUNS {
            let at = entry("trials").map_or(0, |(key, _)| key.span().start);
            let runs = axes.map(|length| length.to_string()).join(" × ");
            let fix = "shorten a list or lower `trials`";
            return Err(Mistake(at, format!("{runs} runs are more than {MAX_RUNS}; {fix}")));
        }
        Ok(plan)
    }
}

impl Pool {
    pub fn cpus(&self) -> usize {
        self.0[0].1
    }

    /// The design with this pool's accelerators: its own in order, then copies of them in turn.
    pub fn design(&self, base: &Design) -> Design {
        let units = self.0[1..].iter().flat_map(|&(kernel, count)| {
            let like = base.units.iter().filter(move |unit| unit.kernel.name == kernel);
            (1..=count).zip(like.cycle()).map(move |(n, unit)| (format!("{kernel}{n}"), unit))
        });
        let units =
            units.enumerate().map(|(index, (name, unit))| Unit { name, index, ..unit.clone() });
        Design { units: units.collect(), ..base.clone() }
    }

    /// As in "2 cpu + 1 fft".
    pub fn title(&self) -> String {
        let present = self.0.iter().filter(|(_, count)| *count > 0);
        present.map(|(kind, count)| format!("{count} {kind}")).collect::<Vec<_>>().join(" + ")
    }
}

fn app_names() -> Vec<&'static str> {
    registry::apps().iter().map(|app| app.name()).collect()
}

fn unit_kinds() -> Vec<&'static str> {
    [CPU].into_iter().chain(registry::kernels().iter().map(|kernel| kernel.name)).collect()
}

fn check_keys(table: &Table, known: &[&str], owner: &str) -> Result<(), Mistake> {
    toml_file::check_keys(table, known, owner, |name| match name {
        _ if KEYS.contains(&name) => Some("move it above `[apps]` and `[units]`"),
        _ if unit_kinds().contains(&name) => Some("move it under a line `[units]`"),
        _ => app_names().contains(&name).then_some("move it under a line `[apps]`"),
    })
}

fn pick<T: Copy>(entry: Entry, choices: &[T], name: fn(T) -> &'static str) -> Result<T, Mistake> {
    let names: Vec<_> = choices.iter().map(|&choice| Setting::Name(name(choice))).collect();
    Ok(choices[choose(entry, &names)?])
}

/// The values of a list. A lone value is a list of one.
fn each<T: Copy + Eq + Hash>(
    (key, value): Entry,
    parse: impl Fn(Entry) -> Result<T, Mistake>,
) -> Result<Vec<T>, Mistake> {
    let (mut values, mut seen) = (Vec::new(), HashSet::new());
    for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
        let parsed = parse((key, item))?;
        if !seen.insert(parsed) {
            return mistake(key, format!("`{key}` has {item} twice; remove one"));
        }
        values.push(parsed);
    }
    match values.is_empty() {
        true => mistake(key, format!("`{key}` is empty; list a value, or remove the line")),
        false => Ok(values),
    }
}

/// A shipped design, or a design file whose path starts from the sweep file's folder.
fn design(entry: Option<Entry>, folder: &Path) -> Result<Design, Mistake> {
    let (at, name) = match entry {
        None => (0, designs::DEFAULT),
        Some((key, Value::String(name))) if !name.is_empty() => (key.span().start, name.as_str()),
        Some((key, value)) => {
            return mistake(key, format!("`design` cannot be {value}; quote a name or a path"));
        }
    };
    let is_shipped = SHIPPED.iter().any(|(shipped, _)| *shipped == name);
    let path = if is_shipped { name.into() } else { folder.join(name) };
    designs::load(&path).map_err(|cause| Mistake(at, format!("{cause:#}")))
}

/// The applications in the file's order.
fn apps(table: &Table) -> Result<Vec<Series>, Mistake> {
    check_keys(table, &app_names(), "`[apps]`")?;
    let named = registry::apps().iter();
    let mut named: Vec<_> =
        named.filter_map(|&app| Some((app, table.get_key_value(app.name())?))).collect();
    named.sort_by_key(|(_, (key, _))| key.span().start);
    let mut apps = Vec::new();
    for (app, entry @ (key, _)) in named {
        let program =
            Program::load(app, None, &mut drop).or_else(|e| mistake(key, e.to_string()))?;
        let instances = number(entry, 1..=MAX_INSTANCES)?;
        apps.push(Series { program, instances, period: Duration::ZERO });
        Workload::check_count(apps.iter().map(|series| series.instances))
            .or_else(|e| mistake(key, e.to_string()))?;
    }
    let fix = "add a line `[apps]`, then one such as `radar = 5`";
    match apps.is_empty() {
        true => Err(Mistake(0, format!("the sweep has no applications; {fix}"))),
        false => Ok(apps),
    }
}

/// Every combination of the counts. A kind that the table leaves out keeps the design's count.
fn pools(table: &Table, design: &Design, platform: PlatformName) -> Result<Vec<Pool>, Mistake> {
    check_keys(table, &unit_kinds(), "`[units]`")?;
    let cpus = table.get_key_value(CPU).map(|cpus| each(cpus, |e| number(e, 1..=MAX_CPUS)));
    let mut axes = vec![(CPU, cpus.unwrap_or(Ok(vec![DEFAULT_CPUS]))?)];
    for kernel in registry::kernels() {
        let own = design.units.iter().filter(|unit| unit.kernel == *kernel).count();
        let Some(entry @ (key, _)) = table.get_key_value(kernel.name) else {
            axes.extend((own > 0).then(|| (kernel.name, vec![own])));
            continue;
        };
        let counts = each(entry, |e| number(e, 0..=MAX_UNITS))?;
        if own == 0 && counts != [0] {
            let cause = match platform {
                PlatformName::Cpu => "platform `cpu` has no accelerators; choose `model`".into(),
                _ => format!("design `{}` has no {key} unit to copy; name another", design.name),
            };
            return mistake(key, format!("{cause}, or remove this line"));
        }
        axes.push((kernel.name, counts));
    }

    let most: usize = axes[1..].iter().filter_map(|(_, counts)| counts.iter().max()).sum();
    if most > MAX_UNITS {
        let at = table.keys().map(|key| key.span().start).max().unwrap_or_default();
        let limit = format!("a design holds at most {MAX_UNITS}");
        return Err(Mistake(
            at,
            format!("this makes {most} accelerators, but {limit}; lower a count"),
        ));
    }
    Ok(axes.iter().fold(vec![Pool(Vec::new())], |pools, (kind, counts)| {
        let grown = |pool: &Pool, count| Pool([&pool.0[..], &[(*kind, count)]].concat());
        pools.iter().flat_map(|pool| counts.iter().map(move |&count| grown(pool, count))).collect()
    }))
}
