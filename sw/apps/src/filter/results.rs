//! Keeps finished pictures until the run's files are written.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

use ferrogate_runtime::tasks::Size;
use serde_json::json;
use tempfile::SpooledTempFile;

use super::frame::Png;
use crate::Answer;

/// Finished files wait for the run's end in memory up to this much, and beyond it on disk.
const SPOOL_BYTES: usize = 32 << 20;

/// A finished picture, whose file lies in the spool.
struct Saved {
    output: String,
    size: Size,
    checksum: u32,
    start: u64,
    length: u64,
}

/// What has become of the pictures so far. One that cannot be done does not stop the others.
pub struct Results {
    spool: SpooledTempFile,
    saved: Vec<Saved>,
    pub problems: Vec<String>,
}

impl Default for Results {
    fn default() -> Self {
        Self { spool: SpooledTempFile::new(SPOOL_BYTES), saved: Vec::new(), problems: Vec::new() }
    }
}

impl Results {
    pub fn add(&mut self, output: String, png: io::Result<Png>) {
        let saved = png.and_then(|Png { size, checksum, file }| {
            let start = self.spool.stream_position()?;
            self.spool.write_all(&file)?;
            Ok(Saved { output: output.clone(), size, checksum, start, length: file.len() as u64 })
        });
        match saved {
            Ok(saved) => self.saved.push(saved),
            Err(cause) => self.problems.push(format!("cannot make {output}: {cause}")),
        }
    }

    pub fn into_answer(self, mask: &str) -> Answer {
        let Self { spool, saved, problems } = self;
        let pictures = saved.iter().map(|Saved { output, size, checksum, .. }| {
            json!({ "output": output, "width": size.width, "height": size.height, "checksum": checksum })
        });
        let checksum = saved.iter().fold(0, |all, picture| all ^ picture.checksum);
        let summary = match &saved[..] {
            [Saved { output, size, .. }] => format!("{mask} mask on {size} pixels, as {output}"),
            _ => format!("{mask} mask on {} pictures", saved.len()),
        };
        let values = [
            ("mask", mask.into()),
            ("pictures", pictures.collect()),
            ("checksum", checksum.into()),
        ];
        let mut answer = Answer::new(summary, values);
        if !problems.is_empty() {
            let problems = problems.join("; ");
            answer.summary += &format!(", but {problems}");
            answer.values.insert("error".to_owned(), problems.into());
            answer.passed = Some(false);
        }

        let spool = Arc::new(Mutex::new(spool));
        saved.into_iter().fold(answer, |answer, Saved { output, start, length, .. }| {
            let spool = Arc::clone(&spool);
            answer.with_file(output, move |file| {
                let mut spool = spool.lock().unwrap_or_else(PoisonError::into_inner);
                spool.seek(SeekFrom::Start(start))?;
                io::copy(&mut (&mut *spool).take(length), file).map(drop)
            })
        })
    }
}
