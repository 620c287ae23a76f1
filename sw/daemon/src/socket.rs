//! The daemon's socket, and who may use it.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{
    DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, chown,
};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use nix::unistd::{Group, geteuid};
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use crate::Error;

const BACKLOG: i32 = 1024;

/// This user's socket, in a folder that is made if need be and that no other user can change.
pub fn default_socket() -> Result<PathBuf, Error> {
    // Not under $XDG_RUNTIME_DIR, which differs between a user's terminals, cron and sudo.
    let folder = PathBuf::from(format!("/tmp/ferrogate-{}", geteuid()));
    let made = DirBuilder::new().recursive(true).mode(0o711).create(&folder);
    let found = made.and_then(|()| folder.symlink_metadata());
    let found = found.map_err(|cause| Error::Listen(folder.clone(), cause))?;
    if !found.is_dir() || found.uid() != geteuid().as_raw() || found.mode() & 0o022 != 0 {
        let (folder, fix) = (folder.display(), "remove it, or give a --socket");
        return Err(Error::Refused(format!("{folder} is not this user's alone; {fix}")));
    }
    Ok(folder.join("daemon.sock"))
}

/// A socket that is this daemon's alone. Dropping it removes it.
pub struct Listener {
    pub(crate) socket: UnixListener,
    path: PathBuf,
    /// The system releases it however the daemon ends, which tells a stale socket from a live one.
    _lock: File,
}

impl Listener {
    /// Listens on `path` for this user, and for the members of `group`.
    pub fn bind(path: &Path, group: Option<&str>) -> Result<Self, Error> {
        let group = group.map(find_group).transpose()?;
        let failed = |cause| Error::Listen(path.into(), cause);
        let is_stale = match path.symlink_metadata() {
            Ok(found) if found.file_type().is_socket() => true,
            Ok(_) => return Err(failed(io::Error::other("something else has that name"))),
            Err(_) => false,
        };
        let mut options = OpenOptions::new();
        let lock =
            options.create(true).append(true).mode(0o600).open(path.with_added_extension("lock"));
        let lock = lock.map_err(failed)?;
        match lock.try_lock() {
            Err(TryLockError::Error(cause)) => return Err(failed(cause)),
            Ok(()) if UnixStream::connect(path).is_err() => {}
            _ => return Err(Error::Taken(path.into())),
        }
        if is_stale
            && let Err(cause) = fs::remove_file(path)
            && cause.kind() != ErrorKind::NotFound
        {
            return Err(failed(cause));
        }
        Ok(Self { socket: listen(path, group).map_err(failed)?, path: path.into(), _lock: lock })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // The next daemon removes one that is left.
        let _ = fs::remove_file(&self.path);
    }
}

/// Nobody can connect before it listens, and by then its mode is set.
fn listen(path: &Path, group: Option<u32>) -> io::Result<UnixListener> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
    net::bind(&socket, &SocketAddrUnix::new(path)?)?;
    chown(path, None, group)?;
    fs::set_permissions(path, Permissions::from_mode(if group.is_some() { 0o660 } else { 0o600 }))?;
    net::listen(&socket, BACKLOG)?;
    Ok(socket.into())
}

fn find_group(name: &str) -> Result<u32, Error> {
    let named = Group::from_name(name).ok().flatten().map(|group| group.gid.as_raw());
    named.or(name.parse().ok()).ok_or_else(|| Error::Refused(format!("there is no group `{name}`")))
}
