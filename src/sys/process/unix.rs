//! What processes, signals and shells need from Linux, macOS and the BSDs.

#![allow(
    unsafe_code,
    reason = "no safe crate has dispositions, masks and real-time signals"
)]

use super::{
    SENTINEL_COMMAND,
    signals::{ARE_DEFERRED, OTHER_SIGNAL, STOP_REQUEST},
};
use libc::c_int;
use rustix::process::{Pid, getpgid, getpgrp};
use signal_hook::iterator::Signals;
use std::{
    borrow::Cow,
    collections::BTreeSet,
    ffi::{OsStr, OsString},
    fs::File,
    io,
    os::{
        fd::AsFd,
        unix::process::{CommandExt, ExitStatusExt},
    },
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    ptr::{null, null_mut},
    sync::{Arc, LazyLock, atomic::Ordering::SeqCst},
    time::{Duration, Instant},
};

pub const REMOVE_FILE: &str = "rm -f";
pub const TERMINAL_INPUT: &str = "/dev/tty";
pub const TERMINAL_OUTPUT: &str = "/dev/tty";

const STOP_REQUESTS: [c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];

/// Every signal that can be caught and would end us, but for those that report a fault of our own
/// code, such as SIGSEGV. One that our parent had us ignore, as `nohup` does, stays ignored.
static ENDING: LazyLock<Vec<c_int>> = LazyLock::new(|| {
    let mut signals = STOP_REQUESTS.to_vec();
    signals.extend([libc::SIGUSR1, libc::SIGUSR2, libc::SIGABRT, libc::SIGXCPU]);
    signals.extend([libc::SIGALRM, libc::SIGVTALRM, libc::SIGPROF]);
    #[cfg(target_os = "linux")]
    {
        signals.extend([libc::SIGIO, libc::SIGPWR, libc::SIGSTKFLT]);
        signals.extend(libc::SIGRTMIN()..=libc::SIGRTMAX());
    }
    signals.retain(|signal| disposition(*signal) == Some(libc::SIG_DFL));
    signals
});

fn disposition(signal: c_int) -> Option<libc::sighandler_t> {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (libc::sigaction(signal, null(), &mut action) == 0).then_some(action.sa_sigaction)
    }
}

fn restore_default(signal: c_int) {
    // SAFETY: the default action runs no code of ours.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

fn unblock(signal: c_int) {
    // SAFETY: the set is initialised before it is read, and the old mask may be left out.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, null_mut());
    }
}

pub fn install_handlers() {
    for &signal in ENDING.iter() {
        // SAFETY: `note` uses only atomics and calls that POSIX allows in a handler.
        let _ = unsafe { signal_hook::low_level::register(signal, move || note(signal)) };
    }
    // With a handler, a write past `ulimit -f` fails like any other, and does not end us half-way.
    let _ = signal_hook::flag::register(libc::SIGXFSZ, Arc::default());
}

fn note(signal: c_int) {
    if !ARE_DEFERRED.load(SeqCst) {
        die_of(signal);
    } else if STOP_REQUESTS.contains(&signal) {
        STOP_REQUEST.store(signal, SeqCst);
    } else {
        OTHER_SIGNAL.store(signal, SeqCst);
    }
}

/// Ends the process so that its parent sees the signal as the cause.
pub fn die_of(signal: c_int) -> ! {
    restore_default(signal);
    unblock(signal);
    // SAFETY: neither call touches memory. Only process 1 of a container survives the first.
    unsafe {
        libc::raise(signal);
        libc::_exit(128 + signal)
    }
}

/// Undoes what a parent may have done to SIGCHLD. While it is ignored, the kernel throws a child's
/// exit status away. While it is blocked, nothing wakes a [`Relay`] when the child ends.
pub fn prepare_for_children() {
    if disposition(libc::SIGCHLD) == Some(libc::SIG_IGN) {
        restore_default(libc::SIGCHLD);
    }
    unblock(libc::SIGCHLD);
}

/// The system searches PATH by itself.
pub fn startable_name(program: &OsStr) -> OsString {
    program.to_owned()
}

