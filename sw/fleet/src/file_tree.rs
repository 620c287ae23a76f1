//! Files as they cross the network: in pieces, each of which is known by its hash.
//!
//! The disk is used directly, a piece at a time. Handing each small file to another thread would cost
//! more than writing it.

use std::collections::BTreeSet;
use std::fmt;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ferrogate_daemon::RemoteInstance;
use serde::{Deserialize, Serialize};
use tokio::task::yield_now;
use walkdir::WalkDir;

use crate::error::{Error, Result, refuse};

/// Half of what a NATS server takes in one message, unless it is set otherwise.
const PIECE_BYTES: u64 = 512 << 10;
/// The most that a tree holds: a third of a ZedBoard's free memory.
const MAX_BYTES: u64 = RemoteInstance::MAX_FILE_BYTES;
/// The most files and folders in a tree, whose list must fit in one message.
const MAX_ENTRIES: usize = 2000;

/// A path that cannot lead out of the folder to which it is joined.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "PathBuf")]
pub(crate) struct RelativePath(PathBuf);

impl TryFrom<PathBuf> for RelativePath {
    type Error = Error;

    fn try_from(path: PathBuf) -> Result<Self> {
        let is_plain = path.components().all(|part| matches!(part, Component::Normal(_)));
        match path.to_str() {
            Some(text) if is_plain && !text.is_empty() => Ok(Self(path)),
            Some(_) => Err(Error::Refused(format!("{path:?} is not a path inside a folder"))),
            None => Err(Error::Refused(format!("the name {path:?} is not UTF-8"))),
        }
    }
}

impl AsRef<Path> for RelativePath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

/// The BLAKE3 hash of a piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Hash(blake3::Hash);

