use crate::{
    support::{aws::*, verifier, *},
    transcript::{Refused, Transcript},
};

fn info(version: &str) -> Value {
    json!({"kind": "ExecCredential", "apiVersion": format!("client.authentication.k8s.io/{version}"), "spec": {"interactive": false}})
}

#[test]
fn static_keys_give_a_token_for_one_cluster_without_any_call() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.kubemoor("token --cluster-name prod").ok();
    assert_eq!(outcome.identity(), user("alice"));
    assert!(verifier::verify(&outcome.token(), "staging").is_err());
    assert_eq!(
        (
            outcome.stderr.as_str(),
            sandbox.aws.state().calls.len(),
            sandbox.list(".").len()
        ),
        ("", 0, 0)
    );
    let bare = sandbox
        .kubemoor("token --cluster-name prod --output token")
        .ok();
    assert_eq!(
        verifier::verify(bare.stdout.trim_end(), "prod"),
        Ok(user("alice"))
    );
}

#[test]
fn static_keys_with_no_region_do_not_ask_instance_metadata_for_one() {
    let sandbox = Sandbox::new();
    let without_region = |arguments| {
        sandbox
            .kubemoor(arguments)
            .unset("AWS_REGION")
            .unset("AWS_EC2_METADATA_DISABLED")
            .env("AWS_METADATA_SERVICE_TIMEOUT", 30)
    };
    assert_eq!(
        without_region("token --cluster-name prod").ok().identity(),
        user("alice")
    );
    assert!(sandbox.aws.state().calls.is_empty());
    // Describing a cluster needs a region, and the network anyway.
    without_region("config add --cluster-name prod").ok();
    assert_eq!(sandbox.aws.calls("DescribeCluster").len(), 1);
}

#[test]
fn it_answers_in_the_version_asked_for() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let token = || sandbox.kubemoor("token --cluster-name prod");
    assert_eq!(
        token().ok().json()["apiVersion"],
        info("v1beta1")["apiVersion"]
    );
    for version in ["v1", "v1beta1", "v1alpha1"] {
        let answer = token()
            .env("KUBERNETES_EXEC_INFO", info(version))
            .ok()
            .json();
        assert_eq!(
            (&answer["apiVersion"], &answer["kind"]),
            (&info(version)["apiVersion"], &json!("ExecCredential"))
        );
    }
    token().env("KUBERNETES_EXEC_INFO", info("v9")).refused(64);
    token().env("KUBERNETES_EXEC_INFO", "{").refused(64);
}

#[test]
fn the_expiry_is_fourteen_minutes_or_less_if_the_credentials_end_sooner() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let expiry = |run: Run| {
        run.ok().json()["status"]["expirationTimestamp"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let earliest = time_in(840);
    let claimed = expiry(sandbox.kubemoor("token --cluster-name prod"));
    assert!((earliest..=time_in(840)).contains(&claimed), "{claimed}");

    sandbox.aws.state().session_seconds = Some(300);
    let assumed = || {
        sandbox.kubemoor(&format!(
            "token --cluster-name prod --role-arn {}",
            role("short")
        ))
    };
    let from_variables = sandbox
        .kubemoor("token --cluster-name prod")
        .env("AWS_CREDENTIAL_EXPIRATION", time_in(300));
    for run in [from_variables, assumed(), assumed()] {
        assert!(expiry(run) <= time_in(240));
    }
    sandbox
        .kubemoor("token --cluster-name prod")
        .env("AWS_CREDENTIAL_EXPIRATION", time_in(30))
        .refused(66);
}

#[test]
fn the_host_follows_region_fips_and_dual_stack_but_no_endpoint_override() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    for (region, switch, host) in [
        ("eu-west-1", "NONE", "sts.eu-west-1.amazonaws.com"),
        ("cn-north-1", "NONE", "sts.cn-north-1.amazonaws.com.cn"),
        (
            "us-gov-west-1",
            "AWS_USE_FIPS_ENDPOINT",
            "sts.us-gov-west-1.amazonaws.com",
        ),
        (
            "us-east-2",
            "AWS_USE_FIPS_ENDPOINT",
            "sts-fips.us-east-2.amazonaws.com",
        ),
        ("fips-us-east-2", "NONE", "sts-fips.us-east-2.amazonaws.com"),
        (
            "us-east-2",
            "AWS_USE_DUALSTACK_ENDPOINT",
            "sts.us-east-2.api.aws",
        ),
        ("", "NONE", "sts.amazonaws.com"),
    ] {
        let outcome = sandbox
            .kubemoor("token --cluster-name prod")
            .env("AWS_REGION", region)
            .env(switch, "true")
            .ok();
        assert_eq!(
            verifier::decode(&outcome.token()).unwrap().origin,
            format!("https://{host}")
        );
        assert_eq!(outcome.identity(), user("alice"));
    }
    let emulated = sandbox
        .kubemoor("token --cluster-name prod --token-endpoint http://localhost:4566")
        .ok();
    assert_eq!(
        verifier::decode(&emulated.token()).unwrap().origin,
        "http://localhost:4566"
    );
    sandbox
        .kubemoor("token --cluster-name prod --region evil.test/")
        .refused(64);
}

#[test]
fn an_arn_gives_the_name_and_the_region() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let outcome = sandbox
        .kubemoor(&format!("token --cluster-name {}", arn("prod")))
        .env("AWS_REGION", "eu-west-1")
        .ok();
    assert_eq!(outcome.identity(), user("alice"));
    assert!(
        verifier::decode(&outcome.token())
            .unwrap()
            .origin
            .contains("us-east-1")
    );
    sandbox
        .kubemoor(&format!(
            "token --cluster-name {} --region eu-west-1",
            arn("prod")
        ))
        .refused(64);
    sandbox
        .kubemoor("token --cluster-name arn:aws:eks")
        .refused(64);
}

#[test]
fn a_role_is_assumed_with_every_parameter_given() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.identity(&format!("--role-arn {}", role("admin"))),
        session("admin", "EKSGetTokenAuth")
    );
    let flags = format!(
        "--role-arn {} --role-session-name me --external-id=-x --duration-seconds 900",
        role("admin")
    );
    assert_eq!(sandbox.identity(&flags), session("admin", "me"));
    let call = sandbox.aws.calls("AssumeRole").pop().unwrap();
    assert_eq!(
        (
            call.caller,
            &*call.parameters["ExternalId"],
            &*call.parameters["DurationSeconds"]
        ),
        (Some(user("alice")), "-x", "900")
    );
    sandbox
        .kubemoor(&format!(
            "token --cluster-name prod --role-arn {}",
            role("forbidden")
        ))
        .refused(67);
    sandbox
        .kubemoor("token --cluster-name prod --external-id x")
        .refused(64);
}

#[test]
fn help_has_examples_and_completions_name_the_commands() {
    let sandbox = Sandbox::new();
    for command in [
        "",
        "token",
        "config add",
        "config import",
        "path",
        "run",
        "external",
        "explain",
        "doctor",
        "eks",
    ] {
        sandbox
            .kubemoor(&format!("{command} --help"))
            .ok()
            .says("Example");
    }
    for shell in ["bash", "zsh", "fish"] {
        sandbox
            .kubemoor(&format!("completions {shell}"))
            .ok()
            .says("kubemoor complete");
    }
    assert_eq!(
        sandbox
            .kubemoor("complete -- 'kubemoor eks up'")
            .ok()
            .stdout,
        "update-kubeconfig\n"
    );
}
