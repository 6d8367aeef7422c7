//! `status`, and that one ended login is reported once.

use crate::support::{
    aws::*, browser::Browser, files::*, setups::sso_profile, terminal::Terminal, *,
};

/// Three contexts share the login `corp`: through a profile, through a role, and with no profile.
/// A fourth, `keys`, needs no login.
fn with_contexts() -> Sandbox {
    let sandbox = Sandbox::without_keys();
    let config = format!(
        "[profile admin]\nrole_arn = {}\nsource_profile = dev\n[profile keys]\n{}[profile dev]\n{}",
        role("admin"),
        keys("bob"),
        sso_profile("")
    );
    sandbox.write(".aws/config", config);
    sandbox.sso_login("corp", "sam", 3600, true);
    let no_profile = format!("--sso-session corp --sso-account {ACCOUNT} --sso-role ops");
    for (name, flags) in [
        ("keys", "--profile keys"),
        ("dev", "--profile dev"),
        ("admin", "--profile admin"),
        ("ops", &no_profile),
    ] {
        let add =
            format!("config add --cluster-name prod --alias {name} --user-alias {name} {flags}");
        sandbox.kubemoor(&add).ok();
    }
    sandbox
}

fn status(sandbox: &Sandbox) -> Value {
    sandbox
        .kubemoor("status -o json")
        .ok()
        .keeps_secrets()
        .json()
}

#[test]
fn it_follows_an_entry_without_a_profile_through_a_logout_and_a_login() {
    let sandbox = with_contexts();
    let report = status(&sandbox);
    assert_eq!(report["context"]["name"], "ops");
    assert_eq!(report["identity"]["arn"], session("ops", "sam"));
    assert!(
        report["identity"]["source"]
            .as_str()
            .unwrap()
            .contains("sso-session `corp`")
    );
    let [login] = &report["logins"].as_array().unwrap()[..] else {
        panic!("{report}")
    };
    assert_eq!(
        json!([login["name"], login["state"], login["renews"]]),
        json!(["corp", "active", true])
    );
    assert!(login["expires_at"].as_str().unwrap() > time_in(1800).as_str());

    sandbox.kubemoor("logout --sso-session corp").ok();
    let cached = sandbox.list(".cache/kubemoor/credentials");
    assert_eq!(
        cached.iter().filter(|name| name.ends_with(".json")).count(),
        0
    );
    let text = sandbox.kubemoor("status").ok().stdout;
    assert_eq!(text.matches("kubemoor login").count(), 1, "{text}");
    let report = status(&sandbox);
    assert_eq!(
        json!([report["identity"]["arn"], report["logins"][0]["state"]]),
        json!([null, "ended"])
    );

    sandbox.aws.state().approved_by = Some("kim");
    sandbox
        .sh(report["logins"][0]["command"].as_str().unwrap())
        .ok();
    assert_eq!(status(&sandbox)["identity"]["arn"], session("ops", "kim"));
}

#[test]
fn a_login_that_aws_refuses_has_ended_and_one_that_cannot_be_refreshed_is_unknown() {
    let mut sandbox = with_contexts();
    let state = |sandbox: &Sandbox| status(sandbox)["logins"][0]["state"].clone();
    let name = sandbox.sso_login("corp", "sam", 3600, true);
    sandbox.write(&name, sandbox.read(&name).replace("SECRET-sso", "revoked"));
    assert_eq!(state(&sandbox), "ended");

    sandbox.kubemoor("config use keys").ok();
    sandbox.sso_login("corp", "sam", -60, true);
    sandbox.set("AWS_MAX_ATTEMPTS", 1);
    sandbox
        .aws
        .fail("CreateToken", 1, json_error(400, "InvalidGrantException"));
    sandbox
        .aws
        .fail("CreateToken", 1, json_error(500, "InternalServerException"));
    assert_eq!(
        [(); 3].map(|()| state(&sandbox)),
        ["ended", "unknown", "active"]
    );
}

#[test]
fn it_needs_no_kubeconfig_and_lists_every_kind_of_login() {
    let sandbox = Sandbox::without_keys();
    let nothing = json!({"version": 1, "context": null, "identity": null, "logins": []});
    assert_eq!(status(&sandbox), nothing);
    let older = format!("sso_start_url = {SSO_URL}\nsso_region = us-east-1\n");
    let config = format!(
        "[profile a]\nlogin_session = {}\n[profile b]\n{older}[profile c]\n{older}[sso-session d]\n{older}",
        user("sam")
    );
    sandbox.write(".aws/config", config);
    sandbox.console_login(&user("sam"), 600);
    sandbox.sso_login(SSO_URL, "sam", 600, false);
    let lab = single(
        "lab",
        cluster("https://lab.test"),
        json!({"token": "SECRET-lab"}),
    );
    sandbox.write(".kube/config", yaml(&lab));
    sandbox.kubemoor("config use lab").ok();
    let report = status(&sandbox);
    assert_eq!(
        json!([report["context"]["name"], report["identity"]]),
        json!(["lab", null])
    );
    let logins = report["logins"].as_array().unwrap().iter();
    let logins: Value = logins
        .map(|login| json!([login["kind"], login["state"]]))
        .collect();
    assert_eq!(
        logins,
        json!([
            ["console", "active"],
            ["start-url", "active"],
            ["sso-session", "ended"]
        ])
    );
    assert!(sandbox.aws.state().calls.is_empty());
}

