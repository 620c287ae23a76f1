//! CEDR's `daemon_config.json`.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use ferrogate_files::{MAX_SETTINGS_MIB, read_text};
use ferrogate_runtime::MAX_CPUS;
use ferrogate_spec::suggest::advice;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_path_to_error::Track;

use crate::{notice, registry};

/// The keys that do something, by the object that holds them.
const KEYS: [(&str, &[&str]); 3] = [
    ("", &["Worker Threads", "Features", "Scheduler", "Random Seed", "Group"]),
    ("Worker Threads", &["cpu", "fft", "zip", "gemm"]),
    ("Features", &["Fixed Periodic Injection", "Exit When Idle", "Counted Barriers"]),
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Config {
    #[serde(rename = "Worker Threads", deserialize_with = "object")]
    pub workers: Workers,
    #[serde(rename = "Features", deserialize_with = "object")]
    pub features: Features,
    #[serde(rename = "Scheduler")]
    pub scheduler: Option<String>,
    #[serde(rename = "Random Seed")]
    pub seed: u64,
    #[serde(rename = "Group")]
    pub group: Option<String>,
    #[serde(rename = "PAPI Counters")]
    papi_counters: Option<Vec<String>>,
    #[serde(rename = "DASH API Costs")]
    costs: Option<BTreeMap<String, f64>>,
    #[serde(rename = "DASH Binary Paths")]
    binary_paths: Option<Vec<String>>,
    #[serde(rename = "DASH Binary Path")]
    binary_path: Option<serde_json::Value>,
    #[serde(rename = "Max Parallel Jobs")]
    max_parallel_jobs: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Workers {
    pub cpu: Option<usize>,
    pub fft: Option<usize>,
    pub zip: Option<usize>,
    gemm: Option<usize>,
    /// What CEDR's own sweep scripts call `gemm`.
    mmult: Option<usize>,
    gpu: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Features {
    #[serde(rename = "Fixed Periodic Injection")]
    pub is_periodic: Option<bool>,
    #[serde(rename = "Exit When Idle")]
    pub exit_when_idle: bool,
    #[serde(rename = "Counted Barriers")]
    pub counted_barriers: bool,
    #[serde(rename = "Enable Queueing")]
    queueing: Option<bool>,
    #[serde(rename = "Loosen Thread Permissions")]
    loose_permissions: Option<bool>,
    #[serde(rename = "Cache Schedules")]
    cache_schedules: Option<bool>,
    #[serde(rename = "Use PAPI")]
    papi: Option<bool>,
}

impl Workers {
    pub fn gemm(&self) -> Option<usize> {
        self.gemm.max(self.mmult)
    }
}

impl Config {
    /// Reads and checks a file, and warns of its keys that do nothing.
    pub fn read(path: &Path) -> Result<Self> {
        let shown = path.display();
        let text = read_text(path, MAX_SETTINGS_MIB)?;
        let (config, warnings) = Self::parse(&text).with_context(|| shown.to_string())?;
        warnings.iter().for_each(|warning| notice(format!("warning: {shown}: {warning}")));
        Ok(config)
    }

    fn parse(text: &str) -> Result<(Self, Vec<String>)> {
        serde_json::from_str::<serde_json::Value>(text).context("this is not valid JSON")?;
        let mut json = serde_json::Deserializer::from_str(text);
        let mut warnings = Vec::new();
        let note = &mut |key: serde_ignored::Path| warnings.push(unknown(&key.to_string()));
        let mut track = Track::new();
        let tracked = serde_path_to_error::Deserializer::new(&mut json, &mut track);
        let config: Self =
            object(serde_ignored::Deserializer::new(tracked, note)).map_err(|error| match track
                .path()
            {
                path if path.iter().len() == 0 => anyhow!(error),
                path => anyhow!("in `{path}`: {error}"),
            })?;
        config.check()?;
        let idle = config.idle_keys();
        if !idle.is_empty() {
            warnings.push(format!("these keys have no effect here: `{}`", idle.join("`, `")));
        }
        Ok((config, warnings))
    }

    fn check(&self) -> Result<()> {
        if let Some(cpus) = self.workers.cpu {
            let limits = 1..=MAX_CPUS;
            ensure!(
                limits.contains(&cpus),
                "`Worker Threads.cpu` must be from 1 to {MAX_CPUS}, not {cpus}"
            );
        }
        if let Some(name) = self.scheduler.as_ref().filter(|name| registry::policy(name).is_none())
        {
            let choices = advice(name, registry::policies().iter().map(|policy| policy.name()));
            return Err(anyhow!(
                "`Scheduler` cannot be `{name}`; {choices}, or their names in CEDR"
            ));
        }
        Ok(())
    }

    fn idle_keys(&self) -> Vec<&'static str> {
        let Self { workers, features, .. } = self;
        let keys = [
            ("gpu", workers.gpu.is_some_and(|count| count > 0)),
            ("Enable Queueing", features.queueing.is_some()),
            ("Loosen Thread Permissions", features.loose_permissions.is_some()),
            ("Cache Schedules", features.cache_schedules.is_some()),
            ("Use PAPI", features.papi.is_some()),
            ("PAPI Counters", self.papi_counters.is_some()),
            ("DASH API Costs", self.costs.is_some()),
            ("DASH Binary Paths", self.binary_paths.is_some()),
            ("DASH Binary Path", self.binary_path.is_some()),
            ("Max Parallel Jobs", self.max_parallel_jobs.is_some()),
        ];
        keys.into_iter().filter_map(|(key, is_given)| is_given.then_some(key)).collect()
    }
}

/// Reads a struct from an object only. Serde would take a list too, by position.
fn object<'de, D: Deserializer<'de>, T: Deserialize<'de>>(source: D) -> Result<T, D::Error> {
    struct Object<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Object<T> {
        type Value = T;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
            T::deserialize(MapAccessDeserializer::new(map))
        }
    }
    source.deserialize_map(Object(PhantomData))
}

fn unknown(path: &str) -> String {
    let (holder, key) = path.split_once('.').unwrap_or(("", path));
    let known = KEYS.iter().filter(|(name, _)| *name == holder).flat_map(|(_, keys)| *keys);
    format!("`{path}` is no key that is known, and has no effect; {}", advice(key, known))
}
