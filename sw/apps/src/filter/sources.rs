//! The pictures among a user's files and folders, and the names of their results.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use ferrogate_files::Cause;

use crate::{Given, InputError, picture};

const EXTENSIONS: [&str; 3] = ["png", "jpg", "jpeg"];

/// A picture of which only the header has been checked.
pub struct Source {
    pub path: PathBuf,
    /// Its size as a frame.
    pub words: usize,
    /// The file name of its result.
    pub output: String,
}

/// `photo.jpg` gives `photo-{mask}.png`, and further pictures of that name `photo-{mask}-2.png`...
pub fn find(given: &mut Given, mask: &str) -> Result<Vec<Source>, InputError> {
    let mut paths = Vec::new();
    for path in given.paths {
        match path.is_dir() {
            true => paths.extend(pictures_in(path, given.warn)?),
            false => paths.push(path.clone()),
        }
    }
    let mut taken = HashSet::new();
    let source = |path: PathBuf| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let (mut output, mut count) = (format!("{stem}-{mask}.png"), 1);
        // Some file systems ignore case.
        while !taken.insert(output.to_lowercase()) {
            count += 1;
            output = format!("{stem}-{mask}-{count}.png");
        }
        if path.exists() && !path.is_file() {
            return Err(InputError::unsuitable(&path, "is not a regular file; save it as one"));
        }
        Ok(Source { words: picture::count_words(&path)?, output, path })
    };
    paths.into_iter().map(source).collect()
}

/// In the order of their names. Subfolders and hidden files are passed over.
fn pictures_in(folder: &Path, warn: &mut dyn FnMut(String)) -> Result<Vec<PathBuf>, InputError> {
    let list = || folder.read_dir()?.map(|entry| Ok(entry?.path())).collect();
    let list: io::Result<Vec<_>> = list();
    let mut files = list.map_err(|cause| Cause::from(cause).at(folder))?;
    let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
    files.retain(|path| !path.is_dir() && !path.file_name().is_some_and(is_hidden));
    files.sort();

    let (pictures, others): (Vec<_>, Vec<_>) = files.into_iter().partition(|path| {
        let extension = path.extension().unwrap_or_default();
        EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
    });
    if pictures.is_empty() {
        return Err(InputError::unsuitable(folder, "holds no PNG or JPEG file; put some there"));
    }
    if let [first, rest @ ..] = &others[..] {
        let more =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        warn(format!("skipping what is not PNG or JPEG: {}{more}", first.display()));
    }
    Ok(pictures)
}
