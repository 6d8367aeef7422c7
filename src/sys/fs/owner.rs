//! Who owns a file, who else can use it, and whether two names or two moments show the same file.

pub use super::platform::{
    adopt, copy_access, is_unchanged, may_write, private_options, shared_file_number, user_id,
};

use super::platform;
use std::path::Path;

pub fn is_open_to_others(file: &Path) -> bool {
    let Ok(metadata) = file.metadata() else {
        return false;
    };
    metadata.is_file()
        && platform::access_to_path(file, &metadata).is_ok_and(|access| access.is_open_to_others)
}
