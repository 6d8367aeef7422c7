//! The user's `-var` and `-var-file` flags, as a printed command repeats them.

use crate::{
    sys::process::paste::shell_word,
    terraform::{config::Configuration, hcl::Body},
};
use std::path::Path;

const SECRET_WORDS: [&str; 6] = ["credential", "key", "pass", "pwd", "secret", "token"];

#[derive(Clone, Default)]
pub struct VariableFlags {
    /// Quoted for the shell. A placeholder is not, so that the shell refuses a command that still has one.
    pub words: Vec<String>,
    /// A value must not be printed, or a file was a pipe, which can be read only once.
    pub has_placeholder: bool,
}

impl VariableFlags {
    /// `flags` are names and values. `directory` is the root module's.
    pub fn of<'a>(
        flags: impl Iterator<Item = (&'a str, String)>,
        directory: &Path,
        files: &Configuration,
    ) -> Self {
        let mut all = Self::default();
        for (flag, value) in flags {
            let name = value.split_once('=').map(|(name, _)| name);
            let is_printable = !value.contains(char::is_control);
            let placeholder = match (flag, name) {
                ("var", Some(name)) if is_public(name, files) && is_printable => None,
                ("var", Some(name)) => {
                    Some(format!("{}<VALUE>", shell_word(&format!("-var={name}="))))
                }
                ("var", None) => Some("-var=<NAME=VALUE>".to_owned()),
                _ if directory.join(&value).is_file() => None,
                _ => Some("-var-file=<FILE>".to_owned()),
            };
            all.has_placeholder |= placeholder.is_some();
            let as_given = || shell_word(&format!("-{flag}={value}")).into_owned();
            all.words.push(placeholder.unwrap_or_else(as_given));
        }
        all
    }
}

/// Whether the variable is known to be neither sensitive nor ephemeral, and is not named like a secret.
/// A file that could not be read may override its declaration.
fn is_public(name: &str, files: &Configuration) -> bool {
    let declared = files.root().and_then(|root| root.variables.get(name));
    let lower_case = name.to_lowercase();
    let lacks = |variable: &Body, mark| variable.get(mark).is_none_or(|on| on.as_name() == "false");
    files.unread.is_empty()
        && !SECRET_WORDS.iter().any(|word| lower_case.contains(word))
        && declared
            .is_some_and(|variable| lacks(variable, "sensitive") && lacks(variable, "ephemeral"))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn flags_keep_their_order_and_a_secret_becomes_a_placeholder() {
        let hcl = "variable \"plain\" {}\nvariable \"db_password\" {}\nvariable \"marked\" { sensitive = true }\nvariable \"fleeting\" { ephemeral = true }\n";
        let files = Configuration::of_texts(&[("", "main.tf", hcl)]);
        let flags = [
            ("var", "plain=a b"),
            ("var-file", "Cargo.toml"),
            ("var", "marked=SECRET"),
            ("var", "db_password=SECRET"),
            ("var", "fleeting=SECRET"),
            ("var", "undeclared=SECRET"),
            ("var", "SECRET"),
            ("var-file", "/dev/null"),
        ];
        let flags = flags
            .into_iter()
            .map(|(flag, value)| (flag, value.to_owned()));
        let repeated = VariableFlags::of(flags, env!("CARGO_MANIFEST_DIR").as_ref(), &files);
        assert!(repeated.has_placeholder);
        assert_eq!(
            shlex::split(&repeated.words.join(" ")).unwrap(),
            [
                "-var=plain=a b",
                "-var-file=Cargo.toml",
                "-var=marked=<VALUE>",
                "-var=db_password=<VALUE>",
                "-var=fleeting=<VALUE>",
                "-var=undeclared=<VALUE>",
                "-var=<NAME=VALUE>",
                "-var-file=<FILE>",
            ]
        );
    }
}
