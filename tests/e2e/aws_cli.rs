//! Differential tests: the real AWS CLI and kubemoor, in the same set-up.

use crate::support::{
    aws::*,
    browser::Browser,
    setups::{self, generalise, sso_profile},
    terminal::Terminal,
    *,
};

/// Who signed, and in which region. The AWS CLI puts the endpoint override in the token's host.
fn signer(token: &str) -> (String, String) {
    let presigned = verifier::decode(token).unwrap();
    (
        generalise(&presigned.signer("prod").unwrap()),
        presigned
            .get("X-Amz-Credential")
            .split('/')
            .nth(2)
            .unwrap()
            .to_owned(),
    )
}

fn exchanges(sandbox: &Sandbox) -> Vec<Call> {
    let mut calls = sandbox.aws.state().calls.clone();
    calls.retain(|call| {
        call.operation.starts_with("AssumeRole") || call.operation == "GetRoleCredentials"
    });
    for call in &mut calls {
        call.caller = call.caller.as_deref().map(generalise);
        call.parameters
            .values_mut()
            .for_each(|value| *value = generalise(value));
    }
    calls
}

#[test]
fn in_every_setup_both_sign_as_one_identity_after_the_same_exchanges_or_both_fail() {
    let (setups, mut differences) = (setups::all(), Vec::new());
    for setup in &setups {
        let [theirs, ours] = ["aws", "kubemoor"].map(|program| {
            let sandbox = setup.build().with_tools();
            let outcome = sandbox
                .command(&format!(
                    "{program} eks get-token --cluster-name prod {}",
                    setup.flags
                ))
                .run();
            (
                (outcome.code == 0).then(|| signer(&outcome.token())),
                exchanges(&sandbox),
            )
        });
        if theirs != ours || ours.0.as_ref().map(|(arn, _)| arn) != setup.expected.as_ref().ok() {
            differences.push(format!(
                "{}:\n  aws      {theirs:?}\n  kubemoor {ours:?}",
                setup.name
            ));
        }
    }
    println!("{} set-ups compared", setups.len());
    assert!(
        setups.len() >= 40 && differences.is_empty(),
        "{}",
        differences.join("\n")
    );
}

#[test]
fn both_prompt_for_mfa_and_send_the_same_parameters() {
    let [theirs, ours] = ["aws", "kubemoor"].map(|program| {
        let (sandbox, terminal) = (Sandbox::without_keys().with_tools(), Terminal::open());
        let profile = format!("[default]\nrole_arn = {}\nsource_profile = default\nmfa_serial = arn:aws:iam::1:mfa/me\nduration_seconds = 7200\n", role("mfa"));
        sandbox.write(".aws/config", profile + &keys("bob"));
        let running = terminal.spawn(sandbox.sh(&format!("{program} eks get-token --cluster-name prod --query status.token --output text >token")));
        terminal.wait_for("MFA code for");
        terminal.press("123456\n");
        running.finish().exits(0);
        (signer(sandbox.read("token").trim()), exchanges(&sandbox))
    });
    assert_eq!(
        (&theirs, &*ours.1[0].parameters["TokenCode"]),
        (&ours, "123456")
    );
}

#[test]
fn with_the_same_keys_and_second_the_url_is_the_same() {
    for (region, variable, value) in [
        ("us-east-1", "NONE", ""),
        ("eu-west-1", "AWS_SESSION_TOKEN", "a+b/c=="),
        ("cn-north-1", "NONE", ""),
        ("us-gov-west-1", "AWS_USE_FIPS_ENDPOINT", "true"),
        ("us-east-1-fips", "NONE", ""),
        ("us-west-2", "AWS_USE_DUALSTACK_ENDPOINT", "true"),
    ] {
        let mut sandbox = Sandbox::new().with_tools();
        // Nothing is called with static keys, and the namespace has no way out.
        sandbox.variables.remove("AWS_ENDPOINT_URL");
        sandbox.set(variable, value);
        let arguments = format!("--region {region} eks get-token --cluster-name prod");
        let url = |outcome: Outcome| verifier::decode(&outcome.exits(0).token()).unwrap();
        // Neither takes a signing time, so kubemoor signs in every second that the AWS CLI runs.
        eventually("both sign in one second", || {
            let (mut theirs, mut ours) = (
                sandbox.command(&format!("aws {arguments}")).spawn(),
                Vec::new(),
            );
            while theirs.child.try_wait().unwrap().is_none() {
                ours.push(url(sandbox.kubemoor(&arguments).run()));
            }
            let theirs = url(theirs.finish());
            ours.iter()
                .find(|ours| ours.get("X-Amz-Date") == theirs.get("X-Amz-Date"))
                .inspect(|ours| assert_eq!(**ours, theirs))
                .is_some()
        });
    }
}

