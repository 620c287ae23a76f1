//! What a user submits, checked and listed before anything is sent.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use elf::abi::{EM_386, EM_AARCH64, EM_ARM, EM_RISCV, EM_X86_64};
use ferrogate_daemon::allocation::Requirement;
use ferrogate_daemon::library;
use ferrogate_daemon::protocol::MAX_UNFINISHED;
use walkdir::WalkDir;

use super::libraries;
use crate::error::{Error, Result};
use crate::messages::Entry;
use crate::parcel::{Item, Scales, items};

/// As boards give their `arch`.
const ARCHITECTURES: [(u16, &str); 5] = [
    (EM_ARM, "arm"),
    (EM_AARCH64, "aarch64"),
    (EM_386, "x86"),
    (EM_X86_64, "x86_64"),
    (EM_RISCV, "riscv64"),
];

/// An application, and how many instances of it to run.
pub struct App {
    /// What they run.
    pub code: Code,
    /// Files and folders of this machine, each with its place in an instance's working folder.
    pub inputs: Vec<(PathBuf, PathBuf)>,
    /// How many there are.
    pub instances: usize,
}

/// What an instance runs.
pub enum Code {
    /// The `main` of a shared object that calls `dash.h`.
    Library {
        /// Where it is on this machine.
        path: PathBuf,
        /// Libraries to ship besides those that are found near it.
        libraries: Vec<PathBuf>,
        /// Whether its barriers have four fields.
        counted_barriers: bool,
    },
    /// An application that is part of the daemon's program.
    BuiltIn {
        /// Its name.
        name: String,
        /// Whatever that program needs to start it.
        settings: String,
    },
}

/// A submission that is ready to be shipped.
pub struct Order {
    pub(super) lines: Vec<Line>,
    pub(super) requirements: Vec<Requirement>,
    pub(super) timeout: Option<Duration>,
}

pub(super) struct Line {
    pub app: String,
    pub entry: Entry,
    pub instances: usize,
    pub code: Vec<Item>,
    pub inputs: Vec<Item>,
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
            let cause = format!("a submission has at most {MAX_UNFINISHED} instances");
            return Err(Error::Refused(cause));
        }
        let mut order = Self { lines: Vec::new(), requirements, timeout };
        for app in apps {
            order.add(app)?;
        }
        Ok(order)
    }

    /// The number of files and folders that are shipped, and of instances.
    pub fn steps(&self) -> usize {
        self.lines.iter().map(|line| line.code.len() + line.inputs.len() + line.instances).sum()
    }

    fn add(&mut self, App { code, inputs, instances }: App) -> Result<()> {
        let scales = &mut Scales::default();
        let (app, entry, code, need) = match code {
            Code::BuiltIn { name, settings } => {
                let need = format!("app={name}");
                (name, Entry::BuiltIn { settings }, Vec::new(), need)
            }
            Code::Library { path, libraries, counted_barriers } => {
                let machine = library::machine(&path).map_err(Error::Refused)?;
                let known = ARCHITECTURES.iter().find(|(number, _)| *number == machine);
                let need = format!("arch={}", known.map_or("unknown", |(_, name)| name));
                let code = list(&libraries::gather(&path, &libraries)?, scales)?;
                let app = path.file_stem().unwrap_or_default().to_string_lossy().into();
                (app, Entry::Library { file: code[0].place.clone(), counted_barriers }, code, need)
            }
        };
        self.requirements.push(need.parse().map_err(|cause: &str| Error::Refused(cause.into()))?);
        self.lines.push(Line { app, entry, instances, code, inputs: list(&inputs, scales)? });
        Ok(())
    }
}

/// All that is in these files and folders, once each.
fn list(sources: &[(PathBuf, PathBuf)], scales: &mut Scales) -> Result<Vec<Item>> {
    let (mut listed, mut taken) = (Vec::new(), BTreeMap::<_, PathBuf>::new());
    let is_same = |a: &Path, b: &Path| a.canonicalize().ok() == b.canonicalize().ok();
    for (source, place) in sources {
        let metadata = source.metadata().map_err(Error::at(source))?;
        if !metadata.is_file() && !metadata.is_dir() {
            return Err(Error::Refused(format!("{} is not a file or a folder", source.display())));
        }
        for item in items(WalkDir::new(source).follow_links(true).sort_by_file_name(), place) {
            let item = item?;
            match taken.insert(item.place.clone(), item.source.clone()) {
                None => listed.push(scales.weigh(item)?),
                Some(other) if is_same(&other, &item.source) => {}
                Some(other) => {
                    let (one, other) = (item.source.display(), other.display());
                    let cause = format!("{other} and {one} would have one name on a board");
                    return Err(Error::Refused(cause));
                }
            }
        }
    }
    Ok(listed)
}
