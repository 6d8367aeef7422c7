//! The scratch machine on Windows.

use super::{BINARY, Sandbox};
use std::{
    path::{Path, PathBuf},
    process::{Command, ExitStatus},
};

/// Every path of every test has a space and a letter outside ASCII, as a user's name may.
pub const ROOT_PREFIX: &str = "Zoë Smith ";

/// Without `\\?\`, and with long names in place of such as `RUNNER~1`.
pub fn real_path(path: &Path) -> PathBuf {
    let real = path.canonicalize().unwrap();
    real.to_str().unwrap().trim_start_matches(r"\\?\").into()
}

/// Sets the home, the temporary directory and PATH, with kubemoor on it.
pub fn furnish(sandbox: &mut Sandbox, root: &Path) {
    let windows = PathBuf::from(std::env::var_os("SystemRoot").unwrap());
    let built = real_path(Path::new(BINARY).parent().unwrap());
    let path = std::env::join_paths([root.join("bin"), built, windows.join("system32")]);
    sandbox.set("PATH", path.unwrap().display());
    sandbox.set("PATHEXT", ".COM;.EXE;.BAT;.CMD");
    sandbox.set("SystemRoot", windows.display());
    sandbox.set("USERPROFILE", root.join("home").display());
    sandbox.set("TEMP", root.join("tmp").display());
    sandbox.set("TMP", root.join("tmp").display());
}

/// The file keeps the access list that it inherits.
pub fn keep_private(_: &Path) {}

/// The command shares the console of the tests, if they have one.
pub fn detach(_: &mut Command) {}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap()
}

impl Sandbox {
    /// A batch file `NAME.cmd` on PATH.
    pub fn script(&self, name: &str, body: &str) {
        let text = format!("@echo off\n{body}\n").replace('\n', "\r\n");
        self.write(&format!("../bin/{name}.cmd"), text);
    }
}
