//! Checks a shared object when it is submitted, without running any of it.

use std::fmt::Display;
use std::fs::File;
use std::path::{self, Path, PathBuf};

use elf::abi::ET_DYN;
use elf::endian::AnyEndian;
use elf::{ElfStream, ParseError};
use libloading::os::unix::Library;

type Elf = ElfStream<AnyEndian, File>;

/// The full path of an application that an instance can run, or what is wrong with it.
pub fn find(path: &Path, otherwise: Option<&Path>) -> Result<PathBuf, String> {
    let path = otherwise.filter(|_| !path.exists()).unwrap_or(path);
    if !is_exported("DASH_FFT_flt") {
        return Err(refusal(
            path,
            "this program does not export dash.h; link it as docs/cedr.md says",
        ));
    }
    let machine = machine(path)?;
    let own = File::open("/proc/self/exe").ok().and_then(|file| Elf::open_stream(file).ok());
    if own.is_some_and(|own| own.ehdr.e_machine != machine) {
        return Err(refusal(path, format!("it was not built for {}", std::env::consts::ARCH)));
    }
    path::absolute(path).map_err(|cause| refusal(path, cause))
}

/// The ELF number of the machine that an application is for, or why it would run on none.
pub fn machine(path: &Path) -> Result<u16, String> {
    // Opening a pipe would wait for its writer.
    if !path.metadata().map_err(|cause| refusal(path, cause))?.is_file() {
        return Err(refusal(path, "it is not a file"));
    }
    let file = File::open(path).map_err(|cause| refusal(path, cause))?;
    let fix = "build it with `-shared -fPIC`";
    let mut library = Elf::open_stream(file)
        .map_err(|_| refusal(path, format!("it is not a shared object; {fix}")))?;
    if library.ehdr.e_type != ET_DYN || !exports_main(&mut library).unwrap_or(false) {
        return Err(refusal(path, format!("it exports no `main`; {fix}")));
    }
    Ok(library.ehdr.e_machine)
}

/// Whether a library that this program loads finds that function in it.
#[allow(unsafe_code)]
fn is_exported(function: &str) -> bool {
    std::hint::black_box(&dash::SYMBOLS);
    // SAFETY: the address is never used.
    unsafe { Library::this().get::<*const ()>(function.as_bytes()) }.is_ok()
}

fn refusal(path: &Path, cause: impl Display) -> String {
    format!("cannot run {}: {cause}", path.display())
}

fn exports_main(library: &mut Elf) -> Result<bool, ParseError> {
    Ok(library.dynamic_symbol_table()?.is_some_and(|(symbols, names)| {
        let mut defined = symbols.iter().filter(|symbol| !symbol.is_undefined());
        defined.any(|symbol| names.get(symbol.st_name as usize).is_ok_and(|name| name == "main"))
    }))
}
