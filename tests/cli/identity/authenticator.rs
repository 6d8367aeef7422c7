//! kubemoor under the name aws-iam-authenticator.

use crate::{
    support::{aws::*, setups::sso_profile, *},
    transcript::*,
};

fn installed(sandbox: Sandbox) -> Sandbox {
    std::os::unix::fs::symlink(
        sandbox::BINARY,
        sandbox.path("../bin/aws-iam-authenticator"),
    )
    .unwrap();
    sandbox
}

fn token(sandbox: &Sandbox, flags: &str) -> Run {
    sandbox.command(&format!("aws-iam-authenticator token -i prod {flags}"))
}

#[test]
fn the_usual_flags_work() {
    let _transcript = Transcript::start();
    let sandbox = installed(Sandbox::new());
    let admin = role("admin");
    assert_eq!(
        token(&sandbox, "-e unused --cache=false").ok().identity(),
        user("alice")
    );
    let with_role = token(
        &sandbox,
        &format!("-r {admin} -e id -s me --region eu-west-1"),
    )
    .ok();
    assert_eq!(with_role.identity(), session("admin", "me"));
    let call = &sandbox.aws.calls("AssumeRole")[0];
    assert_eq!(call.parameters["ExternalId"], "id");
    assert_eq!(call.region.as_deref(), Some("eu-west-1"));
    let by_variable = token(&sandbox, "").env("DEFAULT_ROLE", &admin).ok();
    assert_eq!(by_variable.identity(), session("admin", "EKSGetTokenAuth"));
    let bare = sandbox
        .command("aws-iam-authenticator --cluster-id=prod token --token-only")
        .ok();
    assert_eq!(
        verifier::verify(bare.stdout.trim(), "prod"),
        Ok(user("alice"))
    );
    sandbox
        .command("aws-iam-authenticator version")
        .ok()
        .says("kubemoor");
    sandbox.command("aws-iam-authenticator server").refused(64);
    token(&sandbox, "-r ''").refused(64);
}

#[test]
fn a_log_format_is_accepted_and_the_short_version_is_only_the_number() {
    let sandbox = installed(Sandbox::new());
    for flag in ["-l json", "--log-format=text"] {
        assert_eq!(token(&sandbox, flag).ok().identity(), user("alice"));
    }
    for arguments in ["version -s", "-l json version --short"] {
        let version = sandbox.command(&format!("aws-iam-authenticator {arguments}"));
        assert_eq!(version.ok().stdout.trim(), env!("CARGO_PKG_VERSION"));
    }
}

#[test]
fn the_cluster_comes_from_the_environment_unless_a_flag_names_it() {
    let _transcript = Transcript::start();
    let sandbox = installed(Sandbox::new());
    let variable = "KUBERNETES_AWS_AUTHENTICATOR_CLUSTER_ID";
    let unnamed = || sandbox.command("aws-iam-authenticator token");
    let by_variable = unnamed().env(variable, "prod").ok();
    assert_eq!(by_variable.identity(), user("alice"));
    let by_flag = token(&sandbox, "").env(variable, "other").ok();
    assert_eq!(by_flag.identity(), user("alice"));
    unnamed().env(variable, "").refused(64);
}

#[test]
fn a_forwarded_session_name_is_the_callers_own() {
    let sandbox = installed(Sandbox::without_keys());
    sandbox.write(".aws/config", format!("[default]\n{}", sso_profile("")));
    let forwarding = format!("-r {} --forward-session-name", role("admin"));
    for person in ["sam", "sam", "kim"] {
        sandbox.sso_login("corp", person, 3600, false);
        assert_eq!(
            token(&sandbox, &forwarding).ok().identity(),
            session("admin", person)
        );
    }
    assert_eq!(sandbox.aws.calls("GetCallerIdentity").len(), 2);
    let plain = token(&sandbox, &format!("-r {}", role("admin"))).ok();
    assert_eq!(plain.identity(), session("admin", "EKSGetTokenAuth"));
}

#[test]
fn a_setup_that_go_reads_differently_is_refused() {
    let _transcript = Transcript::start();
    let mut sandbox = installed(Sandbox::without_keys());
    let bob = keys("bob");
    let assumes = format!("role_arn = {}\nsource_profile = base\n", role("a"));
    let from_base = |more: &str| format!("[default]\n{assumes}{more}\n[profile base]\n{bob}");
    for config in [
        format!("[default]\n{bob}{}", sso_profile("")),
        format!("[default]\n{bob}credential_process = true"),
        from_base("") + &sso_profile(""),
        from_base("role_session_name = \"me\""),
        from_base("external_id = SECRET-id # note"),
        "[default]\ncredential_process = ~/helper".to_owned(),
        format!("[DEFAULT]\n{bob}[default]\n"),
        format!("[profile default]\n[default]\n{bob}"),
        "[default]\nlogin_session = x".to_owned(),
        format!("[default]\n{bob}role_arn = {}", role("a")),
    ] {
        sandbox.write(".aws/config", config);
        token(&sandbox, "").refused(65);
    }
    sandbox.write(".aws/config", from_base("role_session_name = me"));
    for (variable, value) in [
        ("AWS_PROFILE", ""),
        ("AWS_ACCESS_KEY", "AKIAX"),
        ("AWS_WEB_IDENTITY_TOKEN_FILE", "jwt"),
        ("AWS_CONFIG_FILE", "~/.aws/config"),
    ] {
        token(&sandbox, "").env(variable, value).refused(65);
    }
    assert!(sandbox.aws.state().calls.is_empty());
    assert_eq!(token(&sandbox, "").ok().identity(), session("a", "me"));
    sandbox.write(".aws/config", "");
    sandbox.write(".boto", format!("[Credentials]\n{bob}"));
    token(&sandbox, "").refused(65);
    sandbox.use_keys("alice");
    assert_eq!(token(&sandbox, "").ok().identity(), user("alice"));
}
