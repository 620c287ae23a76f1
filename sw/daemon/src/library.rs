//! Checks a shared object when it is submitted, without running any of it.

use std::fs::File;
use std::path::{self, Path, PathBuf};

use elf::abi::ET_DYN;
use elf::endian::AnyEndian;
use elf::{ElfStream, ParseError};

use crate::child;

type Elf = ElfStream<AnyEndian, File>;

/// The full path of an application that an instance can run, or what is wrong with it.
pub fn find(path: &Path, otherwise: Option<&Path>) -> Result<PathBuf, String> {
    let path = otherwise.filter(|_| !path.exists()).unwrap_or(path);
    let refuse = |cause: &str| format!("cannot run {}: {cause}", path.display());
    child::check_exports().map_err(|cause| refuse(&cause))?;
    // Opening a pipe would wait for its writer.
    if !path.metadata().map_err(|cause| refuse(&cause.to_string()))?.is_file() {
        return Err(refuse("it is not a file"));
    }
    let file = File::open(path).map_err(|cause| refuse(&cause.to_string()))?;
    let fix = "build it with `-shared -fPIC`";
    let mut library =
        Elf::open_stream(file).map_err(|_| refuse(&format!("it is not a shared object; {fix}")))?;
    let own = File::open("/proc/self/exe").ok().and_then(|file| Elf::open_stream(file).ok());
    if own.is_some_and(|own| own.ehdr.e_machine != library.ehdr.e_machine) {
        return Err(refuse(&format!("it was not built for {}", std::env::consts::ARCH)));
    }
    if library.ehdr.e_type != ET_DYN || !exports_main(&mut library).unwrap_or(false) {
        return Err(refuse(&format!("it exports no `main`; {fix}")));
    }
    path::absolute(path).map_err(|cause| refuse(&cause.to_string()))
}

fn exports_main(library: &mut Elf) -> Result<bool, ParseError> {
    Ok(library.dynamic_symbol_table()?.is_some_and(|(symbols, names)| {
        let mut defined = symbols.iter().filter(|symbol| !symbol.is_undefined());
        defined.any(|symbol| names.get(symbol.st_name as usize).is_ok_and(|name| name == "main"))
    }))
}
