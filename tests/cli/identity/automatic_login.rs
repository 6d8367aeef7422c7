//! When the exec plugin logs in by itself, on a real terminal.

use crate::support::{aws::*, browser::Browser, setups::sso_profile, terminal::Terminal, *};

const TOKEN: &str = "kubemoor token --cluster-name prod --profile dev";
const INTERACTIVE: &str =
    r#"{"apiVersion": "client.authentication.k8s.io/v1", "spec": {"interactive": true}}"#;
const WAITING: &str = "waiting for the login that another command has started";

fn with_ended_login() -> (Sandbox, Browser, Terminal) {
    let mut sandbox = Sandbox::without_keys();
    let browser = Browser::install(&mut sandbox);
    sandbox.write(".aws/config", format!("[profile dev]\n{}", sso_profile("")));
    sandbox.sso_login("corp", "kim", -60, false);
    sandbox.set("KUBERNETES_EXEC_INFO", INTERACTIVE);
    (sandbox, browser, Terminal::open())
}

/// Starts that many plugins. Each leaves its stdout in `out/N`, and its exit code in `codes/N`.
fn plugins(sandbox: &Sandbox, count: usize) -> Run {
    sandbox.sh(&format!(
        "mkdir out codes; for n in $(seq {count}); do ({TOKEN} >out/$n; echo $? >codes/$n) & done; wait"
    ))
}

fn wait_for_waiters(terminal: &Terminal, count: usize) {
    eventually("the other plugins wait", || {
        terminal.screen().matches(WAITING).count() == count
    });
}

fn exit_codes(sandbox: &Sandbox) -> Vec<String> {
    let codes = sandbox.files("codes").into_values();
    let mut codes: Vec<_> = codes.map(|code| code.trim().to_owned()).collect();
    codes.sort();
    codes
}

fn signer(answer: &str) -> String {
    let answer: Value = serde_json::from_str(answer).unwrap();
    verifier::verify(answer["status"]["token"].as_str().unwrap(), "prod").unwrap()
}

#[test]
fn twenty_plugins_open_one_tab_and_all_go_on() {
    let (sandbox, browser, terminal) = with_ended_login();
    let running = terminal.spawn(plugins(&sandbox, 20));
    wait_for_waiters(&terminal, 19);
    browser.approve("sam");
    running.finish().exits(0);
    let signers: Vec<_> = sandbox
        .files("out")
        .values()
        .map(|out| signer(out))
        .collect();
    assert_eq!(signers, vec![session("dev", "sam"); 20]);
    assert_eq!(browser.tabs().len(), 1);
    assert!(!terminal.screen().contains("SECRET") && !terminal.screen().contains("noise"));
}

#[test]
fn after_a_refusal_the_waiters_and_the_clients_retries_open_no_tab() {
    let (sandbox, browser, terminal) = with_ended_login();
    let running = terminal.spawn(plugins(&sandbox, 3));
    wait_for_waiters(&terminal, 2);
    browser.refuse();
    running.finish().exits(0);
    assert_eq!(exit_codes(&sandbox), ["66", "66", "67"]);
    Terminal::open()
        .spawn(sandbox.command(TOKEN))
        .finish()
        .exits(66);
    assert_eq!(browser.tabs().len(), 1);

    let records = sandbox.files(".local/state");
    assert!(records.values().all(|record| !record.contains("state=")));
    let login = sandbox.kubemoor("login --sso-session corp").spawn();
    browser.approve("sam");
    login.finish().exits(0);
    sandbox.command(TOKEN).ok();
}

#[test]
fn the_waiters_fail_together_if_the_plugin_that_logs_in_is_killed() {
    let (sandbox, browser, terminal) = with_ended_login();
    let other_terminal = Terminal::open();
    let first = other_terminal.spawn(sandbox.command(TOKEN));
    browser.next_tab();
    let waiters = terminal.spawn(plugins(&sandbox, 2));
    wait_for_waiters(&terminal, 2);
    first.signal(rustix::process::Signal::KILL);
    first.finish();
    waiters.finish().exits(0);
    assert_eq!(exit_codes(&sandbox), ["66", "66"]);
    assert_eq!(browser.tabs().len(), 1);
}

#[test]
fn a_background_job_replaces_a_login_that_aws_has_revoked() {
    let (sandbox, browser, terminal) = with_ended_login();
    let name = sandbox.sso_login("corp", "kim", 3600, false);
    sandbox.write(&name, sandbox.read(&name).replace("SECRET-sso", "revoked"));
    let running = terminal.spawn(sandbox.sh(&format!("set -m; {TOKEN} >out & wait $!")));
    browser.approve("sam");
    running.finish().exits(0);
    assert_eq!(signer(&sandbox.read("out")), session("dev", "sam"));
}

#[test]
fn no_login_starts_where_nobody_would_see_it() {
    let (sandbox, browser, _) = with_ended_login();
    sandbox.command(TOKEN).fails(66, "kubemoor login");
    let not_interactive = INTERACTIVE.replace("true", "false");
    for script in [
        format!("KUBERNETES_EXEC_INFO='{not_interactive}' {TOKEN}"),
        format!("unset KUBERNETES_EXEC_INFO; {TOKEN}"),
        // kubectl's completion scripts drop stderr, and Terraform reads a provider's from a pipe.
        format!("{TOKEN} 2>/dev/null"),
        format!("said=$({TOKEN} 2>&1)"),
        format!("stty raw; {TOKEN}"),
    ] {
        Terminal::open()
            .spawn(sandbox.sh(&script))
            .finish()
            .exits(66);
    }
    assert!(browser.tabs().is_empty() && sandbox.aws.state().calls.is_empty());
}
