//! What files need from Linux, macOS and the BSDs.

#[cfg(target_os = "linux")]
use super::linux as leases;
pub use leases::{release_lease, take_lease, writer_is_waiting};

use super::kinds::Access;
use std::{
    ffi::OsStr,
    fs::{DirBuilder, File, Metadata, OpenOptions, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown, lchown},
    path::{Path, PathBuf},
    sync::mpsc,
    time::Duration,
};
use xattr::FileExt;

pub const CAN_REPLACE_OPEN_FILES: bool = true;

/// Linux keeps a file's ACL in this extended attribute.
const ACL: &str = "system.posix_acl_access";

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

pub fn is_root() -> bool {
    user_id() == 0
}

/// Creates with mode 0600, and neither follows a symlink nor waits on a FIFO.
pub fn private_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options
        .mode(0o600)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options
}

pub fn create_private_file(path: &Path) -> io::Result<File> {
    private_options().write(true).create_new(true).open(path)
}

pub fn create_private_directory(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

/// Under sudo, gives what root created to the owner of the directory around it.
pub fn adopt(path: &Path) {
    if is_root()
        && let Some(Ok(parent)) = path.parent().map(std::fs::metadata)
        && parent.uid() != 0
    {
        let _ = lchown(path, Some(parent.uid()), Some(parent.gid()));
    }
}

/// Only root can give a file away; anyone else has read the original, and may keep the copy.
pub fn give_to_owner_of(file: &File, original: &Metadata) {
    if is_root() {
        let _ = fchown(file, Some(original.uid()), Some(original.gid()));
    }
}

/// Copies owner, ACL and mode, in an order in which no step lets in anyone whom the model keeps out.
pub fn copy_access(file: &File, model: &Path) -> io::Result<()> {
    let (own, wanted) = (file.metadata()?, model.metadata()?);
    if (own.uid(), own.gid()) != (wanted.uid(), wanted.gid()) {
        fchown(file, Some(wanted.uid()), Some(wanted.gid()))?;
    }
    copy_attributes(file, model);
    copy_acl(file, model)?;
    if own.mode() & 0o777 != wanted.mode() & 0o777 {
        file.set_permissions(Permissions::from_mode(wanted.mode() & 0o777))?;
    }
    Ok(())
}

/// Copies the extended attributes that a rename would otherwise lose, as far as we may set them.
fn copy_attributes(file: &File, model: &Path) {
    for name in xattr::list(model).into_iter().flatten() {
        if name != ACL
            && !vouches_for_content(&name)
            && let Ok(Some(value)) = xattr::get(model, &name)
        {
            let _ = file.set_xattr(&name, &value);
        }
    }
}

/// Attributes such as `security.ima` hold for the old content only. The SELinux label does not.
fn vouches_for_content(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b"security.") && name != "security.selinux"
}

/// This must not fail in silence: without the ACL, the same mode would let the whole group in.
fn copy_acl(file: &File, model: &Path) -> io::Result<()> {
    let wanted = xattr::get(model, ACL).ok().flatten();
    // A new file may have been handed an ACL by its directory.
    let present = file.get_xattr(ACL).ok().flatten();
    if wanted == present {
        return Ok(());
    }
    match wanted {
        Some(wanted) => file.set_xattr(ACL, &wanted),
        None => file.remove_xattr(ACL),
    }
}

pub fn access_to_file(file: &File) -> io::Result<Access> {
    Ok(access_in(&file.metadata()?))
}

pub fn access_to_path(_: &Path, metadata: &Metadata) -> io::Result<Access> {
    Ok(access_in(metadata))
}

fn access_in(metadata: &Metadata) -> Access {
    Access {
        is_ours: metadata.uid() == user_id(),
        is_open_to_others: metadata.mode() & 0o077 != 0,
    }
}

pub fn may_write(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

/// The device and inode of a file, if it has several hard links.
pub fn shared_file_number(path: &Path) -> Option<(u64, u64)> {
    let metadata = path.metadata().ok()?;
    (metadata.nlink() > 1).then(|| (metadata.dev(), metadata.ino()))
}

pub fn is_unchanged(before: &Metadata, now: &Metadata) -> bool {
    let stamp = |of: &Metadata| (of.dev(), of.ino(), of.len(), of.ctime(), of.ctime_nsec());
    stamp(before) == stamp(now)
}

/// A file that another program has open is never in the way here.
pub fn is_held_open(_: &io::Error) -> bool {
    false
}

pub fn plain_path(path: PathBuf) -> PathBuf {
    path
}

pub fn canonical_spelling(path: &Path) -> PathBuf {
    path.to_owned()
}

pub fn link_program(program: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(program, link)
}

/// Writes a file through to the disk. On macOS `sync_all` also asks the drive to empty its cache,
/// which a network share refuses. A plain `fsync` is then all that can be had.
pub fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(cause) if is_unsupported(&cause) => Ok(rustix::fs::fsync(file)?),
        result => result,
    }
}

/// Whether the file system lacks the operation. On macOS these are three different codes.
pub fn is_unsupported(cause: &io::Error) -> bool {
    let codes = [libc::ENOTSUP, libc::EOPNOTSUPP, libc::ENOTTY];
    cause
        .raw_os_error()
        .is_some_and(|code| codes.contains(&code))
}

/// Whether a lock was refused because the file is open only for reading.
pub fn needs_write_access(cause: &io::Error) -> bool {
    cause.raw_os_error() == Some(libc::EBADF)
}

pub fn try_lock_content(file: &File) -> io::Result<bool> {
    #[cfg(target_os = "linux")]
    if super::linux::is_on_smb(file) {
        return super::linux::try_lock_past_the_end(file);
    }
    super::lock::try_acquire(file)
}

/// Waits in the kernel's queue, which costs nothing however many wait.
pub fn wait_for_lock(
    file: &File,
    mut patience: impl FnMut() -> Option<Duration>,
) -> io::Result<bool> {
    // The clone shares the lock. If we give up and close `file`, the lock ends with the thread.
    let waiter = file.try_clone()?;
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new()
        .stack_size(64 << 10)
        .spawn(move || sender.send(waiter.lock()))?;
    while let Some(time) = patience() {
        match receiver.recv_timeout(time) {
            // The SMB client of macOS refuses to wait for a lock that is held on the same machine.
            Ok(Err(cause)) if cause.kind() == io::ErrorKind::WouldBlock => {
                // The time that was just granted has not been used yet.
                let mut unused = Some(time);
                return super::lock::poll(file, || unused.take().or_else(&mut patience));
            }
            Ok(result) => return result.map(|()| true),
            Err(_) => {}
        }
    }
    Ok(receiver.try_recv().is_ok_and(|result| result.is_ok()))
}

#[cfg(not(target_os = "linux"))]
mod leases {
    use crate::sys::fs::kinds::Lease;
    use std::fs::File;

    pub fn take_lease(_: &File) -> Lease {
        Lease::Unsupported
    }

    pub fn writer_is_waiting(_: &File) -> bool {
        false
    }

    pub fn release_lease(_: &File) {}
}
