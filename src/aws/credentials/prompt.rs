//! Asks for an MFA code. The prompt goes to the terminal itself, because stdout belongs to the exec protocol.

use crate::{
    aws::{
        api::Api,
        file_variables,
        options::Options,
        target::{DEFAULT_SESSION_NAME, IdentityFlags},
    },
    report::{self, Code, Error, Remedy, Result, text::printable},
    sys::{
        locked,
        process::{ControllingTerminal, paste::shell_word},
    },
};
use std::{
    fs::File,
    io::{BufReader, Read, Write},
    sync::{
        Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    time::Duration,
};

pub const PROMPT_DEADLINE: Duration = Duration::from_secs(120);

/// Set once a prompt has timed out. Its reader still waits, and would take the next prompt's answer.
static IS_ABANDONED: AtomicBool = AtomicBool::new(false);

/// The terminal to ask on, if a person can see the question and answer it there. Else, why not.
///
/// kubectl keeps its stdin when that is a pipe, yet still shows our stderr. Terraform does neither,
/// and a question would be lost in its output.
pub fn terminal(options: &Options) -> Result<ControllingTerminal, &'static str> {
    let is_watched =
        !options.unattended && (!options.client_keeps_stdin || ControllingTerminal::is_stderr());
    let terminal = is_watched
        .then(ControllingTerminal::in_foreground)
        .flatten();
    match terminal {
        None => Err("there is no terminal to ask on"),
        // That program would take some of the keys, and draw over the question.
        Some(terminal) if terminal.is_raw() => Err("another program has the terminal in raw mode"),
        Some(terminal) => Ok(terminal),
    }
}

/// A carriage return ends the line too, in case the terminal goes into raw mode while we wait.
fn read_line(input: File) -> String {
    let bytes = BufReader::new(input).bytes().map_while(Result::ok);
    let line: Vec<_> = bytes.take_while(|byte| !b"\r\n".contains(byte)).collect();
    String::from_utf8_lossy(&line).into_owned()
}

pub fn ask_for_mfa_code(api: &Api, terminal: ControllingTerminal, serial: &str) -> Result<String> {
    let ControllingTerminal { input, mut output } = terminal;
    let _turn = take_turn();
    if IS_ABANDONED.load(Ordering::Relaxed) {
        return Err(mfa_code_needed(
            api,
            serial,
            "an earlier prompt went unanswered",
        ));
    }
    let _ = write!(output, "MFA code for {}: ", printable(serial));
    let (sender, receiver) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || sender.send(read_line(input)));
    match receiver.recv_timeout(PROMPT_DEADLINE) {
        Ok(code) if !code.trim().is_empty() => Ok(code),
        Ok(_) => Err(mfa_code_needed(api, serial, "none was entered")),
        Err(_) => {
            IS_ABANDONED.store(true, Ordering::Relaxed);
            Err(mfa_code_needed(api, serial, "none was entered in time"))
        }
    }
}

/// Authenticator apps show the six digits with a space in the middle.
pub fn mfa_digits(code: &str) -> Result<String> {
    let digits: String = code.split_whitespace().collect();
    if digits.len() == 6 && digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(digits);
    }
    Err(Code::Usage
        .error("an MFA code is six digits")
        .hint("enter the code that the device shows now"))
}

pub fn mfa_code_needed(api: &Api, serial: &str, why_not: &str) -> Error {
    Code::Login
        .error(format!("an MFA code for {serial} is needed, and {why_not}"))
        .hint(format!("run once in a terminal: {}", command_that_asks(api)))
        .hint_to_use(Remedy::TokenFlag, "a script can add --mfa-code CODE; later calls use the cached session, as long as the source keys stay the same")
}

/// A command that caches the very session that this call has missed.
fn command_that_asks(api: &Api) -> String {
    let (settings, options) = (&api.settings, &api.options);
    let uses_named_profile = settings.profile_from_flag
        || (settings.profile_name != "default" && settings.profile_beaten_by_keys().is_none());
    // One session serves every cluster, so any name will do.
    let cluster = options.signs_for.as_deref().unwrap_or("any");
    let role = options.role.clone().unwrap_or_default();
    let identity = IdentityFlags {
        region: api.region.clone(),
        profile: uses_named_profile.then(|| settings.profile_name.clone()),
        sso: options.sso.clone(),
        role_arn: options.role.is_some().then_some(role.arn),
        role_session_name: role
            .session_name
            .filter(|name| name != DEFAULT_SESSION_NAME),
        external_id: role.external_id.map(|_| "YOUR-EXTERNAL-ID".to_owned()),
        duration_seconds: role.duration_seconds,
        mfa_serial: role.mfa_serial,
        forward_session_name: role.forwards_session_name,
        cache_process: options.cache_process,
        ..IdentityFlags::default()
    };
    let arguments = identity.token_arguments("--cluster-name", cluster);
    let words: Vec<_> = arguments.iter().map(|word| shell_word(word)).collect();
    file_variables::command_prefix(&settings.environment) + "kubemoor " + &words.join(" ")
}

/// Several profiles may be resolved together, but only one thread at a time can use the terminal.
static TERMINAL: Mutex<()> = Mutex::new(());

/// Waits until nobody else is asking anything. The terminal is ours until the guard is dropped.
pub fn take_turn() -> MutexGuard<'static, ()> {
    let turn = locked(&TERMINAL);
    report::end_progress();
    turn
}

/// Runs `draw` unless a question is on the screen, which a line of progress would overwrite.
pub fn unless_asking(draw: impl FnOnce()) {
    if let Ok(_turn) = TERMINAL.try_lock() {
        draw();
    }
}
