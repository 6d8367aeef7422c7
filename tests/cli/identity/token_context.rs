//! `token --context`.

use crate::{
    support::{aws::*, *},
    transcript::*,
};

#[test]
fn a_context_gives_the_cluster_and_the_identity_that_kubectl_would_use() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::without_keys();
    sandbox.write(
        ".aws/credentials",
        format!("[default]\n{}[ops]\n{}", keys("alice"), keys("bob")),
    );
    let add = format!(
        "config add --cluster-name prod --alias admin --role-arn {} --kubeconfig other",
        role("admin")
    );
    sandbox.kubemoor(&add).env("AWS_PROFILE", "ops").ok();
    let token = |flags: &str| sandbox.kubemoor(&format!("token --kubeconfig other {flags}"));
    let signer = token("--context admin --refresh").ok().identity();
    assert_eq!(signer, session("admin", "EKSGetTokenAuth"));
    let callers: Vec<_> = sandbox
        .aws
        .calls("AssumeRole")
        .into_iter()
        .map(|call| call.caller)
        .collect();
    assert_eq!(callers, [Some(user("bob")), Some(user("bob"))]);
    for flags in ["--profile ops", "--cluster-name prod", "--external-id x"] {
        token(&format!("--context admin {flags}")).refused(64);
    }
    token("--cluster-name prod").refused(64);
    token("--context admn").refused(72);
}

#[test]
fn a_context_that_is_not_for_eks_gives_no_token() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "kubemoor", "args": ["token", "--context", "loop"]});
    let kubeconfig = json!({
        "clusters": [{"name": "c", "cluster": {"server": "https://c.test"}}],
        "contexts": [
            {"name": "static", "context": {"cluster": "c", "user": "static"}},
            {"name": "loop", "context": {"cluster": "c", "user": "loop"}},
        ],
        "users": [{"name": "static", "user": {"token": "SECRET-token"}}, {"name": "loop", "user": {"exec": exec}}],
    });
    sandbox.write(".kube/config", kubeconfig.to_string());
    sandbox.kubemoor("token --context static").refused(64);
    sandbox.kubemoor("token --context loop").refused(64);
}