#[test]
fn each_tool_signs_with_and_refreshes_the_login_of_the_other() {
    let legacy = format!(
        "sso_account_id = {ACCOUNT}\nsso_role_name = dev\nsso_start_url = {}\nsso_region = us-east-1\n",
        files::SSO_URL
    );
    let with_session = sso_profile("") + "sso_registration_scopes = sso:account:access\n";
    for (login, other) in [
        ("kubemoor login", "aws"),
        ("aws sso login --use-device-code --no-browser", "kubemoor"),
    ] {
        for profile in [&with_session, &legacy] {
            let sandbox = Sandbox::without_keys().with_tools();
            sandbox.write(".aws/config", format!("[profile p]\n{profile}"));
            sandbox.aws.state().approved_by = Some("sam");
            sandbox.command(&format!("{login} --profile p")).ok();
            let sign = || {
                let outcome = sandbox
                    .command(&format!(
                        "{other} eks get-token --cluster-name prod --profile p"
                    ))
                    .ok();
                assert_eq!(signer(&outcome.token()).0, session("dev", "sam"));
            };
            sign();
            if profile == &legacy {
                continue;
            }
            let mut logins = sandbox.files(".aws/sso/cache").into_iter();
            let (name, content) = logins
                .find(|(_, content)| content.contains("accessToken"))
                .unwrap();
            let mut stored: Value = serde_json::from_str(&content).unwrap();
            stored["expiresAt"] = time_in(-60).into();
            sandbox.write(&name, stored.to_string());
            sandbox.command("rm -rf .aws/cli/cache").ok();
            sign();
            assert_eq!(
                sandbox.aws.calls("CreateToken").len(),
                2,
                "{other} refreshes"
            );
        }
    }
}

/// The tools log in by turns. A second registration would mean that one did not accept the other's.
#[test]
fn each_tool_uses_the_section_and_the_client_registration_of_the_other() {
    let mut sandbox = Sandbox::without_keys().with_tools();
    let browser = Browser::install(&mut sandbox);
    let profile =
        format!("[profile p]\nsso_session = corp\nsso_account_id = {ACCOUNT}\nsso_role_name = dev");
    sandbox.write(".aws/config", profile);
    let ours = format!(
        "kubemoor login --start-url {} --sso-region us-east-1",
        files::SSO_URL
    );
    let theirs = "aws sso login".to_owned();
    let log_in = |command: &str, flags: &str, person| {
        sandbox.aws.state().approved_by = Some(person);
        let login = sandbox
            .command(&format!("{command} --sso-session corp {flags}"))
            .spawn();
        if flags.is_empty() {
            browser.approve(person);
        }
        login.finish().exits(0);
        sandbox.aws.calls("RegisterClient").len()
    };
    let aws_token = || sandbox.command("aws eks get-token --cluster-name prod --profile p");
    let device = "--use-device-code --no-browser";

    assert_eq!(log_in(&ours, "", "sam"), 1);
    assert_eq!(signer(&aws_token().ok().token()).0, session("dev", "sam"));
    assert_eq!(log_in(&theirs, "", "kim"), 1);
    assert_eq!(sandbox.identity("--profile p"), session("dev", "kim"));
    assert_eq!(
        [&theirs, &ours].map(|tool| log_in(tool, device, "sam")),
        [2, 2]
    );
    assert_eq!([&theirs, &ours].map(|tool| log_in(tool, "", "sam")), [3, 3]);
    assert_eq!(
        [&ours, &theirs].map(|tool| log_in(tool, device, "sam")),
        [4, 4]
    );

    sandbox.kubemoor("logout --sso-session corp").ok();
    assert_ne!(aws_token().run().code, 0);
}

