//! A run's folder: one run has it at a time, and nothing of an earlier run's stays beside its logs.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ferrogate_files::{MAX_SETTINGS_MIB, ledger};
use flate2::CrcReader;

use crate::Error;

/// Has a line for each file that belongs with the logs, with its checksum and its name. An empty line
/// ends each set of them.
const RESULTS_LIST: &str = ".ferrogate-results";
/// The subfolder that those files move to when their logs are replaced.
const PREVIOUS: &str = "previous-results";

/// Makes `parent/experimentN` with the lowest free N, as CEDR does.
pub fn new_experiment(parent: &Path) -> Result<PathBuf, Error> {
    fs::create_dir_all(parent).map_err(Error::writing(parent))?;
    let mut number = 0;
    loop {
        let folder = parent.join(format!("experiment{number}"));
        match fs::create_dir(&folder) {
            Ok(()) => return Ok(folder),
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => number += 1,
            Err(cause) => return Err(Error::Write(folder, cause)),
        }
    }
}

/// Notes that the files `names` in `folder` belong with its logs, so that the next run there moves
/// them aside. One that has been changed by then is the user's, and stays. So does the whole
/// set, if that run reads one of its files.
pub fn list_results(folder: &Path, names: &[impl AsRef<str>]) -> Result<(), Error> {
    let list = folder.join(RESULTS_LIST);
    let append = || {
        let mut file = File::options().create(true).append(true).open(&list)?;
        names
            .iter()
            .map(AsRef::as_ref)
            .try_for_each(|name| writeln!(file, "{} {name}", checksum(&folder.join(name))?))?;
        writeln!(file)
    };
    append().map_err(Error::writing(&list))
}

/// Takes a folder for a new run. It is held until the file is closed, however its process ends.
pub(crate) fn take(folder: &Path) -> Result<File, Error> {
    let lock = File::open(folder).map_err(Error::writing(folder))?;
    lock.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => Error::InUse(folder.into()),
        TryLockError::Error(cause) => Error::Write(folder.into(), cause),
    })?;
    move_results_aside(folder).map(|()| lock)
}

fn move_results_aside(folder: &Path) -> Result<(), Error> {
    let (list, previous) = (folder.join(RESULTS_LIST), folder.join(PREVIOUS));
    if !list.exists() {
        return Ok(());
    }
    let text = ferrogate_files::read_text(&list, MAX_SETTINGS_MIB)?;
    for set in text.split("\n\n") {
        let files = set.lines().filter_map(|line| line.split_once(' '));
        if files.clone().any(|(_, name)| ledger::is_input(&folder.join(name))) {
            continue;
        }
        for (sum, name) in files.filter(|(_, name)| !name.contains('/')) {
            let path = folder.join(name);
            if path.is_file() && checksum(&path).is_ok_and(|found| found == sum) {
                fs::create_dir_all(&previous).map_err(Error::writing(&previous))?;
                fs::rename(path, previous.join(name)).map_err(Error::writing(&previous))?;
            }
        }
    }
    fs::remove_file(&list).map_err(Error::writing(&list))
}

fn checksum(path: &Path) -> io::Result<String> {
    let mut reader = CrcReader::new(File::open(path)?);
    let length = io::copy(&mut reader, &mut io::sink())?;
    Ok(format!("{:08x}-{length}", reader.crc().sum()))
}
