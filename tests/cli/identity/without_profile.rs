//! An identity that `--sso-session`, `--sso-account` and `--sso-role` name, with no AWS profile.

use crate::{
    support::{aws::*, files::*, *},
    transcript::*,
};

const FLAGS: &str = "--sso-session corp --sso-account 111122223333 --sso-role dev";

fn logged_in() -> Sandbox {
    let sandbox = Sandbox::new();
    let config = format!(
        "[sso-session corp]\nsso_start_url = {SSO_URL}\nsso_region = us-east-1\n\
         [default]\n{}[profile other]\n{}use_fips_endpoint = true\n",
        keys("bob"),
        keys("carol")
    );
    sandbox.write(".aws/config", config);
    sandbox.sso_login("corp", "sam", 3600, false);
    sandbox
}

#[test]
fn an_entry_signs_as_its_account_and_role_whatever_the_environment_has() {
    let _transcript = Transcript::start();
    let mut sandbox = logged_in();
    sandbox.set("AWS_PROFILE", "other");
    sandbox.set("AWS_WEB_IDENTITY_TOKEN_FILE", "absent");
    sandbox.set("AWS_ROLE_ARN", role("ci"));
    let add = format!("config add --cluster-name prod {FLAGS}");
    sandbox.kubemoor(&add).ok().without_warning();
    let config = sandbox.config();
    let exec = &entry(&config, "user", &arn("prod"))["exec"];
    let arguments = format!("token --cluster-name prod --region us-east-1 {FLAGS}");
    assert_eq!(exec["args"], json!(Vec::from_iter(arguments.split(' '))));
    assert_eq!(exec["env"], json!(null));
    for profile in ["other", "absent", ""] {
        let token = sandbox.kubemoor(&arguments).env("AWS_PROFILE", profile);
        assert_eq!(token.ok().identity(), session("dev", "sam"));
    }

    // Another role is another identity, and does not replace this one.
    let other_role = add.replace("dev", "admin");
    sandbox.kubemoor(&other_role).refused(64);
    assert_eq!(sandbox.config(), config);
}

#[test]
fn without_its_login_it_never_falls_back_to_other_credentials() {
    let _transcript = Transcript::start();
    let sandbox = logged_in();
    std::fs::remove_dir_all(sandbox.path(".aws/sso")).unwrap();
    let token = |flags: &str| sandbox.kubemoor(&format!("token --cluster-name prod {flags}"));
    token(FLAGS).refused(66);
    token(&FLAGS.replace("corp", "gone")).refused(65);
    for incomplete in [
        "--sso-session corp",
        "--sso-role dev",
        "--sso-role dev --profile other",
        &format!("{FLAGS} --profile other"),
    ] {
        token(incomplete).run().exits(64);
    }
}

#[test]
fn undoing_a_migration_leaves_the_entry_and_says_why() {
    let _transcript = Transcript::start();
    let sandbox = logged_in();
    let add = format!("config add --cluster-name prod {FLAGS}");
    sandbox.kubemoor(&add).ok();
    let before = sandbox.read(".kube/config");
    sandbox.kubemoor("config migrate --undo").ok().recorded();
    assert_eq!(sandbox.read(".kube/config"), before);
}
