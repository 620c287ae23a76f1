//! What a user submits, checked and listed before anything is sent.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ferrogate_daemon::allocation::Requirement;
use ferrogate_daemon::library;
use ferrogate_daemon::protocol::{BuiltIn, MAX_UNFINISHED, Program};
use walkdir::WalkDir;

use crate::error::{Error, Result, refuse};
use crate::file_tree::{Item, Quota, items};
use crate::messages::{Entry, Series};

/// An application, and how many instances of it to run.
pub struct App {
    /// What they run.
    pub program: Program,
    /// Libraries to ship besides those that are found near a shared object.
    pub libraries: Vec<PathBuf>,
    /// Files and folders of this machine, each with its place in an instance's working folder.
    pub inputs: Vec<(PathBuf, PathBuf)>,
    /// How many there are.
    pub instances: usize,
}

/// A submission that is ready to be shipped.
pub struct Order {
    pub(super) series: Vec<Series<Vec<Item>>>,
    pub(super) requirements: Vec<Requirement>,
    pub(super) timeout: Option<Duration>,
}

impl Order {
    /// Finds the applications' files, and adds what they need of a board to the requirements.
    /// `timeout` is how long each instance may run.
    pub fn new(
        apps: Vec<App>,
        requirements: Vec<Requirement>,
        timeout: Option<Duration>,
    ) -> Result<Self> {
        if apps.iter().map(|app| app.instances).fold(0, usize::saturating_add) > MAX_UNFINISHED {
            refuse!("a submission has at most {MAX_UNFINISHED} instances");
        }
        let mut order = Self { series: Vec::new(), requirements, timeout };
        for app in apps {
            order.add(app)?;
        }
        Ok(order)
    }

    /// The number of files and folders that are shipped, and of instances.
    pub fn steps(&self) -> usize {
        self.series.iter().map(|it| it.code.len() + it.inputs.len() + it.instances).sum()
    }

    fn add(&mut self, App { program, libraries, inputs, instances }: App) -> Result<()> {
        let quota = &mut Quota::default();
        let (app, entry, code, need) = match program {
            Program::BuiltIn(BuiltIn { name, settings, .. }) => {
                let need = format!("app={name}");
                (name, Entry::BuiltIn { settings }, Vec::new(), need)
            }
            Program::Library { path, counted_barriers, .. } => {
                let objects = library::gather(&path, &libraries).map_err(Error::Refused)?;
                let need = format!("arch={}", objects[0].architecture);
                if let Some(name) =
                    objects.iter().flat_map(|it| it.needed()).find(|it| it.contains('/'))
                {
                    let (path, fix) = (path.display(), "link it with -L and -l instead");
                    refuse!("{path} needs {name} by a path that a board lacks; {fix}");
                }
                let code = objects.into_iter().map(|object| (object.path, object.name.into()));
                let code = list(&Vec::from_iter(code), quota)?;
                let app = path.file_stem().unwrap_or_default().to_string_lossy().into();
                (app, Entry::Library { file: code[0].place.clone(), counted_barriers }, code, need)
            }
        };
        self.requirements.push(need.parse().map_err(|cause: &str| Error::Refused(cause.into()))?);
        self.series.push(Series { app, entry, instances, code, inputs: list(&inputs, quota)? });
        Ok(())
    }
}

/// All that is in these files and folders, once each.
fn list(sources: &[(PathBuf, PathBuf)], quota: &mut Quota) -> Result<Vec<Item>> {
    let (mut listed, mut taken) = (Vec::new(), BTreeMap::<_, PathBuf>::new());
    let is_same = |a: &Path, b: &Path| a.canonicalize().ok() == b.canonicalize().ok();
    for (source, place) in sources {
        let metadata = source.metadata().map_err(Error::at(source))?;
        if !metadata.is_file() && !metadata.is_dir() {
            refuse!("{} is not a file or a folder", source.display());
        }
        for item in items(WalkDir::new(source).follow_links(true).sort_by_file_name(), place) {
            let item = item?;
            match taken.insert(item.place.clone(), item.source.clone()) {
                None => listed.push(quota.charge(item)?),
                Some(other) if is_same(&other, &item.source) => {}
                Some(other) => {
                    let (one, other) = (item.source.display(), other.display());
                    refuse!("{other} and {one} would have one name on a board");
                }
            }
        }
    }
    Ok(listed)
}
