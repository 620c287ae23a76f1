//! Checks a shared object when it is submitted and finds its libraries, without running any of it.

use std::env::{self, consts};
use std::error::Error;
use std::fs::File;
use std::path::{self, Path, PathBuf};

use elf::ElfStream;
use elf::abi::{self, DT_NEEDED, DT_RPATH, DT_RUNPATH, DT_SONAME, ET_DYN, STB_WEAK};
use elf::endian::AnyEndian;
use libloading::os::unix::Library;

/// Machines by their numbers in ELF, and their names in Rust and in a board's `arch`.
const ARCHITECTURES: [(u16, &str); 5] = [
    (abi::EM_ARM, "arm"),
    (abi::EM_AARCH64, "aarch64"),
    (abi::EM_386, "x86"),
    (abi::EM_X86_64, "x86_64"),
    (abi::EM_RISCV, "riscv64"),
];
/// An instance has loaded its machine's own copies of these before it starts.
const SYSTEM: [&str; 7] =
    ["ld-linux", "libc.so", "libdl.so", "libgcc_s.so", "libm.so", "libpthread.so", "librt.so"];
const FIX: &str = "build it with `-shared -fPIC`";

/// An application, or a library that it brings along.
pub struct SharedObject {
    /// Where it is.
    pub path: PathBuf,
    /// The name by which it is needed.
    pub name: String,
    /// The machine that it is for.
    pub architecture: &'static str,
    /// The names in its dynamic section, with their tags.
    names: Vec<(i64, String)>,
    exports: Vec<String>,
    imports: Vec<String>,
}

/// The full path of an application that an instance can run here, or what is wrong with it.
pub(crate) fn find(path: &Path, otherwise: Option<&Path>) -> Result<PathBuf, String> {
    let path = otherwise.filter(|_| !path.exists()).unwrap_or(path);
    let is_known = ARCHITECTURES.iter().any(|(_, name)| *name == consts::ARCH);
    if !is_exported("DASH_FFT_flt") {
        Err(refusal(path, "this program does not export dash.h; link it as docs/cedr.md says"))
    } else if gather(path, &[])?[0].architecture != consts::ARCH && is_known {
        Err(refusal(path, format!("it was not built for {}", consts::ARCH)))
    } else {
        path::absolute(path).map_err(|cause| refusal(path, cause))
    }
}

/// The application, the `given` libraries, and all that those need and that is found by their run
/// paths, by `LD_LIBRARY_PATH` or beside them. Any other library is taken to be installed. It is
/// refused if it has no `main`, or makes a call that neither they nor this program provide.
pub fn gather(app: &Path, given: &[PathBuf]) -> Result<Vec<SharedObject>, String> {
    let mut found = vec![SharedObject::read(app)?];
    let architecture = found[0].architecture;
    if !found[0].exports("main") {
        return Err(refusal(app, format!("it exports no `main`; {FIX}")));
    }
    for path in given {
        let library = SharedObject::read(path)?;
        if library.architecture != architecture {
            return Err(refusal(app, format!("{} is for another machine", path.display())));
        }
        let name = library.tagged(DT_SONAME).next().unwrap_or(&library.name).into();
        found.push(SharedObject { name, ..library });
    }
    // As with the dynamic linker, a run path also serves the libraries further down.
    let mut folders: Vec<_> =
        env::var_os("LD_LIBRARY_PATH").iter().flat_map(env::split_paths).collect();
    let mut next = 0;
    while let Some(object) = found.get(next) {
        let path = object.path.canonicalize().map_err(|cause| refusal(&object.path, cause))?;
        let origin = path.with_file_name("");
        folders = [object.run_path(&origin), folders, vec![origin]].concat();
        for name in Vec::from_iter(object.needed().map(String::from)) {
            let is_known = found.iter().any(|known| known.name == name);
            if !is_known && !SYSTEM.iter().any(|system| name.starts_with(system)) {
                let mut all = folders.iter().flat_map(|it| SharedObject::read(&it.join(&name)));
                let library = all.find(|library| library.architecture == architecture);
                found.extend(library.map(|library| SharedObject { name, ..library }));
            }
        }
        next += 1;
    }
    check_calls(&found).map(|()| found)
}

