//! Owners, modes and file identity. Windows has none of these notions, and relies on the
//! access list that a user's profile directory hands down.

pub use platform::*;

pub fn is_open_to_others(file: &std::path::Path) -> bool {
    file.metadata()
        .is_ok_and(|metadata| metadata.is_file() && others_have_access(&metadata))
}

#[cfg(unix)]
mod platform {
    use std::{
        fs::{DirBuilder, File, Metadata, OpenOptions, Permissions},
        io,
        os::unix::fs::{
            DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown, lchown,
        },
        path::Path,
    };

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

    /// Owner, ACL and mode, in the order in which no step lets in anyone whom the model keeps out.
    pub fn copy_access(file: &File, model: &Path) -> io::Result<()> {
        let (own, wanted) = (file.metadata()?, model.metadata()?);
        if (own.uid(), own.gid()) != (wanted.uid(), wanted.gid()) {
            fchown(file, Some(wanted.uid()), Some(wanted.gid()))?;
        }
        crate::fs::attributes::copy(file, model)?;
        if own.mode() & 0o777 != wanted.mode() & 0o777 {
            file.set_permissions(Permissions::from_mode(wanted.mode() & 0o777))?;
        }
        Ok(())
    }

    pub fn is_ours(metadata: &Metadata) -> bool {
        metadata.uid() == user_id()
    }

    pub fn others_have_access(metadata: &Metadata) -> bool {
        metadata.mode() & 0o077 != 0
    }

    pub fn may_write(path: &Path) -> bool {
        rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
    }

    /// What a file's names have in common, if it has several.
    pub fn shared_inode(metadata: &Metadata) -> Option<(u64, u64)> {
        (metadata.nlink() > 1).then(|| (metadata.dev(), metadata.ino()))
    }

    pub fn is_unchanged(before: &Metadata, now: &Metadata) -> bool {
        let stamp = |of: &Metadata| (of.dev(), of.ino(), of.len(), of.ctime(), of.ctime_nsec());
        stamp(before) == stamp(now)
    }
}

#[cfg(not(unix))]
mod platform {
    use std::{
        fs::{File, Metadata, OpenOptions},
        io,
        path::Path,
    };

    pub fn user_id() -> u32 {
        0
    }

    pub fn is_root() -> bool {
        false
    }

    pub fn private_options() -> OpenOptions {
        OpenOptions::new()
    }

    pub fn create_private_directory(path: &Path) -> io::Result<()> {
        std::fs::create_dir(path)
    }

    pub fn adopt(_: &Path) {}

    pub fn give_to_owner_of(_: &File, _: &Metadata) {}

    pub fn copy_access(_: &File, _: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn is_ours(_: &Metadata) -> bool {
        true
    }

    pub fn others_have_access(_: &Metadata) -> bool {
        false
    }

    pub fn may_write(_: &Path) -> bool {
        true
    }

    pub fn shared_inode(_: &Metadata) -> Option<(u64, u64)> {
        None
    }

    pub fn is_unchanged(before: &Metadata, now: &Metadata) -> bool {
        (before.len(), before.modified().ok()) == (now.len(), now.modified().ok())
    }
}
