//! Opens a link in the user's browser.

use super::{environment::Environment, process};
use crate::report;
use std::{path::PathBuf, process::Stdio};

/// The programs that hand a link to the default browser, with their arguments before the link.
const OPENERS: &[&[&str]] = if cfg!(windows) {
    &[WINDOWS_OPENER]
} else if cfg!(target_os = "macos") {
    &[&["open"]]
} else {
    &[&["xdg-open"], &["gio", "open"], &["x-www-browser"]]
};
const WSL_OPENERS: &[&[&str]] = &[&["wslview"], WINDOWS_OPENER];
const WINDOWS_OPENER: &[&str] = &["rundll32.exe", "url.dll,FileProtocolHandler"];
/// In `BROWSER`, this stands for the link.
const PLACEHOLDER: &str = "%s";

/// Whether the person's browser runs on this machine, and so can reach a port on its loopback.
pub fn is_on_this_machine(environment: &Environment) -> bool {
    let has_any = |names: &[&str]| environment.first_of(names).is_some();
    let has_display = cfg!(any(windows, target_os = "macos"))
        || has_any(&["DISPLAY", "WAYLAND_DISPLAY"])
        || is_wsl(environment);
    has_display && !has_any(&["SSH_CONNECTION", "SSH_CLIENT", "SSH_TTY"])
}

fn is_wsl(environment: &Environment) -> bool {
    cfg!(target_os = "linux") && environment.raw("WSL_DISTRO_NAME").is_some()
}

pub struct Browser {
    program: PathBuf,
    arguments: Vec<String>,
}

impl Browser {
    /// The first program in `BROWSER` that exists. If that is not set, the desktop's default browser.
    pub fn find(environment: &Environment) -> Option<Self> {
        let installed = |words: Vec<String>| {
            let (program, arguments) = words.split_first()?;
            Some(Self {
                program: environment.find_program(program)?,
                arguments: arguments.to_vec(),
            })
        };
        if environment.raw("BROWSER").is_some() {
            return environment.paths("BROWSER").iter().find_map(|entry| {
                // An entry is a program's path, which may hold spaces, or else a command line.
                let entry = entry.to_str()?;
                installed(vec![entry.to_owned()])
                    .or_else(|| installed(process::split_command(entry)?))
            });
        }
        if !is_on_this_machine(environment) {
            return None;
        }
        let for_wsl = if is_wsl(environment) {
            WSL_OPENERS
        } else {
            &[]
        };
        let mut openers = for_wsl.iter().chain(OPENERS);
        openers.find_map(|words| installed(words.iter().map(ToString::to_string).collect()))
    }

    /// Returns whether the browser was started. It gets none of our streams: stdout may belong to the
    /// exec protocol, and kubectl would wait for the browser to close it.
    pub fn open(&self, link: &str) -> bool {
        // Some openers would start a program or open a file as readily.
        if !link.starts_with("https://") && !link.starts_with("http://") {
            return false;
        }
        let mut command = process::command(&self.program);
        command
            .args(self.arguments_with(link))
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // A Ctrl-C that ends the login must not close the browser's other tabs.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let started = command.spawn();
        if let Err(cause) = &started {
            report::warn(process::cannot_start(&command, cause).message);
        }
        started.is_ok()
    }

    fn arguments_with(&self, link: &str) -> Vec<String> {
        let mut arguments = self.arguments.clone();
        if !arguments.iter().any(|word| word.contains(PLACEHOLDER)) {
            arguments.push(PLACEHOLDER.to_owned());
        }
        let filled = arguments.iter().map(|word| word.replace(PLACEHOLDER, link));
        filled.collect()
    }
}
