//! The folder that an instance has to itself.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ferrogate_daemon::RemoteInstance;
use ferrogate_daemon::protocol::{BuiltIn, Program};
use tokio::task::spawn_blocking;
use walkdir::WalkDir;

use super::loader;
use crate::error::{Error, Result};
use crate::messages::{Entry, Series};
use crate::parcel::{Hash, Item, Scales, items};

/// Holds the shared object and its libraries.
const CODE: &str = "code";
/// When the inputs seem to have been written, which tells them from outputs.
const UNTOUCHED: SystemTime = SystemTime::UNIX_EPOCH;

pub(super) struct Workplace {
    root: PathBuf,
    /// The [`RemoteInstance`]'s folder, whose new files go back to the submitter.
    pub results: PathBuf,
}

impl Workplace {
    pub fn at(root: PathBuf) -> Self {
        Self { results: root.join("results"), root }
    }

    /// Makes it, with its own copies of the code and the inputs.
    pub async fn furnish(
        &self,
        Series { app, entry, code, inputs, .. }: &Series,
        fetch: impl AsyncFn(Hash) -> Result<Vec<u8>>,
    ) -> Result<Program> {
        let files = self.results.join(RemoteInstance::FILES);
        inputs.unpack(&files, &fetch).await?;
        for path in inputs.files().map(|place| files.join(place)) {
            let backdated = File::open(&path).and_then(|file| file.set_modified(UNTOUCHED));
            backdated.map_err(Error::at(&path))?;
        }

        let (file, counted_barriers) = match entry {
            Entry::Library { file, counted_barriers } => (file, *counted_barriers),
            Entry::BuiltIn { settings } => {
                let (name, settings) = (app.clone(), settings.clone());
                return Ok(Program::BuiltIn(BuiltIn { name, settings, ..BuiltIn::default() }));
            }
        };
        let mut path = self.root.join(CODE);
        code.unpack(&path, &fetch).await?;
        if code.files().count() > 1 {
            // An instance is named after the file that it loads.
            path = self.root.join("loader");
            fs::create_dir(&path).map_err(Error::at(&path))?;
            let loader = loader::needing(&format!("../{CODE}"), code.files())?;
            fs::write(path.join(file), loader).map_err(Error::at(&path))?;
        }
        Ok(Program::Library { path: path.join(file), otherwise: None, counted_barriers })
    }

    /// What the instance has made or changed, and why if any of that cannot be returned.
    pub async fn outputs(&self) -> Result<(Vec<Item>, Option<Error>)> {
        // Its logs go before the folder of its own files, so that it is those that are left out.
        let walk = WalkDir::new(&self.results).sort_by_key(|entry| entry.file_type().is_dir());
        let list = move || {
            let (mut outputs, mut scales, mut left_out) = (Vec::new(), Scales::default(), None);
            let is_output = |Item { metadata, .. }: &Item| {
                metadata.is_file() && metadata.modified().ok() != Some(UNTOUCHED)
            };
            for item in
                items(walk, Path::new("")).filter(|item| item.as_ref().map_or(true, is_output))
            {
                match item.and_then(|item| scales.weigh(item)) {
                    Ok(item) => outputs.push(item),
                    Err(cause) => left_out = left_out.or(Some(cause)),
                }
            }
            (outputs, left_out)
        };
        // An instance may have left any number of files.
        spawn_blocking(list).await.map_err(|cause| Error::System(cause.into()))
    }

    pub async fn remove(self) {
        match tokio::fs::remove_dir_all(&self.root).await {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                log::warn!("Cannot remove {}: {cause}", self.root.display());
            }
            _ => {}
        }
    }
}
