//! Commands for the user to paste: for a POSIX shell, or on Windows for PowerShell.

use super::platform;
use std::{borrow::Cow, path::Path};

/// One word of a command, quoted so that the shell passes it on as it is.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    platform::shell_word(word)
}

pub fn remove_file(file: &Path) -> String {
    let file = file.to_string_lossy();
    format!("{} {}", platform::REMOVE_FILE, shell_word(&file))
}

/// The command that takes a file away from other users.
pub fn make_private(file: &Path) -> String {
    platform::make_private_command(&file.to_string_lossy())
}

/// What goes before a command to set a variable for it, with the space that ends it.
pub fn variable_prefix(name: &str, value: &str) -> String {
    platform::variable_prefix(name, value)
}
