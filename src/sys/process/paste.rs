//! Commands for the user to paste: for a POSIX shell, or on Windows for PowerShell.

use super::platform;
use std::path::Path;

pub use platform::{shell_word, variable_prefix};

/// A flag and its value, for a command to paste. A value with a leading dash stays a value.
pub fn flag(name: &str, value: &str) -> String {
    let separator = if value.starts_with('-') { '=' } else { ' ' };
    format!("{name}{separator}{}", shell_word(value))
}

/// A name as the last word of a command to paste. A name with a leading dash stays a name.
pub fn operand(name: &str) -> String {
    let end_of_flags = if name.starts_with('-') { "-- " } else { "" };
    format!("{end_of_flags}{}", shell_word(name))
}

pub fn remove_file(file: &Path) -> String {
    let file = file.to_string_lossy();
    format!("{} {}", platform::REMOVE_FILE, shell_word(&file))
}

/// The command that takes a file away from other users.
pub fn make_private(file: &Path) -> String {
    platform::make_private_command(&file.to_string_lossy())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dash_or_a_line_break_does_not_break_a_pasted_command() {
        assert_eq!(flag("--alias", "-x"), "--alias=-x");
        assert_eq!(
            flag("--alias", "a b"),
            format!("--alias {}", shell_word("a b"))
        );
        assert_eq!(operand("-x"), "-- -x");
        assert!(!operand("a\nb").contains('\n'));
    }
}
