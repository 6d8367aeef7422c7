//! `logout`.

use crate::{
    support::{aws::*, files::SSO_URL, setups::sso_profile, *},
    transcript::*,
};

const LOGINS: &str = ".aws/sso/cache";

/// Logins to `corp` and `other`, with a cached role session for each of four profiles.
fn logged_in() -> Sandbox {
    let sandbox = Sandbox::without_keys();
    let assuming = |source| format!("role_arn = {}\nsource_profile = {source}\n", role("admin"));
    let config = format!(
        "[profile dev]\n{}[profile other]\n{}[profile admin]\n{}[profile keys]\n{}{}",
        sso_profile(""),
        sso_profile("")
            .replace("= corp", "= other")
            .replace(" corp]", " other]"),
        assuming("dev"),
        assuming("keys"),
        keys("bob")
    );
    sandbox.write(".aws/config", config);
    sandbox.sso_login("corp", "sam", 3600, true);
    sandbox.sso_login("other", "kim", 3600, true);
    for profile in ["admin", "other", "keys"] {
        sandbox.identity(&format!("--profile {profile}"));
    }
    assert_eq!(cached_sessions(&sandbox), 4);
    sandbox
}

fn cached_sessions(sandbox: &Sandbox) -> usize {
    let names = sandbox.list(".cache/kubemoor/credentials");
    names.iter().filter(|name| name.ends_with(".json")).count()
}

#[test]
fn one_session_is_revoked_and_only_its_role_sessions_are_forgotten() {
    let _transcript = Transcript::start();
    let sandbox = logged_in();
    sandbox.write(".aws/cli/cache/a.json", r#"{"ProviderType": "sso"}"#);
    sandbox.write(".aws/cli/cache/b.json", r#"{"Credentials": {}}"#);
    sandbox
        .kubemoor("-v logout --sso-session corp")
        .ok()
        .keeps_secrets();
    assert_eq!(sandbox.aws.state().oidc.revoked, ["SECRET-sso-sam"]);
    assert_eq!(cached_sessions(&sandbox), 2);
    assert_eq!(sandbox.list(".aws/cli/cache"), ["b.json"]);
    let token = sandbox.kubemoor("token --cluster-name prod --profile admin");
    token.refused(66);
    let calls = sandbox.aws.state().calls.len();
    sandbox.identity("--profile other");
    sandbox.identity("--profile keys");
    assert_eq!(sandbox.aws.state().calls.len(), calls);

    sandbox
        .kubemoor("logout --sso-session corp")
        .ok()
        .recorded();
    sandbox.kubemoor("logout --sso-session nobody").refused(65);
}

#[test]
fn every_login_ends_and_an_expired_one_is_refreshed_to_revoke_it() {
    let sandbox = logged_in();
    sandbox.sso_login("corp", "sam", -60, true);
    sandbox.sso_login(SSO_URL, "lee", 3600, false);
    sandbox.sso_login("in no config", "max", -60, false);
    let foreign = sandbox.read(&sandbox.sso_login("other", "kim", 3600, true));
    sandbox.write(&format!("{LOGINS}/editor-token.json"), foreign);
    sandbox.kubemoor("logout").ok();
    let mut revoked = sandbox.aws.state().oidc.revoked.clone();
    revoked.sort();
    assert_eq!(
        revoked,
        ["SECRET-sso-kim", "SECRET-sso-lee", "SECRET-sso-sam"]
    );
    assert_eq!(sandbox.list(LOGINS), ["editor-token.json"]);
    assert_eq!(cached_sessions(&sandbox), 1);
}

#[test]
fn role_sessions_are_forgotten_also_if_another_tool_has_removed_their_login() {
    let sandbox = logged_in();
    std::fs::remove_dir_all(sandbox.path(LOGINS)).unwrap();
    sandbox.kubemoor("logout").ok();
    assert_eq!(cached_sessions(&sandbox), 1);
}

#[test]
fn a_login_that_cannot_be_revoked_is_still_removed_and_that_is_an_error() {
    let _transcript = Transcript::start();
    let sandbox = logged_in();
    sandbox
        .aws
        .fail("Logout", 1, json_error(401, "UnauthorizedException"));
    sandbox.kubemoor("logout --sso-session other").ok();
    sandbox.aws.state().echoing = vec!["Logout"];
    sandbox.kubemoor("logout").refused(67);
    assert!(sandbox.list(LOGINS).is_empty());
    assert_eq!(cached_sessions(&sandbox), 1);
}