#[test]
fn without_home_both_read_the_home_of_the_passwd_entry() {
    for program in ["aws", "kubemoor"] {
        let mut sandbox = Sandbox::without_keys().with_tools();
        sandbox.write(".aws/credentials", format!("[default]\n{}", keys("bob")));
        sandbox.write(
            "passwd",
            format!("root:x:0:0::{}:/bin/sh\n", sandbox.home.display()),
        );
        sandbox.variables.remove("HOME");
        // The instance role, from the stand-in, is what a tool that misses the files would take.
        sandbox.set("AWS_EC2_METADATA_DISABLED", "false");
        let script = format!(
            "mount --bind passwd /etc/passwd && {program} eks get-token --cluster-name prod"
        );
        let outcome = sandbox
            .command("unshare --mount --propagation private sh -c")
            .arg(&script)
            .ok();
        assert_eq!(signer(&outcome.token()).0, user("bob"), "{program}");
    }
}

#[test]
fn under_kubectl_with_piped_stdin_both_prompt_for_mfa() {
    for program in ["aws", "kubemoor"] {
        let (sandbox, terminal) = (Sandbox::without_keys().with_tools(), Terminal::open());
        let profile = format!(
            "[default]\nrole_arn = {}\nsource_profile = default\nmfa_serial = arn:aws:iam::1:mfa/me\n",
            role("mfa")
        );
        sandbox.write(".aws/config", profile + &keys("bob"));
        let server = api_server::start("prod", &["127.0.0.1"]);
        let exec = json!({"apiVersion": "client.authentication.k8s.io/v1beta1", "command": program, "args": ["eks", "get-token", "--cluster-name", "prod"]});
        let kubeconfig = json!({
            "current-context": "c",
            "clusters": [{"name": "c", "cluster": {"server": server, "certificate-authority-data": base64(pki::SHARED.pem())}}],
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
            "users": [{"name": "c", "user": {"exec": exec}}],
        });
        sandbox.write(".kube/config", kubeconfig.to_string());
        let running = terminal.spawn(sandbox.sh("echo '{}' | kubectl create --raw /version -f -"));
        terminal.wait_for("MFA code for");
        terminal.press("123456\n");
        running.finish().exits(0);
        assert_eq!(sandbox.aws.calls("AssumeRole").len(), 1, "{program}");
    }
}

#[test]
fn under_the_authenticators_name_we_sign_as_it_does_or_refuse() {
    let (mut agreed, mut refused, mut differences) = (0, 0, Vec::new());
    for setup in setups::keys_and_files() {
        let mut sandbox = setup.build().with_tools();
        if let Some(profile) = shlex::split(&setup.flags).unwrap().last() {
            sandbox.set("AWS_PROFILE", profile);
        }
        let identity = |sandbox: &Sandbox| {
            let outcome = sandbox.command("aws-iam-authenticator token -i prod").run();
            // Old versions of it sign in a form that the verifier refuses, so the keys are compared.
            (outcome.code == 0).then(|| {
                let presigned = verifier::decode(&outcome.token()).unwrap();
                presigned
                    .get("X-Amz-Credential")
                    .split('/')
                    .next()
                    .unwrap()
                    .to_owned()
            })
        };
        let theirs = identity(&sandbox);
        let link = sandbox.path("../bin/aws-iam-authenticator");
        std::os::unix::fs::symlink(sandbox::BINARY, link).unwrap();
        match (theirs, identity(&sandbox)) {
            (Some(theirs), Some(ours)) if theirs == ours => agreed += 1,
            (Some(theirs), Some(ours)) => {
                differences.push(format!("{}: {theirs}, {ours}", setup.name))
            }
            (Some(_), None) => refused += 1,
            (None, _) => {}
        }
    }
    println!("of the set-ups where it signs, we agree in {agreed} and refuse {refused}");
    assert!(
        agreed >= 10 && differences.is_empty(),
        "{agreed} {differences:#?}"
    );
}
