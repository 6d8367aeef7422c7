//! kubectl, helm, the Python client and moto.

use crate::{
    clusters::*,
    support::{aws::*, *},
    wording::*,
};

#[test]
fn kubectl_and_helm_are_the_expected_arn_and_another_clusters_token_is_refused() {
    let sandbox = machine();
    sandbox.kubemoor("config add --cluster-name prod").ok();
    assert_eq!(kubectl_user(&sandbox), user("alice"));
    sandbox
        .kubemoor("doctor")
        .ok()
        .without_warning()
        .says("v1.34")
        .says(&authenticated_as(&user("alice")));

    sandbox
        .kubemoor(&format!(
            "config add --cluster-name prod --alias helm --role-arn {}",
            role("helm")
        ))
        .ok();
    write_chart(&sandbox, "chart");
    sandbox.command("helm install by-helm ./chart").ok();
    assert!(PROD.has("configmap by-helm-chart"));
    assert!(
        PROD.tokens()
            .iter()
            .any(|token| verifier::verify(token, "prod") == Ok(session("helm", "EKSGetTokenAuth")))
    );

    sandbox.write(
        ".kube/config",
        sandbox
            .read(".kube/config")
            .replace("- prod\n", "- staging\n"),
    );
    sandbox
        .command("kubectl auth whoami")
        .run()
        .exits(1)
        .says("Unauthorized");
    sandbox
        .kubemoor("doctor")
        .run()
        .says("401 Unauthorized: the token is for another cluster");
}

#[test]
fn doctor_reads_a_real_401_and_a_client_certificate() {
    let mut sandbox = machine();
    sandbox.use_keys("stranger");
    sandbox
        .kubemoor("doctor --cluster-name prod")
        .run()
        .exits(67)
        .says("aws eks create-access-entry");
    sandbox.write(
        ".kube/config",
        PROD.kubeconfig(PROD.certificate_user()).to_string(),
    );
    sandbox
        .kubemoor("doctor")
        .ok()
        .says(&authenticated_as("admin"))
        .without_warning();
    sandbox
        .command("kubectl config set users.prod.act-as bob")
        .ok();
    sandbox
        .kubemoor("doctor")
        .ok()
        .says(&authenticated_as(&kubectl_user(&sandbox)))
        .says("`bob`");
}

#[test]
fn a_snapshots_token_and_certificate_reach_their_own_server() {
    let sandbox = machine();
    for (user, name) in [
        (PROD.certificate_user(), "admin"),
        (json!({"token": "SECRET-static-prod"}), "static"),
    ] {
        sandbox.write(".kube/config", PROD.kubeconfig(user).to_string());
        sandbox
            .kubemoor("run --context prod --wait -- kubectl auth whoami")
            .ok()
            .says(&format!("Username {name}"));
    }
}

#[test]
fn an_entry_of_the_real_aws_cli_works_once_migrated_and_is_taken_over_by_add() {
    let sandbox = machine();
    sandbox
        .command(&format!(
            "aws eks update-kubeconfig --name prod --user-alias me --role-arn {}",
            role("cli")
        ))
        .ok();
    let theirs = sandbox.config();
    sandbox.kubemoor("config migrate").ok();
    assert_eq!(kubectl_user(&sandbox), session("cli", "EKSGetTokenAuth"));
    sandbox
        .kubemoor(&format!(
            "config add --cluster-name prod --alias me --role-arn {}",
            role("cli")
        ))
        .ok()
        .without_warning();
    assert_eq!(kubectl_user(&sandbox), session("cli", "EKSGetTokenAuth"));

    sandbox
        .kubemoor(&format!(
            "eks update-kubeconfig --name prod --user-alias me --role-arn {} --kubeconfig ours",
            role("cli")
        ))
        .ok();
    let ours = files::parse(&sandbox.read("ours"));
    for pointer in [
        "/clusters",
        "/contexts",
        "/current-context",
        "/users/0/name",
        "/users/0/user/exec/args",
        "/users/0/user/exec/apiVersion",
    ] {
        assert_eq!(ours.pointer(pointer), theirs.pointer(pointer));
    }
}

#[test]
fn the_python_client_authenticates_through_the_plugin() {
    let sandbox = machine();
    sandbox.kubemoor("config add --cluster-name prod").ok();
    let program = "from kubernetes import client, config; config.load_kube_config(); \
                   print(client.AuthenticationV1Api().create_self_subject_review({}).status.user_info.username)";
    assert_eq!(
        sandbox.command("python -c").arg(program).ok().stdout.trim(),
        user("alice")
    );
}

#[test]
fn add_and_token_work_against_motos_eks_and_sts() {
    let mut sandbox = Sandbox::new().with_tools();
    let mut moto = sandbox
        .sh("exec moto_server -H 127.0.0.1 -p 5055 >/dev/null 2>&1")
        .spawn();
    eventually("moto listens", || {
        std::net::TcpStream::connect("127.0.0.1:5055").is_ok()
    });
    sandbox.set("AWS_ENDPOINT_URL", "http://127.0.0.1:5055");
    let admin = "arn:aws:iam::123456789012:role/admin";
    sandbox
        .command(&format!(
            "aws eks create-cluster --name m --role-arn {admin} --resources-vpc-config subnetIds=a"
        ))
        .ok();
    sandbox
        .kubemoor("config add --cluster-name nope")
        .fails(68, "clusters in that region: `m`");
    // moto's certificate authority is random letters, which only the flag for emulators lets pass.
    let add = format!("config add --cluster-name m --role-arn {admin}");
    sandbox.kubemoor(&add).fails(69, "--token-endpoint");
    sandbox
        .kubemoor(&format!("{add} --token-endpoint http://127.0.0.1:5055"))
        .ok();
    sandbox
        .command("kubectl config view --minify")
        .ok()
        .says(".eks.amazonaws.com");
    assert_eq!(
        sandbox.config()["current-context"],
        "arn:aws:eks:us-east-1:123456789012:cluster/m"
    );
    let token = sandbox
        .kubemoor(&format!("token --cluster-name m --role-arn {admin}"))
        .ok()
        .token();
    assert!(
        verifier::decode(&token)
            .unwrap()
            .get("X-Amz-Credential")
            .starts_with("ASIA")
    );
    moto.child.kill().and_then(|()| moto.child.wait()).unwrap();
}