impl Hash {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes))
    }

    /// Passes on what was fetched under this hash, if it is there and intact.
    pub fn check<B: AsRef<[u8]>>(self, fetched: Option<B>) -> Result<B> {
        let intact = fetched.filter(|bytes| Self::of(bytes.as_ref()) == self);
        intact.ok_or_else(|| Error::Damaged(format!("the server has lost or changed piece {self}")))
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Hash {
    type Err = blake3::HexError;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

serde_plain::derive_serialize_from_display!(Hash);
serde_plain::derive_deserialize_from_fromstr!(Hash, "a hash");

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Piece {
    Stored(Hash),
    /// In Base64.
    Enclosed(String),
}

/// A file or a folder of this machine, and its place in a tree.
pub(crate) struct Item {
    pub source: PathBuf,
    pub place: RelativePath,
    pub metadata: fs::Metadata,
}

impl Item {
    /// Reads a file, a piece at a time.
    fn pieces(&self) -> Result<impl Iterator<Item = Result<Vec<u8>>>> {
        let (length, failed) = (self.metadata.len(), Error::at(&self.source));
        let mut file = File::open(&self.source).map_err(&failed)?;
        Ok((0..length).step_by(PIECE_BYTES as usize).map(move |start| {
            let mut bytes = vec![0; PIECE_BYTES.min(length - start) as usize];
            file.read_exact(&mut bytes).map(|()| bytes).map_err(&failed)
        }))
    }
}

/// The files and folders that a walk finds, placed under `place`. Links that it does not follow,
/// pipes and devices are left out.
pub(crate) fn items(walk: WalkDir, place: &Path) -> impl Iterator<Item = Result<Item>> {
    let failed = |cause: walkdir::Error| {
        let path = cause.path().unwrap_or(Path::new("a folder")).into();
        Error::File(path, cause.into_io_error().unwrap_or(std::io::Error::other("links loop")))
    };
    walk.into_iter().filter_map(move |entry| {
        let item = entry.map_err(failed).and_then(|entry| {
            let (source, metadata) = (entry.path().to_owned(), entry.metadata().map_err(failed)?);
            let below = source.iter().skip(source.iter().count() - entry.depth());
            let place: PathBuf = place.iter().chain(below).collect();
            if place.as_os_str().is_empty() || !(metadata.is_file() || metadata.is_dir()) {
                return Ok(None);
            }
            Ok(Some(Item { place: place.try_into()?, source, metadata }))
        });
        item.transpose()
    })
}

/// Counts what goes into a tree against its limits.
#[derive(Default)]
pub(crate) struct Quota {
    entries: usize,
    bytes: u64,
}

impl Quota {
    /// Counts an item if it fits.
    pub fn charge(&mut self, item: Item) -> Result<Item> {
        let bytes = self.bytes + if item.metadata.is_file() { item.metadata.len() } else { 0 };
        if bytes > MAX_BYTES || self.entries == MAX_ENTRIES {
            let (path, mib) = (item.place.0.display(), MAX_BYTES >> 20);
            let limits = format!("{mib} MiB and {MAX_ENTRIES} files");
            refuse!("{path} is past the limits of {limits} in all");
        }
        *self = Self { entries: self.entries + 1, bytes };
        Ok(item)
    }
}

/// A tree of files.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct FileTree {
    folders: Vec<RelativePath>,
    files: Vec<(RelativePath, Vec<Piece>)>,
}

impl FileTree {
    /// Reads the items, with a `step` for each. It encloses pieces up to `enclose_bytes` in all, and
    /// has the others stored.
    pub async fn pack(
        items: &[Item],
        mut enclose_bytes: usize,
        mut store: impl AsyncFnMut(Hash, Vec<u8>) -> Result<()>,
        step: &dyn Fn(),
    ) -> Result<Self> {
        let mut tree = Self::default();
        for item @ Item { place, metadata, .. } in items {
            step();
            if metadata.is_dir() {
                tree.folders.push(place.clone());
                continue;
            }
            let mut pieces = Vec::new();
            for bytes in item.pieces()? {
                let bytes = bytes?;
                if let Some(rest) = enclose_bytes.checked_sub(bytes.len()) {
                    enclose_bytes = rest;
                    pieces.push(Piece::Enclosed(BASE64_STANDARD.encode(bytes)));
                } else {
                    let hash = Hash::of(&bytes);
                    store(hash, bytes).await?;
                    pieces.push(Piece::Stored(hash));
                }
            }
            tree.files.push((place.clone(), pieces));
        }
        Ok(tree)
    }

    /// Writes the tree in a folder, which it makes. Gives the bytes of its files.
    pub async fn unpack(
        &self,
        folder: &Path,
        mut fetch: impl AsyncFnMut(Hash) -> Result<Vec<u8>>,
    ) -> Result<u64> {
        let parents = self.files.iter().filter_map(|(place, _)| place.0.parent());
        let places =
            self.folders.iter().map(RelativePath::as_ref).chain(parents).chain([Path::new("")]);
        for path in places.map(|place| folder.join(place)).collect::<BTreeSet<_>>() {
            fs::create_dir_all(&path).map_err(Error::at(&path))?;
        }
        let mut total = 0;
        for (place, pieces) in &self.files {
            let path = folder.join(place);
            let mut file = File::create(&path).map_err(Error::at(&path))?;
            for piece in pieces {
                let bytes = match piece {
                    Piece::Stored(hash) => fetch(*hash).await?,
                    Piece::Enclosed(text) => BASE64_STANDARD.decode(text).map_err(|cause| {
                        Error::Damaged(format!("{place:?} is garbled: {cause}"))
                    })?,
                };
                total += bytes.len() as u64;
                if total > MAX_BYTES {
                    return Err(Error::Damaged(format!("{place:?} is past a tree's limit")));
                }
                file.write_all(&bytes).map_err(Error::at(&path))?;
                yield_now().await;
            }
        }
        Ok(total)
    }

    /// Whether it has stored a file at `place` with just the contents of `item`.
    pub fn holds(&self, place: &Path, item: &Item) -> bool {
        let stored = |bytes: Result<Vec<u8>>| Some(Piece::Stored(Hash::of(&bytes.ok()?)));
        let own = self.files.iter().find(|(own, _)| own.0 == place);
        own.is_some_and(|(_, own)| {
            item.pieces().is_ok_and(|pieces| pieces.map(stored).eq(own.iter().cloned().map(Some)))
        })
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|(place, _)| place.as_ref())
    }

    pub fn hashes(&self) -> impl Iterator<Item = Hash> {
        self.files.iter().flat_map(|(_, pieces)| pieces).filter_map(|piece| match piece {
            Piece::Stored(hash) => Some(*hash),
            Piece::Enclosed(_) => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::{FileTree, Hash};

    #[test]
    fn a_tree_with_a_path_or_a_hash_that_leads_outside_is_not_read() {
        let hash = Hash::of(b"").to_string();
        let read = |path: &str, hash: &str| {
            from_value::<FileTree>(
                json!({ "folders": [], "files": [[path, [{ "stored": hash }]]] }),
            )
        };
        assert!(read("a/b..c", &hash).is_ok());
        for path in ["", ".", "..", "../a", "a/../../b", "/a"] {
            assert!(read(path, &hash).is_err(), "{path}");
        }
        assert!(read("a", "../a").is_err());
    }

    #[test]
    fn a_piece_must_match_its_hash() {
        let hash = Hash::of(b"sent");
        assert!(hash.check(Some(b"sent")).is_ok());
        assert!(hash.check(Some(b"sant")).is_err() && hash.check(None::<Vec<u8>>).is_err());
    }
}
