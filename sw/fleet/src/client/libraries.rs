//! Finds the libraries that an application brings along.

use std::env;
use std::fs::File;
use std::path::{Path, PathBuf};

use elf::abi::{DT_NEEDED, DT_RPATH, DT_RUNPATH, DT_SONAME};
use elf::endian::AnyEndian;
use elf::{ElfStream, ParseError};

use crate::error::{Error, Result};

/// An instance has loaded the board's own copies of these before it starts.
const SYSTEM: [&str; 7] =
    ["ld-linux", "libc.so", "libdl.so", "libgcc_s.so", "libm.so", "libpthread.so", "librt.so"];

/// The application, the `given` libraries, and all that those need and that is found by their run
/// paths, by `LD_LIBRARY_PATH` or beside them. Each comes with the name by which it is needed. Any
/// other library is taken to be installed on the boards.
pub(super) fn gather(app: &Path, given: &[PathBuf]) -> Result<Vec<(PathBuf, PathBuf)>> {
    let file_name = |path: &Path| PathBuf::from(path.file_name().unwrap_or_default());
    let machine = Links::read(app)?.machine;
    let mut found = vec![(app.to_owned(), file_name(app))];
    for path in given {
        let links = Links::read(path)?;
        if links.machine != machine {
            let (path, app) = (path.display(), app.display());
            return Err(Error::Refused(format!("{path} and {app} are for different machines")));
        }
        found.push((path.clone(), links.all(DT_SONAME).next().map_or(file_name(path), Into::into)));
    }
    // As with the dynamic linker, a run path also serves the libraries further down.
    let mut folders: Vec<_> =
        env::var_os("LD_LIBRARY_PATH").iter().flat_map(env::split_paths).collect();
    let mut next = 0;
    while let Some((path, _)) = found.get(next).cloned() {
        let links = Links::read(&path)?;
        let origin = path.canonicalize().map_err(Error::at(&path))?.with_file_name("");
        let own: Vec<_> = links.run_path(&origin).collect();
        folders = [own, folders, vec![origin]].concat();
        for name in links.all(DT_NEEDED) {
            if name.contains('/') {
                let (path, fix) = (path.display(), "link it with -L and -l instead");
                let cause = format!("{path} needs {name} by a path that a board lacks; {fix}");
                return Err(Error::Refused(cause));
            }
            let is_known = found.iter().any(|(_, known)| known == Path::new(name));
            if !is_known && !SYSTEM.iter().any(|system| name.starts_with(system)) {
                let suits =
                    |path: &PathBuf| Links::read(path).is_ok_and(|own| own.machine == machine);
                let library = folders.iter().map(|folder| folder.join(name)).find(suits);
                found.extend(library.map(|library| (library, name.into())));
            }
        }
        next += 1;
    }
    Ok(found)
}

/// What a shared object says about itself and others.
struct Links {
    machine: u16,
    names: Vec<(i64, String)>,
}

impl Links {
    fn read(path: &Path) -> Result<Self> {
        // Opening a pipe would wait for its writer.
        let is_file = path.metadata().map_err(Error::at(path))?.is_file();
        let file = is_file.then(|| File::open(path)).transpose().map_err(Error::at(path))?;
        let links = file.and_then(|file| Self::parse(file).ok().flatten());
        links.ok_or_else(|| Error::Refused(format!("{} is not a shared object", path.display())))
    }

    fn parse(file: File) -> std::result::Result<Option<Self>, ParseError> {
        let mut elf = ElfStream::<AnyEndian, _>::open_stream(file)?;
        let machine = elf.ehdr.e_machine;
        let entries: Vec<_> = elf.dynamic()?.into_iter().flatten().collect();
        let Some((_, strings)) = elf.dynamic_symbol_table()? else { return Ok(None) };
        let mut names = Vec::new();
        for entry in entries {
            if [DT_NEEDED, DT_RPATH, DT_RUNPATH, DT_SONAME].contains(&entry.d_tag) {
                names.push((entry.d_tag, strings.get(entry.d_val() as usize)?.into()));
            }
        }
        Ok(Some(Self { machine, names }))
    }

    fn all(&self, tag: i64) -> impl Iterator<Item = &str> {
        self.names.iter().filter(move |(own, _)| *own == tag).map(|(_, name)| name.as_str())
    }

    fn run_path(&self, origin: &Path) -> impl Iterator<Item = PathBuf> {
        let origin = origin.to_string_lossy().into_owned();
        let folders = self.all(DT_RUNPATH).chain(self.all(DT_RPATH)).flat_map(|all| all.split(':'));
        folders.map(move |folder| {
            folder.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin).into()
        })
    }
}