/// A program's name without its directory.
pub fn program_name(word: &OsStr) -> String {
    let name = Path::new(word).file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

/// Replaces this process, so it returns only if the command cannot be started.
pub fn hand_over(command: &mut Command) -> io::Result<ExitStatus> {
    Err(command.exec())
}

pub fn ending_signal(status: ExitStatus) -> Option<i32> {
    status.signal()
}

struct Sentinel(Child);

impl Sentinel {
    fn start() -> Option<Self> {
        let own = Some(PathBuf::from("/proc/self/exe")).filter(|path| path.exists());
        let mut command = Command::new(own.or_else(|| std::env::current_exe().ok())?);
        // Under this name, `pkill kubemoor` does not take the sentinel for one of us.
        command
            .arg0(SENTINEL_COMMAND)
            .arg(SENTINEL_COMMAND)
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command.spawn().ok().map(Self)
    }

    /// A process that a signal has already doomed reports that signal, however slow it is to die.
    fn saw_signal(mut self) -> bool {
        let _ = self.0.kill();
        let cause = self.0.wait().ok().and_then(ending_signal);
        cause.is_some_and(|signal| signal != libc::SIGKILL)
    }
}

impl Drop for Sentinel {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Passes on to a child the signals that were sent to us alone. See `supervisor.rs`.
pub struct Relay {
    signals: Signals,
    sentinel: Option<Sentinel>,
}

impl Relay {
    /// Long enough for a sender such as `timeout`, which signals us and then the group.
    const SETTLING: Duration = Duration::from_millis(150);

    pub fn start() -> io::Result<Self> {
        let signals = Signals::new([libc::SIGCHLD])?;
        for &signal in ENDING.iter() {
            // An emulator may keep some of the real-time signals for itself.
            let _ = signals.add_signal(signal);
        }
        Ok(Self {
            signals,
            sentinel: Sentinel::start(),
        })
    }

    /// `None` if the child still runs at the deadline.
    pub fn wait(
        &mut self,
        child: &mut Child,
        deadline: Option<Instant>,
    ) -> io::Result<Option<ExitStatus>> {
        let pid = Pid::from_child(child);
        let is_for_the_child = |signal: &c_int| *signal != libc::SIGCHLD;
        loop {
            let status = child.try_wait()?;
            if status.is_some() || deadline.is_some_and(|deadline| Instant::now() > deadline) {
                return Ok(status);
            }
            let signals = if deadline.is_some() {
                std::thread::sleep(super::POLLING);
                self.signals.pending()
            } else {
                self.signals.wait()
            };
            let mut received: BTreeSet<_> = signals.filter(is_for_the_child).collect();
            if received.is_empty() {
                continue;
            }
            std::thread::sleep(Self::SETTLING);
            received.extend(self.signals.pending().filter(is_for_the_child));

            let sentinel = std::mem::replace(&mut self.sentinel, Sentinel::start());
            let sent_to_group = sentinel.is_some_and(Sentinel::saw_signal);
            let child_is_in_group = getpgid(Some(pid)) == Ok(getpgrp());
            if sent_to_group && child_is_in_group {
                continue;
            }
            for signal in received {
                // SAFETY: it touches no memory, and the child has not been reaped, so the id is its own.
                unsafe { libc::kill(pid.as_raw_pid(), signal) };
            }
        }
    }
}

/// Our stdin without std's buffer, which would swallow input that is meant for the next program.
pub fn unbuffered_stdin() -> io::Result<File> {
    io::stdin().as_fd().try_clone_to_owned().map(File::from)
}

pub fn stdout_is_file() -> bool {
    let stdout = io::stdout().as_fd().try_clone_to_owned().map(File::from);
    stdout.is_ok_and(|stdout| stdout.metadata().is_ok_and(|metadata| metadata.is_file()))
}

/// Tells without writing whether stdout is a pipe whose other end is closed.
pub fn stdout_has_no_reader() -> bool {
    let mut stdout = libc::pollfd {
        fd: libc::STDOUT_FILENO,
        events: libc::POLLOUT,
        revents: 0,
    };
    // SAFETY: the call fills in the one structure that it is given, and does not wait.
    let is_ready = unsafe { libc::poll(&mut stdout, 1, 0) } == 1;
    is_ready && stdout.revents & (libc::POLLERR | libc::POLLHUP) != 0
}

pub fn is_in_foreground(terminal: &File) -> bool {
    rustix::termios::tcgetpgrp(terminal) == Ok(getpgrp())
}

pub fn is_raw(terminal: &File) -> bool {
    use rustix::termios::{LocalModes, tcgetattr};
    tcgetattr(terminal).is_ok_and(|modes| !modes.local_modes.contains(LocalModes::ICANON))
}

pub fn stderr_is_controlling_terminal() -> bool {
    // The call fails for everything but the controlling terminal.
    rustix::termios::tcgetpgrp(io::stderr()).is_ok()
}

pub fn is_same_variable(name: &OsStr, other: &str) -> bool {
    name == other
}

pub fn user_home(variable: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    variable("HOME")
}

pub use user_home as aws_home;
pub use user_home as kubectl_home;

/// The home directory in the user's passwd entry.
///
/// A static glibc crashes if `nsswitch.conf` makes it load a module built for another version, so
/// that build reads `/etc/passwd` itself, and does not know users from LDAP and the like.
pub fn account_home() -> Option<PathBuf> {
    if cfg!(all(target_os = "linux", target_feature = "crt-static")) {
        let passwd = std::fs::read("/etc/passwd").ok()?;
        let uid = rustix::process::getuid().as_raw();
        return home_in(&String::from_utf8_lossy(&passwd), uid);
    }
    std::env::home_dir()
}

fn home_in(passwd: &str, uid: u32) -> Option<PathBuf> {
    passwd.lines().find_map(|line| {
        let fields: Vec<&str> = line.split(':').collect();
        let [_name, _password, owner, _group, _comment, home, _shell] = fields[..] else {
            return None;
        };
        (owner.parse() == Ok(uid) && !home.is_empty()).then(|| home.into())
    })
}

/// Splits a command line into words as the AWS CLI does. `None` if a quote is not closed.
pub fn split_command(line: &str) -> Option<Vec<String>> {
    // For the AWS CLI a `#` starts no comment, so the splitter must not see it.
    const HASH: char = '\u{E000}';
    let words = shlex::split(&line.replace('#', &HASH.to_string()))?;
    Some(words.iter().map(|word| word.replace(HASH, "#")).collect())
}

/// One word for a POSIX shell.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./:@=,+".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else if word.contains(char::is_control) {
        escaped_shell_word(word).into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}

/// The `$'...'` form, which keeps a word with a line break on one line.
fn escaped_shell_word(word: &str) -> String {
    let mut quoted = String::from("$'");
    for character in word.chars() {
        if character.is_control() || ['\'', '\\'].contains(&character) {
            for byte in character.to_string().bytes() {
                quoted += &format!("\\{byte:03o}");
            }
        } else {
            quoted.push(character);
        }
    }
    quoted + "'"
}

pub fn make_private_command(file: &str) -> String {
    format!("chmod 600 {}", shell_word(file))
}

/// What goes before a command to set a variable for it, with the space that ends it.
pub fn variable_prefix(name: &str, value: &str) -> String {
    format!("{name}={} ", shell_word(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_entry_with_the_uid_gives_the_home() {
        let passwd = "+\nroot:x:0:7::/root:/bin/sh\nci:x:7:0:C I:/srv/c i:\nalias:x:7:0::/other:\n";
        assert_eq!(home_in(passwd, 7), Some("/srv/c i".into()));
        assert_eq!(home_in(passwd, 8), None);
    }

    #[test]
    fn a_shell_reads_a_quoted_word_back() {
        for word in ["", "a b", "it's", "$(id)", "a[\"b\"]", "~"] {
            assert_eq!(shlex::split(&shell_word(word)), Some(vec![word.to_owned()]));
        }
        assert_eq!(shell_word("a\n'b"), r"$'a\012\047b'");
    }
}
