//! The folder that an instance has to itself.

use std::path::{Path, PathBuf};
use std::{fs, io};

use ferrogate_daemon::RemoteInstance;
use ferrogate_daemon::protocol::{BuiltIn, Program};
use tokio::task::spawn_blocking;
use walkdir::WalkDir;

use super::loader;
use crate::error::{Error, Result};
use crate::file_tree::{FileTree, Hash, Item, Quota, items};
use crate::messages::{Entry, Series};

/// Holds the shared object and its libraries.
const CODE: &str = "code";

pub(super) struct WorkDir {
    root: PathBuf,
    /// The [`RemoteInstance`]'s folder, whose new files go back to the submitter.
    pub results: PathBuf,
}

impl WorkDir {
    pub fn at(root: PathBuf) -> Self {
        Self { results: root.join("results"), root }
    }

    /// Makes it, with its own copies of the code and the inputs.
    pub async fn populate(
        &self,
        Series { app, entry, code, inputs, .. }: &Series,
        fetch: impl AsyncFn(Hash) -> Result<Vec<u8>>,
    ) -> Result<Program> {
        inputs.unpack(&self.results.join(RemoteInstance::FILES), &fetch).await?;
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
    pub async fn outputs(&self, inputs: FileTree) -> Result<(Vec<Item>, Option<Error>)> {
        // Its logs go before the folder of its own files, so that it is those that are left out.
        let walk = WalkDir::new(&self.results).sort_by_key(|entry| entry.file_type().is_dir());
        let list = move || {
            let (mut outputs, mut quota, mut left_out) = (Vec::new(), Quota::default(), None);
            // Times cannot tell, since renaming, compressing or copying an input may keep its own.
            let is_output = |item: &Item| {
                let place = item.place.as_ref().strip_prefix(RemoteInstance::FILES);
                item.metadata.is_file() && !place.is_ok_and(|place| inputs.holds(place, item))
            };
            for item in items(walk, Path::new("")).filter(|it| it.as_ref().map_or(true, is_output))
            {
                match item.and_then(|item| quota.charge(item)) {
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
