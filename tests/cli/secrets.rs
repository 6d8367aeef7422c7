//! Marked secrets in every input, and every command under `-v`: none may come out.

use crate::{
    explain::sample,
    support::{aws::*, setups::sso_profile, *},
};

#[test]
fn no_planted_secret_reaches_any_output_trace_or_record() {
    let mut sandbox = Sandbox::new();
    let server = api_server::start("prod", &["127.0.0.1"]);
    sandbox.aws.add_at("prod", &server, &pki::SHARED.pem());
    sandbox.set("AWS_SESSION_TOKEN", "SECRET-session");
    sandbox.set("AWS_MAX_ATTEMPTS", 1);
    sandbox.set("KUBE_TOKEN", "SECRET-kube");
    sandbox.script("helper", "echo SECRET-out; exit $2");
    sandbox.write("jwt", "SECRET-jwt");
    sandbox.sso_login("corp", "sam", -60, true);
    let profiles = [
        (
            "failing",
            "credential_process = helper SECRET-argument 1".to_owned(),
        ),
        (
            "babbling",
            "credential_process = helper SECRET-argument 0".to_owned(),
        ),
        (
            "denied",
            format!(
                "role_arn = {}\nsource_profile = denied\nexternal_id = SECRET-id\n{}",
                role("forbidden"),
                keys("bob")
            ),
        ),
        (
            "web",
            format!("role_arn = {}\nweb_identity_token_file = jwt", role("web")),
        ),
        ("sso", sso_profile("")),
    ];
    sandbox.write(
        ".aws/config",
        profiles
            .iter()
            .map(|(name, body)| format!("[profile {name}]\n{body}\n"))
            .collect::<String>(),
    );
    let kubeconfig = |token: &str| {
        format!(
            "\
current-context: a # SECRET-comment
x-vault: SECRET-unknown
clusters:
- {{name: a, cluster: {{server: '{}', proxy-url: 'http://u:SECRET-proxy@{}'}}}}
contexts:
- {{name: a, context: {{cluster: a, user: a}}}}
- {{name: b, context: {{cluster: a, user: b}}}}
users:
- name: a
  user:
    # token: SECRET-old
    token: |
      {token}
    client-key-data: {}
    auth-provider: {{config: {{refresh-token: SECRET-refresh}}}}
- name: b
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: helper
      args: [--password=SECRET-flag, '1', --client-secret, SECRET-value]
      env: [{{name: KEY, value: SECRET-env}}]
- name: c
  user: {{exec: {{command: aws-iam-authenticator, args: [token, -i, prod, -r, '{}', -e, SECRET-id]}}}}
---
token: SECRET-second
",
            server.replace("//", "//u:SECRET-url@"),
            http::refusing_address(),
            base64("SECRET-key"),
            role("a")
        )
    };
    sandbox.write(".kube/config", kubeconfig("SECRET-token"));
    sandbox.write("new", kubeconfig("SECRET-newer"));
    sandbox.write("torn", "users: [{token: SECRET-a, x: 'SECRET-b");
    sandbox.write(
        "plan",
        sample("cluster-replaced.json").replace("prod", "SECRET-value"),
    );
    sandbox.write(
        "stream",
        sample("cluster-replaced.stream.jsonl").replace("namespaces/a", "SECRET-diagnostic"),
    );

    let with_identity = [
        "token",
        "config add --dry-run",
        "path",
        "external",
        "doctor",
        "doctor --output json",
    ];
    let identities = profiles
        .iter()
        .map(|(name, _)| format!("--profile {name}"))
        .chain([format!("--role-arn {} --external-id SECRET-id", role("a"))]);
    let mut lines: Vec<_> = identities
        .flat_map(|identity| {
            with_identity.map(|command| format!("{command} --cluster-name prod {identity}"))
        })
        .collect();
    lines.extend(
        [
            "config list",
            "config list --output json",
            "config use b --dry-run",
            "config remove a --dry-run",
            "config remove b --dry-run",
            "config migrate --dry-run",
            "config import new --dry-run",
            "config import new --kubeconfig fresh --dry-run",
            "config import torn",
            "config import -- cat torn",
            "config import new",
            "config restore --dry-run",
            "config restore --list",
            "config use a --kubeconfig torn",
            "config add --cluster-name prod --proxy-url http://u:SECRET-p@h --dry-run",
            "config add --cluster-name prod --proxy-url SECRET-p",
            "doctor",
            "doctor --context b",
            "doctor --kubeconfig torn",
            "doctor --exit-code 65",
            "path --context a",
            "path --context b --wait=0",
            "external --context b",
            "run --context b -- true",
            "explain plan",
            "explain plan --output json",
            "explain stream",
            "explain torn",
            "eks get-token --cluster-name prod --secret=SECRET-typo",
            "token --cluster-name prod SECRET-stray",
            "eks update-kubeconfig --name prod --verbose",
            "cache clear",
        ]
        .map(str::to_owned),
    );
    for line in &lines {
        let outcome = sandbox
            .kubemoor(&format!("-v {line}"))
            .run()
            .keeps_secrets();
        assert!(
            outcome.code != 70
                && (line.starts_with("token") && !outcome.stderr.contains("k8s-aws-v1")
                    || !outcome.mentions("k8s-aws-v1")),
            "{outcome}"
        );
    }
    sandbox.write(".kube/config", sandbox.read("torn"));
    sandbox
        .kubemoor("config restore --dry-run")
        .ok()
        .keeps_secrets()
        .says("+clusters:");
    let records = sandbox.files(".local/state/kubemoor/failures");
    assert!(
        records.len() >= 5 && records.values().all(|record| !record.contains("SECRET")),
        "{records:#?}"
    );
}

