//! A shared object with no code, which only needs others.
//!
//! An instance is forked long before its libraries arrive, so `LD_LIBRARY_PATH` cannot lead to them,
//! and loading each by its path works only for those that have a soname. Loading this instead has
//! the dynamic linker find them all by name, in one folder, and `main` among them.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use elf::abi::{
    DT_HASH, DT_NEEDED, DT_NULL, DT_RPATH, DT_STRSZ, DT_STRTAB, DT_SYMENT, DT_SYMTAB, ET_DYN, PF_R,
    PF_W, PT_DYNAMIC, PT_GNU_STACK, PT_LOAD,
};

const WORD: usize = size_of::<usize>();
const HEADER: usize = 40 + 3 * WORD;
const SEGMENT: usize = 8 + 6 * WORD;
const SYMBOL: usize = 8 + 2 * WORD;
const SEGMENTS: usize = 3;
/// The null symbol, and a hash table of one empty bucket.
const TABLES: usize = SYMBOL + 16;
/// The largest page of any machine.
const ALIGNMENT: usize = 64 << 10;

/// The file of one for this machine that needs `names`, which are in `folder` from its own.
pub(super) fn needing<'a>(
    folder: &str,
    names: impl Iterator<Item = &'a Path>,
) -> io::Result<Vec<u8>> {
    let mut strings = format!("\0$ORIGIN/{folder}\0").into_bytes();
    let mut entries = vec![(DT_RPATH, 1)];
    for name in names {
        entries.push((DT_NEEDED, strings.len()));
        strings.extend(name.as_os_str().as_bytes().iter().chain(&[0]));
    }
    let symbols_at = HEADER + SEGMENTS * SEGMENT;
    let strings_at = symbols_at + TABLES;
    let entries_at = (strings_at + strings.len()).next_multiple_of(WORD);
    entries.extend([(DT_SYMTAB, symbols_at), (DT_SYMENT, SYMBOL), (DT_HASH, symbols_at + SYMBOL)]);
    entries.extend([(DT_STRTAB, strings_at), (DT_STRSZ, strings.len()), (DT_NULL, 0)]);
    let end = entries_at + entries.len() * 2 * WORD;

    let mut file = header()?;
    file.extend(segment(PT_LOAD, 0, end, ALIGNMENT));
    file.extend(segment(PT_DYNAMIC, entries_at, end - entries_at, WORD));
    file.extend(segment(PT_GNU_STACK, 0, 0, WORD));
    file.extend([0; SYMBOL]);
    file.extend([1_u32, 1, 0, 0].map(u32::to_ne_bytes).as_flattened());
    file.extend(strings);
    file.resize(entries_at, 0);
    file.extend(entries.into_iter().flat_map(|(tag, value)| words(&[tag as usize, value])));
    Ok(file)
}

/// The class, the machine and its flags are those of this program.
fn header() -> io::Result<Vec<u8>> {
    let mut own = [0; HEADER];
    File::open("/proc/self/exe")?.read_exact(&mut own)?;
    let (identity, machine, flags) = (&own[..16], &own[18..24], &own[24 + 3 * WORD..][..4]);
    let [entry, segments_at, sections_at] = [0, HEADER, 0];
    let places = words(&[entry, segments_at, sections_at]);
    let sizes = [HEADER, SEGMENT, SEGMENTS, 0, 0, 0].map(|size| (size as u16).to_ne_bytes());
    Ok([identity, &ET_DYN.to_ne_bytes(), machine, &places, flags, sizes.as_flattened()].concat())
}

/// One that lies in memory just as it does in the file.
fn segment(kind: u32, start: usize, size: usize, alignment: usize) -> Vec<u8> {
    let (kind, flags) = (kind.to_ne_bytes(), (PF_R | PF_W).to_ne_bytes());
    let (extent, alignment) = (words(&[start, start, start, size, size]), words(&[alignment]));
    match WORD {
        4 => [&kind[..], &extent, &flags, &alignment].concat(),
        _ => [&kind[..], &flags, &extent, &alignment].concat(),
    }
}

fn words(values: &[usize]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_ne_bytes()).collect()
}
