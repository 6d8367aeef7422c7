//! What the cache keeps apart, and `--cache-process`.

use crate::support::{aws::*, *};

#[test]
fn a_session_from_the_global_endpoint_never_serves_a_region() {
    let mut sandbox = Sandbox::new();
    sandbox.variables.remove("AWS_REGION");
    for (region, exchanges) in [
        ("", 1),
        ("", 1),
        ("--region af-south-1", 2),
        ("--region us-east-1", 2),
    ] {
        sandbox.identity(&format!("--role-arn {} {region}", role("a")));
        assert_eq!(sandbox.aws.calls("AssumeRole").len(), exchanges, "{region}");
    }
}

/// The helper prints the file `output`, and adds a line to `runs`.
fn with_helper(output: &Value) -> Sandbox {
    let sandbox = Sandbox::without_keys();
    sandbox.script("helper", "echo >>runs; cat output");
    sandbox.write("output", output.to_string());
    sandbox.write(".aws/config", "[default]\ncredential_process = helper\n");
    sandbox
}

fn runs(sandbox: &Sandbox) -> usize {
    sandbox.read("runs").lines().count()
}

#[test]
fn a_helper_is_cached_only_on_request_and_only_for_the_same_input() {
    let sandbox = with_helper(&temporary(&user("helped"), 1, 3600));
    let token = |flags: &str| sandbox.kubemoor(&format!("token --cluster-name prod {flags}"));
    token("").ok();
    assert!(sandbox.files(".cache").is_empty());
    for (run, total) in [
        (token("--cache-process"), 2),
        (token("--cache-process"), 2),
        (token("").env("KUBEMOOR_CACHE_PROCESS", 1), 2),
        (token(""), 3),
        (token("--cache-process --refresh"), 4),
        (token("--cache-process --no-cache"), 5),
        (token("--cache-process").env("AWS_VAULT_BACKEND", "file"), 6),
    ] {
        assert_eq!(
            (run.ok().identity(), runs(&sandbox)),
            (user("helped"), total)
        );
    }
    sandbox.write(
        ".aws/config",
        "[default]\ncredential_process = helper other\n",
    );
    token("--cache-process").ok();
    assert_eq!(runs(&sandbox), 7);
    sandbox
        .kubemoor("config add --cluster-name prod --cache-process")
        .ok();
    assert!(sandbox.read(".kube/config").contains("--cache-process"));
}

#[test]
fn long_lived_keys_from_a_helper_never_reach_the_disk() {
    let key = key_of("bob");
    let mut output = json!({"Version": 1, "AccessKeyId": key, "SecretAccessKey": secret_of(&key)});
    for expiration in [Value::Null, time_in(3600).into()] {
        output["Expiration"] = expiration;
        let sandbox = with_helper(&output);
        assert_eq!(sandbox.identity("--cache-process"), user("bob"));
        assert!(sandbox.files(".cache").values().all(String::is_empty));
    }
}
