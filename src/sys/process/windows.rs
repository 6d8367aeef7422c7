//! What processes, signals and shells need from Windows.
//!
//! In place of signals, a console sends *events* to every process on it: Ctrl-C, Ctrl-Break, and
//! the closing of its window. They are noted under the numbers of the nearest Unix signals.

#![allow(unsafe_code, reason = "std cannot handle console events")]

use super::signals::{ARE_DEFERRED, STOP_REQUEST};
use std::{
    borrow::Cow,
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, IsTerminal},
    os::windows::io::AsHandle,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus},
    sync::atomic::Ordering::SeqCst,
    time::Duration,
};
use windows_sys::Win32::{
    Foundation::{FALSE, STATUS_CONTROL_C_EXIT, TRUE},
    System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler},
};

pub const REMOVE_FILE: &str = "Remove-Item -Force -LiteralPath";
pub const TERMINAL_INPUT: &str = "CONIN$";
pub const TERMINAL_OUTPUT: &str = "CONOUT$";

const SIGINT: i32 = 2;
const SIGTERM: i32 = 15;

/// The extensions of the files that Windows can start without being told what runs them.
const STARTABLE: [&str; 4] = ["com", "exe", "bat", "cmd"];

pub fn install_handlers() {
    // SAFETY: the handler is a plain function, which Windows calls on a thread of its own.
    unsafe { SetConsoleCtrlHandler(Some(note), TRUE) };
}

/// Says whether the event has been dealt with. If not, Windows ends the process.
extern "system" fn note(event: u32) -> i32 {
    if !ARE_DEFERRED.load(SeqCst) {
        return FALSE;
    }
    if [CTRL_C_EVENT, CTRL_BREAK_EVENT].contains(&event) {
        STOP_REQUEST.store(SIGINT, SeqCst);
    } else {
        STOP_REQUEST.store(SIGTERM, SeqCst);
        // The window is closing. Windows ends us when this returns or its own patience runs out,
        // so staying here gives the main thread the time to clean up.
        std::thread::sleep(Duration::from_secs(60));
    }
    TRUE
}

/// Ends the process with the status that an unhandled Ctrl-C gives.
pub fn die_of(_: i32) -> ! {
    std::process::exit(STATUS_CONTROL_C_EXIT)
}

/// A parent can do nothing here that keeps us from waiting for a child.
pub fn prepare_for_children() {}

/// Finds a program as a shell would. `Command` alone tries only `.exe`, and many tools, `az` and
/// `gcloud` among them, are `.cmd` files. Unlike cmd.exe, we never search the working directory.
pub fn startable_name(program: &OsStr) -> OsString {
    let directory = std::env::current_dir().unwrap_or_default();
    let candidates = which::which_in_all(program, std::env::var_os("PATH"), directory);
    let found = candidates
        .into_iter()
        .flatten()
        .find(|path| is_startable(path));
    found.map_or_else(|| program.to_owned(), OsString::from)
}

