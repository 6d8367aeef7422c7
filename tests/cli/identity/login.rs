//! `login`, against the stand-in for IAM Identity Center.

use crate::{
    support::{aws::*, setups::sso_profile, *},
    transcript::*,
};

const LOGINS: &str = ".aws/sso/cache";

fn with_sso() -> Sandbox {
    let sandbox = Sandbox::without_keys();
    let chained = format!(
        "[profile admin]\nrole_arn = {}\nsource_profile = dev\n",
        role("admin")
    );
    let scopes = "sso_registration_scopes = sso:account:access, other\n";
    sandbox.write(
        ".aws/config",
        format!("{chained}[profile dev]\n{}{scopes}", sso_profile("")),
    );
    sandbox
}

#[test]
fn a_login_waits_for_approval_and_then_signs_and_refreshes() {
    let _transcript = Transcript::start();
    let sandbox = with_sso();
    sandbox
        .kubemoor("token --cluster-name prod --profile admin")
        .refused(66);
    assert!(sandbox.aws.state().calls.is_empty());

    let login = sandbox.kubemoor("-v login --profile admin").spawn();
    eventually("it asks whether the login is approved", || {
        !sandbox.aws.calls("CreateToken").is_empty()
    });
    assert!(sandbox.files(LOGINS).is_empty());
    sandbox.aws.state().approved_by = Some("sam");
    let outcome = login.finish().exits(0).keeps_secrets();
    outcome
        .says("https://device.sso.test/?user_code=WXYZ-1234")
        .says(" WXYZ-1234")
        .says("logged in to");
    assert_eq!(sandbox.identity("--profile dev"), session("dev", "sam"));

    let files = sandbox.files(LOGINS);
    assert_eq!((files.len(), sandbox.mode(LOGINS)), (2, 0o700));
    assert!(files.keys().all(|name| sandbox.mode(name) == 0o600));
    let is_login = |(_, content): &(_, &String)| content.contains("accessToken");
    let (name, content) = files.iter().find(is_login).unwrap();
    let mut stored: Value = serde_json::from_str(content).unwrap();
    assert_eq!(
        stored["clientId"],
        r#"client ["sso:account:access","other"]"#
    );
    stored["expiresAt"] = time_in(-60).into();
    stored["laterField"] = "kept".into();
    sandbox.write(name, stored.to_string());
    assert_eq!(sandbox.identity("--profile dev"), session("dev", "sam"));
    let refreshed: Value = serde_json::from_str(&sandbox.read(name)).unwrap();
    assert_eq!(
        [&refreshed["refreshToken"], &refreshed["laterField"]],
        ["used", "kept"]
    );
    assert_eq!(refreshed["startUrl"], files::SSO_URL);
}

#[test]
fn a_login_that_fails_leaves_the_previous_one() {
    let _transcript = Transcript::start();
    let sandbox = with_sso();
    sandbox.sso_login("corp", "kim", 3600, true);
    let before = sandbox.files(".aws");
    for (operation, reply, code) in [
        ("CreateToken", json_error(400, "AccessDeniedException"), 67),
        ("CreateToken", json_error(400, "ExpiredTokenException"), 66),
        ("CreateToken", http::Response::json(200, json!({})), 71),
        (
            "StartDeviceAuthorization",
            json_error(400, "InvalidRequestException"),
            65,
        ),
    ] {
        sandbox.aws.fail(operation, 1, reply);
        sandbox.kubemoor("login --profile dev").refused(code);
        assert_eq!(sandbox.files(".aws"), before);
    }
}

#[test]
fn a_profile_without_sso_has_nothing_to_log_in_to() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.write(".aws/config", "[profile console]\nlogin_session = x\n");
    sandbox.kubemoor("login").refused(65);
    sandbox.kubemoor("login --profile console").refused(65);
    sandbox.kubemoor("login --profile nope").refused(65);
}

#[test]
fn a_login_is_found_by_its_session_a_context_or_the_current_context() {
    let _transcript = Transcript::start();
    let sandbox = with_sso();
    sandbox.aws.state().approved_by = Some("sam");
    sandbox.kubemoor("login").refused(65);
    sandbox.kubemoor("login --sso-session nobody").refused(65);
    sandbox.kubemoor("login --sso-session corp").ok();
    sandbox
        .kubemoor("config add --cluster-name prod --alias prod --profile admin")
        .ok();
    for login in ["login --context prod", "login"] {
        std::fs::remove_dir_all(sandbox.path(LOGINS)).unwrap();
        sandbox.kubemoor(login).ok();
        assert_eq!(sandbox.identity("--profile dev"), session("dev", "sam"));
    }
    sandbox.kubemoor("login --context nowhere").refused(72);
}

#[test]
fn a_session_without_scopes_gets_the_default_and_a_profile_without_a_session_none() {
    let legacy = format!(
        "sso_start_url = {}\nsso_region = us-east-1\nsso_account_id = 111122223333\nsso_role_name = dev\n",
        files::SSO_URL
    );
    let default = r#"client ["sso:account:access"]"#;
    for (profile, client) in [
        (sso_profile(""), default),
        (sso_profile("") + "sso_registration_scopes = ,\n", default),
        (legacy, "client null"),
    ] {
        let sandbox = Sandbox::without_keys();
        sandbox.write(".aws/config", format!("[default]\n{profile}"));
        sandbox.aws.state().approved_by = Some("sam");
        sandbox.kubemoor("login").ok();
        let (_, stored) = sandbox.files(LOGINS).pop_first().unwrap();
        let stored: Value = serde_json::from_str(&stored).unwrap();
        assert_eq!(stored["clientId"], client);
    }
}
