//! Extended attributes, which a rename would otherwise lose. Linux keeps a file's ACL in one.

use std::{ffi::OsStr, fs::File, io, path::Path};
use xattr::FileExt;

const ACL: &str = "system.posix_acl_access";

/// Fails only over the ACL: without it, the same mode would let the whole group in.
pub fn copy(file: &File, model: &Path) -> io::Result<()> {
    for name in xattr::list(model)
        .into_iter()
        .flatten()
        .filter(|name| describes_the_file(name))
    {
        if let Ok(Some(value)) = xattr::get(model, &name) {
            let _ = file.set_xattr(&name, &value);
        }
    }
    // A new file may have been handed an ACL by its directory.
    match (
        xattr::get(model, ACL).ok().flatten(),
        file.get_xattr(ACL).ok().flatten(),
    ) {
        (wanted, present) if wanted == present => Ok(()),
        (Some(wanted), _) => file.set_xattr(ACL, &wanted),
        (None, _) => file.remove_xattr(ACL),
    }
}

/// The other `security.` attributes vouch for the old content, as `security.ima` does.
fn describes_the_file(name: &OsStr) -> bool {
    name == "security.selinux" || name != ACL && !name.as_encoded_bytes().starts_with(b"security.")
}
