//! The pieces of programs and inputs that a board has fetched.

use std::fs;
use std::path::PathBuf;

use indexmap::IndexMap;

use crate::error::{Error, Result};
use crate::file_tree::Hash;
use crate::streams::KeyedStream;

/// Room for the largest submission.
const MAX_BYTES: usize = 160 << 20;
/// Each piece counts for at least a block of the disk, which bounds their number too.
const BLOCK_BYTES: usize = 4 << 10;

pub(super) struct Cache {
    folder: PathBuf,
    /// Their sizes, with the most recently used last.
    pieces: IndexMap<Hash, usize>,
    bytes: usize,
    limit: usize,
}

impl Cache {
    pub fn new(folder: PathBuf) -> Result<Self> {
        fs::create_dir(&folder).map_err(Error::at(&folder))?;
        Ok(Self { folder, pieces: IndexMap::new(), bytes: 0, limit: MAX_BYTES })
    }

    /// A piece, from the disk if it is intact there, and otherwise from the server.
    pub async fn fetch(&mut self, files: &KeyedStream, hash: Hash) -> Result<Vec<u8>> {
        if let Some(bytes) = self.read(hash) {
            return Ok(bytes);
        }
        log::debug!("Fetching piece {hash}");
        let bytes = files.piece(hash, hash).await?;
        self.keep(hash, &bytes).map(|()| bytes)
    }

    fn read(&mut self, hash: Hash) -> Option<Vec<u8>> {
        self.pieces.move_index(self.pieces.get_index_of(&hash)?, self.pieces.len() - 1);
        hash.check(fs::read(self.path(hash)).ok()).ok()
    }

    fn keep(&mut self, hash: Hash, bytes: &[u8]) -> Result<()> {
        let size = bytes.len().max(BLOCK_BYTES);
        self.bytes += size;
        self.bytes -= self.pieces.insert(hash, size).unwrap_or(0);
        while self.bytes > self.limit
            && let Some((stalest, size)) = self.pieces.shift_remove_index(0)
        {
            self.bytes -= size;
            // Something else may have tidied it away.
            let _ = fs::remove_file(self.path(stalest));
        }
        let path = self.path(hash);
        fs::write(&path, bytes).map_err(Error::at(&path))
    }

    fn path(&self, hash: Hash) -> PathBuf {
        self.folder.join(hash.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::{BLOCK_BYTES, Cache, Hash, fs};

    #[test]
    fn the_stalest_piece_makes_room_and_a_changed_one_is_not_used() {
        let parent = tempfile::tempdir().unwrap();
        let cache = Cache::new(parent.path().join("cache")).unwrap();
        let mut cache = Cache { limit: 2 * BLOCK_BYTES, ..cache };
        for piece in [b"a", b"b", b"a", b"c"] {
            if cache.read(Hash::of(piece)).is_none() {
                cache.keep(Hash::of(piece), piece).unwrap();
            }
        }
        let [a, b, c] = [b"a", b"b", b"c"].map(|piece| Hash::of(piece));
        assert_eq!([a, b, c].map(|hash| cache.path(hash).exists()), [true, false, true]);
        fs::write(cache.path(c), "d").unwrap();
        assert_eq!((cache.read(a), cache.read(c)), (Some(b"a".into()), None));
    }
}