fn is_startable(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    STARTABLE
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

/// A program's name without its directory and extension, such as `terraform` for `C:\bin\Terraform.EXE`.
pub fn program_name(word: &OsStr) -> String {
    let path = Path::new(word);
    let name = if is_startable(path) {
        path.file_stem()
    } else {
        path.file_name()
    };
    name.unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Windows cannot replace a process, so this one stays, and leaves console events to the command.
pub fn hand_over(command: &mut Command) -> io::Result<ExitStatus> {
    install_handlers();
    ARE_DEFERRED.store(true, SeqCst);
    command.status()
}

pub fn ending_signal(status: ExitStatus) -> Option<i32> {
    (status.code() == Some(STATUS_CONTROL_C_EXIT)).then_some(SIGINT)
}

/// The console gives its events to the child as well, so there is nothing to pass on.
pub struct Relay;

impl Relay {
    pub fn start() -> io::Result<Self> {
        Ok(Self)
    }

    /// `None` if the child still runs at the deadline.
    pub fn wait(
        &mut self,
        child: &mut Child,
        deadline: Option<std::time::Instant>,
    ) -> io::Result<Option<ExitStatus>> {
        let Some(deadline) = deadline else {
            return child.wait().map(Some);
        };
        while child.try_wait()?.is_none() && std::time::Instant::now() < deadline {
            std::thread::sleep(super::POLLING);
        }
        child.try_wait()
    }
}

/// A pipe's metadata looks like a file's here, so stdout is never taken for a file.
pub fn stdout_is_file() -> bool {
    false
}

/// Windows reports a closed pipe only when a write to it fails.
pub fn stdout_has_no_reader() -> bool {
    false
}

pub fn unbuffered_stdin() -> io::Result<File> {
    io::stdin().as_handle().try_clone_to_owned().map(File::from)
}

/// Windows has no background jobs.
pub fn is_in_foreground(_: &File) -> bool {
    true
}

pub fn is_raw(terminal: &File) -> bool {
    use std::os::windows::io::AsRawHandle;
    use windows_sys::Win32::System::Console::{ENABLE_LINE_INPUT, GetConsoleMode};
    let mut mode = 0;
    // SAFETY: the handle is open for the length of the call, which only fills in `mode`.
    let is_known = unsafe { GetConsoleMode(terminal.as_raw_handle(), &mut mode) } != FALSE;
    is_known && mode & ENABLE_LINE_INPUT == 0
}

/// A process has one console at the most.
pub fn stderr_is_controlling_terminal() -> bool {
    io::stderr().is_terminal()
}

pub fn is_same_variable(name: &OsStr, other: &str) -> bool {
    name.eq_ignore_ascii_case(other)
}

pub fn user_home(variable: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    variable("HOME").or_else(|| variable("USERPROFILE"))
}

/// Python, and so the AWS CLI, ignores HOME here.
pub fn aws_home(variable: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    variable("USERPROFILE").or_else(|| home_drive(&variable))
}

/// The first home that has a kubeconfig. For a first kubeconfig, the order is another.
pub fn kubectl_home(variable: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    let (home, profile) = (variable("HOME"), variable("USERPROFILE"));
    let drive = home_drive(&variable);
    let for_reading = [&home, &drive, &profile].into_iter().flatten();
    let for_creating = [&home, &profile, &drive].into_iter().flatten();
    let is_writable = |home: &&PathBuf| {
        home.metadata()
            .is_ok_and(|facts| facts.is_dir() && !facts.permissions().readonly())
    };
    let with_kubeconfig = for_reading.filter(|home| home.join(r".kube\config").exists());
    let writable = for_creating.clone().filter(is_writable);
    let existing = for_creating.clone().filter(|home| home.exists());
    with_kubeconfig
        .chain(writable)
        .chain(existing)
        .chain(for_creating)
        .next()
        .cloned()
}

/// In a domain this is often a network share.
fn home_drive(variable: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    let mut path = variable("HOMEDRIVE")?.into_os_string();
    path.push(variable("HOMEPATH")?);
    Some(path.into())
}

/// The AWS CLI asks nothing but the variables here.
pub fn account_home() -> Option<PathBuf> {
    None
}

/// Only double quotes group. Backslashes are themselves, except before a double quote: there each
/// pair stands for one, and an odd one makes the quote an ordinary character.
pub fn split_command(line: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut is_quoted = false;
    let mut backslashes = 0_usize;
    for character in line.chars() {
        if [' ', '\t'].contains(&character) && !is_quoted {
            words.extend(word.take());
        } else if character == '"' {
            let word = word.get_or_insert_default();
            word.truncate(word.len() - backslashes.div_ceil(2));
            if backslashes % 2 == 1 {
                word.push('"');
            } else {
                is_quoted = !is_quoted;
            }
        } else {
            word.get_or_insert_default().push(character);
        }
        backslashes = if character == '\\' {
            backslashes + 1
        } else {
            0
        };
    }
    words.extend(word);
    (!is_quoted).then_some(words)
}

/// PowerShell takes the typographic quotes for plain ones.
const SINGLE_QUOTES: &str = "'\u{2018}\u{2019}\u{201a}\u{201b}";
const DOUBLE_QUOTES: &str = "\"\u{201c}\u{201d}\u{201e}";

/// One word for both PowerShell and cmd.exe where a form suits both, and otherwise for PowerShell.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || r"_-./\:=+".contains(c);
    // PowerShell cuts a word such as `-target=module.eks` in two at the dot.
    let has_one_dash = word.starts_with('-') && !word.starts_with("--");
    let would_be_split = has_one_dash && word.contains(['.', ':']);
    let is_special_in_double_quotes = |c: char| "$`%!".contains(c) || DOUBLE_QUOTES.contains(c);
    if !word.is_empty() && word.chars().all(is_plain) && !would_be_split {
        word.into()
    } else if word.contains(char::is_control) {
        escaped_shell_word(word).into()
    } else if word.contains(is_special_in_double_quotes) || word.ends_with('\\') {
        literal_shell_word(word).into()
    } else {
        format!("\"{word}\"").into()
    }
}

/// PowerShell's single quotes, in which only a quote is special.
fn literal_shell_word(word: &str) -> String {
    let mut quoted = String::from("'");
    for character in word.chars() {
        if SINGLE_QUOTES.contains(character) {
            quoted.push(character);
        }
        quoted.push(character);
    }
    quoted + "'"
}

/// PowerShell's double quotes, which keep a word with a line break on one line.
fn escaped_shell_word(word: &str) -> String {
    let mut quoted = String::from("\"");
    for character in word.chars() {
        if character.is_control() {
            quoted += &format!("$([char]{})", u32::from(character));
            continue;
        }
        if "$`".contains(character) || DOUBLE_QUOTES.contains(character) {
            quoted.push('`');
        }
        quoted.push(character);
    }
    quoted + "\""
}

/// The first command drops the file's own entries, and the second the inherited ones.
pub fn make_private_command(file: &str) -> String {
    let file = shell_word(file);
    format!("icacls {file} /reset; icacls {file} /inheritance:r /grant:r \"$(whoami):F\"")
}

pub fn variable_prefix(name: &str, value: &str) -> String {
    let value = if value.contains(char::is_control) {
        escaped_shell_word(value)
    } else {
        literal_shell_word(value)
    };
    format!("$env:{name}={value}; ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_line_is_split_by_the_rules_of_windows() {
        let line = r#""C:\Jo O'Neil\get.exe"  \\host\share "" a\"b "c\\" #d"#;
        let words = [
            r"C:\Jo O'Neil\get.exe",
            r"\\host\share",
            "",
            "a\"b",
            r"c\",
            "#d",
        ];
        assert_eq!(split_command(line).unwrap(), words);
        assert_eq!(split_command("\"open"), None);
    }

    #[test]
    fn a_word_is_quoted_no_more_than_it_needs() {
        for (word, quoted) in [
            (r"C:\Users\me\.kube\config", r"C:\Users\me\.kube\config"),
            (r"C:\Users\Jo O'Neil", r#""C:\Users\Jo O'Neil""#),
            ("-target=module.eks", r#""-target=module.eks""#),
            ("", r#""""#),
            ("it's $HOME", "'it''s $HOME'"),
            (r"a b\", r"'a b\'"),
            ("a\n$b", r#""a$([char]10)`$b""#),
        ] {
            assert_eq!(shell_word(word), quoted);
        }
    }

    #[test]
    fn a_program_has_one_name_however_it_is_spelled() {
        for word in ["terraform", r"C:\a b\Terraform.EXE", "./terraform.cmd"] {
            assert_eq!(program_name(word.as_ref()), "terraform");
        }
    }
}