/// Calls are bound when they are first made, so a missing one would end an instance in mid-run.
fn check_calls(objects: &[SharedObject]) -> Result<(), String> {
    let is_missing = |name: &&str| {
        (name.starts_with("DASH_") || *name == "enqueue_kernel")
            && !(dash::FUNCTIONS.contains(name) || is_exported(name))
            && !objects.iter().any(|object| object.exports(name))
    };
    let imports = objects.iter().flat_map(|object| &object.imports).map(String::as_str);
    let missing = Vec::from_iter(imports.filter(is_missing)).join("`, `");
    let fix = "use the calls of dash.h, or link it against a library beside it that has the rest";
    let cause = format!("it calls `{missing}`, which ferrogate lacks; {fix}");
    if missing.is_empty() { Ok(()) } else { Err(refusal(&objects[0].path, cause)) }
}

impl SharedObject {
    /// The names of the libraries that it is linked against.
    pub fn needed(&self) -> impl Iterator<Item = &str> {
        self.tagged(DT_NEEDED)
    }

    fn read(path: &Path) -> Result<Self, String> {
        // Opening a pipe would wait for its writer.
        if !path.metadata().map_err(|cause| refusal(path, cause))?.is_file() {
            return Err(refusal(path, "it is not a file"));
        }
        let file = File::open(path).map_err(|cause| refusal(path, cause))?;
        Self::parse(path, file)
            .map_err(|_| refusal(path, format!("it is not a shared object; {FIX}")))
    }

    fn parse(path: &Path, file: File) -> Result<Self, Box<dyn Error>> {
        let mut elf = ElfStream::<AnyEndian, _>::open_stream(file)?;
        let (header, entries) = (elf.ehdr, Vec::from_iter(elf.dynamic()?.into_iter().flatten()));
        let table = elf.dynamic_symbol_table()?.filter(|_| header.e_type == ET_DYN);
        let (symbols, strings) = table.ok_or("it cannot be loaded")?;
        let (mut names, mut exports, mut imports) = (Vec::new(), Vec::new(), Vec::new());
        for entry in entries {
            if [DT_NEEDED, DT_RPATH, DT_RUNPATH, DT_SONAME].contains(&entry.d_tag) {
                names.push((entry.d_tag, strings.get(entry.d_val() as usize)?.into()));
            }
        }
        for symbol in symbols {
            let name = strings.get(symbol.st_name as usize)?.into();
            if !symbol.is_undefined() {
                exports.push(name);
            } else if symbol.st_bind() != STB_WEAK {
                imports.push(name);
            }
        }
        let known = ARCHITECTURES.iter().find(|(machine, _)| *machine == header.e_machine);
        let architecture = known.map_or("unknown", |(_, name)| name);
        let name = path.file_name().unwrap_or_default().to_string_lossy().into();
        Ok(Self { path: path.into(), name, architecture, names, exports, imports })
    }

    fn exports(&self, name: &str) -> bool {
        self.exports.iter().any(|own| own == name)
    }

    fn tagged(&self, tag: i64) -> impl Iterator<Item = &str> {
        self.names.iter().filter(move |(own, _)| *own == tag).map(|(_, name)| name.as_str())
    }

    fn run_path(&self, origin: &Path) -> Vec<PathBuf> {
        let origin = origin.to_string_lossy();
        let expand = |path: &str| path.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin);
        let paths = self.tagged(DT_RUNPATH).chain(self.tagged(DT_RPATH));
        paths.flat_map(|all| all.split(':')).map(|folder| expand(folder).into()).collect()
    }
}

/// Whether a library that this program loads finds that function in it.
#[allow(unsafe_code)]
fn is_exported(function: &str) -> bool {
    std::hint::black_box(&dash::SYMBOLS);
    // SAFETY: the address is never used.
    unsafe { Library::this().get::<*const ()>(function.as_bytes()) }.is_ok()
}

fn refusal(path: &Path, cause: impl ToString) -> String {
    format!("cannot run {}: {}", path.display(), cause.to_string())
}