#[test]
fn a_locked_context_shows_the_identity_that_it_has_now() {
    let sandbox = with_contexts();
    sandbox
        .kubemoor("config protect ops --viewer-profile keys")
        .ok();
    let report = status(&sandbox);
    assert_eq!(
        json!([report["context"]["locked"], report["identity"]["arn"]]),
        json!([true, user("bob")])
    );
}

/// The login `corp` has ended. Its profiles each reach AWS in their own way, so their errors name
/// different commands.
fn with_ended_login() -> Sandbox {
    let sandbox = with_contexts();
    sandbox.sso_login("corp", "sam", -60, false);
    let own_way = "[profile dev]\nuse_fips_endpoint = false\n";
    let config = sandbox.read(".aws/config");
    sandbox.write(".aws/config", config.replace("[profile dev]\n", own_way));
    sandbox
}

#[test]
fn exec_runs_the_command_for_every_context_and_reports_an_ended_login_once() {
    let sandbox = with_ended_login();
    let exec = sandbox.kubemoor("exec '*' -- echo ran").ok();
    assert_eq!(exec.stdout.lines().count(), 4);

    let sign = "echo own >&2; kubemoor token --context $KUBEMOOR_CONTEXT >/dev/null || exit 3";
    let exec = sandbox.kubemoor("exec '*' -- sh -c").arg(sign).run();
    let exec = exec.exits(3).says("failed for 3 of 4 contexts");
    assert_eq!(exec.stderr.matches(": own\n").count(), 4, "{exec}");
    for once in ["has expired", "kubemoor login", "`dev`, `admin`, `ops`"] {
        assert_eq!(exec.stderr.matches(once).count(), 1, "{exec}");
    }
    sandbox.aws.state().approved_by = Some("kim");
    sandbox.sh(exec.stderr.split("run: ").nth(1).unwrap()).ok();
    let exec = sandbox.kubemoor("exec '*' -- sh -c").arg(sign).ok();
    exec.never_says("warning");
}

#[test]
fn exec_runs_the_command_also_if_the_login_is_refused() {
    let mut sandbox = with_ended_login();
    let (browser, terminal) = (Browser::install(&mut sandbox), Terminal::open());
    let running = terminal.spawn(sandbox.kubemoor("exec '*' -- echo ran"));
    browser.refuse();
    running.finish().exits(0);
    terminal.wait_for("the login was denied");
    terminal.wait_for("ops: ran");
    assert_eq!(browser.tabs().len(), 1);
}

#[test]
fn doctor_gives_one_command_for_all_contexts_of_an_ended_login() {
    let sandbox = with_ended_login();
    sandbox.kubemoor("config remove keys").ok();
    let doctor = sandbox.kubemoor("doctor --all").run().exits(66);
    let doctor = doctor.says("Contexts `dev`, `admin`, `ops`:");
    assert_eq!(
        doctor.stdout.matches("kubemoor login").count(),
        1,
        "{doctor}"
    );
}

#[test]
fn on_a_terminal_exec_and_an_entry_without_a_profile_log_in_once() {
    let mut sandbox = with_contexts();
    let browser = Browser::install(&mut sandbox);
    let config = sandbox.config();
    let exec = &entry(&config, "user", "ops")["exec"];
    assert_eq!(exec["interactiveMode"], "IfAvailable");
    let words = exec["args"].as_array().unwrap().iter();
    let plugin = words.fold(sandbox.command("kubemoor"), |run, word| {
        run.arg(word.as_str().unwrap())
    });
    let interactive = json!({"apiVersion": exec["apiVersion"], "spec": {"interactive": true}});
    for command in [
        plugin.env("KUBERNETES_EXEC_INFO", interactive),
        sandbox.kubemoor("exec '*' -- true"),
    ] {
        sandbox.kubemoor("logout").ok();
        let terminal = Terminal::open();
        let running = terminal.spawn(command);
        browser.approve("kim");
        running.finish().exits(0);
        assert_eq!(status(&sandbox)["identity"]["arn"], session("ops", "kim"));
    }
    assert_eq!(browser.tabs().len(), 2);
}

#[test]
fn neither_status_nor_our_completion_starts_a_login() {
    let mut sandbox = with_contexts();
    let browser = Browser::install(&mut sandbox);
    sandbox.kubemoor("logout").ok();
    for line in ["status", "complete -- 'kubemoor config namespace '"] {
        let terminal = Terminal::open();
        terminal.spawn(sandbox.kubemoor(line)).finish().exits(0);
    }
    assert!(browser.tabs().is_empty() && sandbox.aws.calls("RegisterClient").is_empty());
}

#[test]
fn a_profile_that_decides_how_aws_is_reached_is_named_in_the_command() {
    let sandbox = Sandbox::without_keys();
    let endpoint = format!("endpoint_url = {}", sandbox.aws.url);
    sandbox.write(
        ".aws/config",
        format!("[profile dev]\n{}", sso_profile(&endpoint)),
    );
    let token = sandbox.kubemoor("token --cluster-name prod --profile dev");
    token.fails(66, "run: kubemoor login --profile dev");
}