#[test]
fn a_reply_that_repeats_the_request_is_shown_with_every_secret_masked() {
    let mut sandbox = Sandbox::new();
    sandbox.set("AWS_SESSION_TOKEN", "SECRET-session/with+signs==");
    sandbox.write("jwt", "SECRET-jwt\n");
    let web = format!("role_arn = {}\nweb_identity_token_file = jwt", role("web"));
    sandbox.write(
        ".aws/config",
        format!("[profile web]\n{web}\n[profile sso]\n{}", sso_profile("")),
    );
    let with_mfa = format!(
        "--role-arn {} --external-id SECRET-id --mfa-serial m --mfa-code '654 321'",
        role("a")
    );
    for (operation, login_seconds, line) in [
        (
            "AssumeRole",
            0,
            format!("token --cluster-name prod {with_mfa}"),
        ),
        (
            "AssumeRoleWithWebIdentity",
            0,
            "token --cluster-name prod --profile web".to_owned(),
        ),
        (
            "GetRoleCredentials",
            3600,
            "token --cluster-name prod --profile sso".to_owned(),
        ),
        (
            "CreateToken",
            -60,
            "token --cluster-name prod --profile sso".to_owned(),
        ),
        ("CreateToken", 0, "login --profile sso".to_owned()),
        (
            "DescribeCluster",
            0,
            "config add --cluster-name prod".to_owned(),
        ),
        // The second time, the role's session comes from the cache.
        (
            "DescribeCluster",
            0,
            "path --cluster-name prod --profile web".to_owned(),
        ),
        (
            "ListClusters",
            0,
            "config add --all --profile web".to_owned(),
        ),
    ] {
        sandbox.sso_login("corp", "sam", login_seconds, true);
        sandbox.aws.state().echoing = vec![operation];
        let outcome = sandbox.kubemoor(&format!("-v {line}")).run();
        assert!(
            outcome.code != 0 && !outcome.stderr.contains("\nerror: forged"),
            "{outcome}"
        );
        outcome
            .says("The request held")
            .says("[masked]")
            .says(r"\nerror: forged \u{9b}2J")
            .never_says("SECRET")
            .never_says("654321");
    }
    let records = sandbox.files(".local/state/kubemoor/failures");
    let is_clean = |record: &String| !record.contains("SECRET") && !record.contains("request held");
    assert!(
        records.len() == 4 && records.values().all(is_clean),
        "{records:#?}"
    );
}
