//! Vivado's `.bit` files.

/// The ZedBoard's FPGA, as a header names it.
const PART: &str = "7z020clg484";
const PREAMBLE: [u8; 13] = [0, 9, 0x0F, 0xF0, 0x0F, 0xF0, 0x0F, 0xF0, 0x0F, 0xF0, 0, 0, 1];
/// Marks where the FPGA starts to listen.
const SYNC_WORD: [u8; 4] = [0xAA, 0x99, 0x55, 0x66];
/// Linux looks no further for it.
const WORDS_TO_SYNC: usize = 32;

/// A whole bitstream for the ZedBoard.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bitstream {
    words: Vec<[u8; 4]>,
    user_id: Option<u32>,
}

/// Why a file is not a [`Bitstream`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BitstreamError {
    /// It has another format.
    #[error("it is not a .bit file from Vivado")]
    Format,
    /// It ends early.
    #[error("it is cut short; copy it again")]
    Truncated,
    /// It is for another FPGA.
    #[error("it is for the part `{0}`, not the ZedBoard's `{PART}`")]
    Part(String),
}

impl Bitstream {
    /// Reads a `.bit` file: a preamble, text fields `a` to `d`, and the data in field `e`.
    pub fn parse(file: &[u8]) -> Result<Self, BitstreamError> {
        let mut rest = Reader(file.strip_prefix(&PREAMBLE).ok_or(BitstreamError::Format)?);
        let (title, part) = (rest.text(b'a')?, rest.text(b'b')?);
        if part.trim_start_matches("xc") != PART {
            return Err(BitstreamError::Part(part.escape_debug().to_string()));
        }
        let _date_and_time = (rest.text(b'c')?, rest.text(b'd')?);
        let (words, spare) = rest.field(b'e', 4)?.as_chunks();
        let is_synced = words.iter().take(WORDS_TO_SYNC).any(|word| *word == SYNC_WORD);
        if !(is_synced && spare.is_empty() && rest.0.is_empty()) {
            return Err(BitstreamError::Format);
        }
        let user_id = title.split(';').find_map(|item| item.strip_prefix("UserID="));
        let user_id = user_id.map(|hex| hex.trim_start_matches("0X").trim_start_matches("0x"));
        let user_id = user_id.and_then(|hex| u32::from_str_radix(hex, 16).ok());
        Ok(Self { words: words.to_vec(), user_id })
    }

    /// What `build.tcl` stamped on it: the hash of its design.
    pub fn user_id(&self) -> Option<u32> {
        self.user_id
    }

    /// The `.bin` file that Linux's FPGA manager takes: the data, with each word's bytes reversed.
    pub fn to_bin(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.iter().rev().copied()).collect()
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u8], BitstreamError> {
        self.0.split_off(..count).ok_or(BitstreamError::Truncated)
    }

    /// A key, a big-endian length of `length_bytes`, and that many bytes.
    fn field(&mut self, key: u8, length_bytes: usize) -> Result<&'a [u8], BitstreamError> {
        if self.take(1)? != [key] {
            return Err(BitstreamError::Format);
        }
        let length = self.take(length_bytes)?.iter().fold(0, |sum, &it| sum << 8 | usize::from(it));
        self.take(length)
    }

    fn text(&mut self, key: u8) -> Result<String, BitstreamError> {
        Ok(String::from_utf8_lossy(self.field(key, 2)?).trim_end_matches('\0').to_owned())
    }
}
