//! When an MFA code is asked for, on a real terminal.

use crate::{
    support::{aws::*, terminal::Terminal, *},
    transcript::*,
};

const TOKEN: &str = "kubemoor token --cluster-name prod";
const PIPED_STDIN: &str =
    r#"{"apiVersion": "client.authentication.k8s.io/v1", "spec": {"interactive": false}}"#;

fn with_mfa() -> Sandbox {
    let mut sandbox = Sandbox::without_keys();
    let mfa = format!(
        "role_arn = {}\nsource_profile = my mfa\nmfa_serial = arn:aws:iam::1:mfa/me\n",
        role("mfa")
    );
    sandbox.write(
        ".aws/config",
        format!("[profile \"my mfa\"]\n{mfa}{}", keys("bob")),
    );
    sandbox.set("AWS_PROFILE", "my mfa");
    sandbox
}

#[test]
fn a_client_with_piped_stdin_that_shows_our_stderr_gets_a_prompt() {
    let (sandbox, terminal) = (with_mfa(), Terminal::open());
    let piped = sandbox.sh(&format!("echo manifest | {TOKEN} -o token >token"));
    let running = terminal.spawn(piped.env("KUBERNETES_EXEC_INFO", PIPED_STDIN));
    terminal.wait_for("MFA code for");
    terminal.press("123456\n");
    running.finish().exits(0);
    let signer = verifier::verify(sandbox.read("token").trim(), "prod").unwrap();
    assert!(signer.contains("assumed-role/mfa/"));
}

#[test]
fn a_background_job_fails_at_once() {
    let (sandbox, terminal) = (with_mfa(), Terminal::open());
    terminal
        .spawn(sandbox.sh(&format!("set -m; {TOKEN} & wait $!")))
        .finish()
        .exits(66);
}

#[test]
fn the_command_in_the_hint_caches_the_session_that_was_missing() {
    let _transcript = Transcript::start();
    let sandbox = with_mfa();
    let plugin = || {
        let with_role = format!("{TOKEN} --role-arn {} --role-session-name=-me", role("top"));
        sandbox
            .command(&with_role)
            .env("KUBERNETES_EXEC_INFO", PIPED_STDIN)
    };
    let failed = plugin().refused(66);
    let mut lines = failed.stderr.lines();
    let command = lines.find_map(|line| line.strip_prefix("hint: run once in a terminal: "));
    let terminal = Terminal::open();
    let pasted = terminal.spawn(
        sandbox
            .sh(command.unwrap())
            .unset("AWS_PROFILE")
            .unset("AWS_REGION"),
    );
    terminal.wait_for("MFA code for");
    terminal.press("123456\n");
    pasted.finish().exits(0);
    assert_eq!(plugin().ok().identity(), session("top", "-me"));
    assert_eq!(sandbox.aws.calls("AssumeRole").len(), 2);
}

#[test]
fn a_terminal_in_raw_mode_fails_at_once() {
    let (sandbox, terminal) = (with_mfa(), Terminal::open());
    let interactive = PIPED_STDIN.replace("false", "true");
    let under_k9s = sandbox.sh(&format!("stty raw -echo; {TOKEN}"));
    let running = terminal.spawn(under_k9s.env("KUBERNETES_EXEC_INFO", interactive));
    running.finish().exits(66);
    terminal.wait_for("raw mode");
    assert!(!terminal.screen().contains("mfa/me: "));
}

#[test]
fn a_code_is_read_if_the_terminal_goes_into_raw_mode_during_the_prompt() {
    let (sandbox, terminal) = (with_mfa(), Terminal::open());
    let late = "until [ -e asked ]; do sleep 0.05; done; stty raw </dev/tty; echo raw-now";
    let running = terminal.spawn(sandbox.sh(&format!("({late}) & {TOKEN} >token")));
    terminal.wait_for("MFA code for");
    sandbox.write("asked", "");
    terminal.wait_for("raw-now");
    terminal.press("123456\r");
    running.finish().exits(0);
}
