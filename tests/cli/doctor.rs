//! Each problem is set up alone, and `doctor` must name that one in the right step.

mod accounts;
mod every_context;
mod ignored_settings;
mod report;
mod snapshot;

use crate::{
    support::{aws::*, files::*, terminal::Terminal, *},
    transcript::*,
};

fn healthy() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.aws.add_at(
        "prod",
        &api_server::start("prod", &["127.0.0.1"]),
        &pki::SHARED.pem(),
    );
    sandbox
        .kubemoor("config add --cluster-name prod --alias prod")
        .ok();
    sandbox
}

fn edited(edit: impl FnOnce(&mut Value)) -> Sandbox {
    let sandbox = healthy();
    let mut config = sandbox.config();
    edit(&mut config);
    sandbox.write(".kube/config", yaml(&config));
    sandbox
}

fn with(prepare: impl FnOnce(&mut Sandbox)) -> Sandbox {
    let mut sandbox = healthy();
    prepare(&mut sandbox);
    sandbox
}

fn with_kuberc(fields: &str) -> Sandbox {
    let text = format!("apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n{fields}");
    with(|sandbox| drop(sandbox.write(".kube/kuberc", text)))
}

/// The first problem is in this step, and the text of the report is the snapshot with this title.
#[track_caller]
fn names(sandbox: Sandbox, step: &str, code: i32, title: &str) -> Outcome {
    let report = sandbox.kubemoor("doctor").run().exits(code).keeps_secrets();
    snapshot::findings(&sandbox, &format!("{step} {code} {title}"), &report.stdout);
    first_fails_in(sandbox, step, code)
}

/// The first problem is in this step, and all problems go into the test's transcript.
#[track_caller]
fn finds(sandbox: Sandbox, step: &str, code: i32) -> Outcome {
    first_fails_in(sandbox, step, code).problems_recorded()
}

/// Whom the API server took the credentials for. The report has that only as a sentence.
pub fn authenticated_user(report: &Outcome) -> Option<String> {
    let (_, rest) = report.stdout.split_once("authenticated as `")?;
    Some(rest.split_once('`')?.0.to_owned())
}

/// Returns the JSON report, whose first problem has a cure. With exit code 0 it is a warning.
#[track_caller]
fn first_fails_in(sandbox: Sandbox, step: &str, code: i32) -> Outcome {
    let before = sandbox.files(".kube");
    let report = sandbox
        .kubemoor("doctor --output json")
        .run()
        .exits(code)
        .keeps_secrets();
    let steps = report.json()["steps"].as_array().unwrap().clone();
    let first = steps
        .iter()
        .find(|step| step["problems"][0].is_object())
        .unwrap_or_else(|| panic!("no problem\n{report}"));
    let problem = &first["problems"][0];
    assert!(
        first["name"] == step && problem["cures"][0].is_string(),
        "{report}"
    );
    assert_eq!((steps.len(), sandbox.files(".kube")), (5, before));
    report
}

#[test]
fn a_healthy_setup_has_five_good_steps_and_no_warning() {
    let sandbox = healthy();
    let report = sandbox.kubemoor("doctor").ok().without_warning();
    assert_eq!(authenticated_user(&report), Some(user("alice")));
    assert_eq!(
        report
            .stdout
            .lines()
            .filter(|line| line.starts_with("ok "))
            .count(),
        5
    );
    let without_home = sandbox
        .kubemoor("doctor --cluster-name prod -o json")
        .unset("HOME")
        .env("AWS_CONFIG_FILE", "/dev/null")
        .env("AWS_SHARED_CREDENTIALS_FILE", "/dev/null");
    assert!(authenticated_user(&without_home.ok().without_warning()).is_some());
    sandbox
        .kubemoor("run --cluster-name prod -- kubemoor doctor")
        .ok()
        .without_warning()
        .says("Terraform loads `/");
    let calls = sandbox.aws.state().calls.len();
    let offline = sandbox.kubemoor("doctor --offline -o json").ok();
    assert_eq!(offline.json()["steps"][4]["status"], "not reached");
    assert_eq!(sandbox.aws.state().calls.len(), calls);
}

#[test]
fn problems_in_kubectls_files() {
    let holding = |content: &str| with(|sandbox| drop(sandbox.write(".kube/config", content)));
    names(
        with(|sandbox| sandbox.set("KUBECONFIG", "nowhere")),
        "files",
        72,
        "does not exist",
    );
    names(
        edited(|config| config["clusters"][0]["cluster"]["server"] = json!("not a url")),
        "files",
        72,
        "not an http",
    );
    names(holding(""), "files", 72, "is empty");
    names(
        holding("users: [{token: 'SECRET-a"),
        "files",
        72,
        "half-written",
    );
    names(holding(&large(1)[..100]), "files", 72, "cut off");
    names(
        edited(|config| config["users"] = json!([config["users"][0], config["users"][0]])),
        "files",
        72,
        "duplicate user",
    );
    names(
        edited(|config| config["users"] = json!([])),
        "files",
        72,
        "dangling",
    );
    names(
        edited(|config| {
            config["contexts"] =
                json!([config["contexts"][0], {"name": "b", "context": {"cluster": "gone"}}])
        }),
        "files",
        0,
        "dangling",
    );
    names(
        edited(|config| config["current-context"] = json!("")),
        "files",
        72,
        "no current context",
    );
    names(
        with(|sandbox| sandbox.chmod(".kube/config", 0o644)),
        "files",
        0,
        "loose permissions",
    );
    names(
        with(|sandbox| drop(sandbox.write(".kube/config.lock", ""))),
        "files",
        0,
        "another program's lock",
    );
    let ours = format!("kubemoor-lock 1 {}\n", gethostname::gethostname().display());
    names(
        with(|sandbox| drop(sandbox.write(".kube/config.lock", ours))),
        "files",
        0,
        "a killed kubemoor left",
    );
    let shadowing = with(|sandbox| {
        sandbox.write(
            "second",
            yaml(&single("prod", cluster("https://other"), json!({}))),
        );
        sandbox.set("KUBECONFIG", ".kube/config:second");
    });
    names(shadowing, "files", 0, "`prod` is shadowed");
}

#[test]
fn what_kubectl_rejects_is_a_failure() {
    let cluster =
        |key: &str, value: Value| edited(|config| config["clusters"][0]["cluster"][key] = value);
    names(
        cluster("insecure-skip-tls-verify", json!(true)),
        "files",
        72,
        "both a CA and",
    );
    names(
        cluster("certificate-authority", json!("ca.pem")),
        "files",
        72,
        "both `certificate-authority` and",
    );
    names(
        cluster("server", json!("127.0.0.1:1")),
        "files",
        72,
        "no scheme",
    );
    let beside = |user: Value| {
        edited(|config| config["users"] = json!([config["users"][0], {"name": "b", "user": user}]))
    };
    names(beside(json!({"token": 12345})), "files", 72, "not a string");
    names(
        beside(json!({"exec": {"env": [{"name": "AWS_PROFILE", "value": 1}]}})),
        "files",
        72,
        "needs quotes",
    );
    let user = |user: Value| edited(|config| config["users"][0]["user"] = user);
    names(
        user(json!({"auth-provider": {"name": "gcp"}})),
        "user",
        72,
        "removed the auth-provider",
    );
    names(
        user(json!({"username": "a", "password": "SECRET-p"})),
        "user",
        0,
        "has a password",
    );
    let sandbox = healthy();
    let without_file = sandbox.kubemoor("doctor --cluster-name prod --kubeconfig nowhere -o json");
    assert!(authenticated_user(&without_file.run().exits(72)).is_some());
}

#[test]
fn the_cure_for_a_wrong_or_stale_entry_mends_it_and_keeps_its_identity() {
    for (from, to) in [
        ("- prod\n", "- staging\n"),
        ("https://127.0.0.1:", "https://localhost:"),
    ] {
        let sandbox = healthy();
        sandbox.aws.add("staging");
        sandbox.write(".aws/credentials", format!("[p]\n{}", keys("bob")));
        let add = format!(
            "config add --cluster-name prod --alias 'my ro' --kubeconfig f --role-arn {}",
            role("ro")
        );
        let with_profile = |run: Run| run.unset("AWS_ACCESS_KEY_ID");
        with_profile(sandbox.kubemoor(&add))
            .env("AWS_PROFILE", "p")
            .ok();
        let good = sandbox.read("f");
        sandbox.write("f", good.replace(from, to));
        let report = with_profile(sandbox.kubemoor("doctor --kubeconfig f --output json"))
            .run()
            .exits(76)
            .json();
        with_profile(
            sandbox.sh(report["steps"][3]["problems"][0]["cures"][0]
                .as_str()
                .unwrap()),
        )
        .ok();
        assert_eq!(sandbox.read("f"), good);
    }
    let bundle = base64(pki::Authority::new().pem() + &pki::SHARED.pem());
    edited(|config| config["clusters"][0]["cluster"]["certificate-authority-data"] = json!(bundle))
        .kubemoor("doctor")
        .ok();
}

#[test]
fn problems_in_what_terraform_would_load() {
    let _transcript = Transcript::start();
    let unconfigured = || {
        with(|sandbox| drop(sandbox.write("main.tf", r#"resource "kubernetes_secret_v1" "a" {}"#)))
    };
    finds(unconfigured(), "files", 0);
    let mut in_pod = unconfigured();
    in_pod.set("KUBERNETES_SERVICE_HOST", "127.0.0.1");
    finds(in_pod, "files", 0);
    finds(
        with(|sandbox| sandbox.set("KUBE_CONFIG_PATH", "nowhere")),
        "files",
        72,
    );
    finds(
        with(|sandbox| sandbox.set("KUBE_TOKEN", "SECRET-t")),
        "files",
        0,
    );
    let elsewhere = with(|sandbox| {
        sandbox.set(
            "KUBE_CONFIG_PATHS",
            sandbox.write("other", large(1)).display(),
        )
    });
    finds(elsewhere, "files", 0);
}

#[test]
fn problems_in_the_user_entry() {
    let exec =
        |key: &str, value: Value| edited(|config| config["users"][0]["user"]["exec"][key] = value);
    names(
        exec("command", json!("~/bin/kubemoor")),
        "user",
        76,
        "was not found",
    );
    names(
        exec("apiVersion", json!("client.authentication.k8s.io/v1alpha1")),
        "user",
        72,
        "v1alpha1 is removed",
    );
    names(
        exec("command", json!("kubemoor --password=SECRET-p")),
        "user",
        76,
        "arguments belong in `args`",
    );
    names(
        edited(|config| config["users"][0]["user"] = json!({"tokenFile": "gone"})),
        "user",
        72,
        "cannot read",
    );
    names(
        exec("interactiveMode", Value::Null),
        "user",
        72,
        "no interactiveMode",
    );
    names(exec("args", json!(["token"])), "user", 64, "would reject");
    names(
        edited(|config| config["users"][0]["user"]["token"] = json!("SECRET-t")),
        "user",
        76,
        "hides the plugin",
    );
    let allowing = |name: &str| {
        with_kuberc(&format!(
            "credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist:\n- name: {name}\n"
        ))
    };
    names(allowing("aws"), "user", 76, "kuberc");
    names(
        with_kuberc("credentialPluginPolicy: AllowList"),
        "user",
        76,
        "policy is unknown",
    );
    names(
        exec("interactiveMode", json!("Sometimes")),
        "user",
        72,
        "not one that kubectl knows",
    );
    allowing("kubemoor").kubemoor("doctor").ok();
}

#[test]
fn problems_with_the_identity() {
    names(
        with(|sandbox| drop(sandbox.variables.remove("AWS_ACCESS_KEY_ID"))),
        "identity",
        65,
        "no AWS credentials",
    );
    names(
        with(|sandbox| sandbox.set("AWS_CREDENTIAL_EXPIRATION", time_in(-5))),
        "identity",
        66,
        "expired",
    );
    let shadowed = with(|sandbox| {
        sandbox.write(".aws/credentials", format!("[p]\n{}", keys("bob")));
        sandbox.set("AWS_PROFILE", "p");
    });
    names(shadowed, "identity", 0, "shadow the profile `p`").says("it shadows keys in profile `p`");
    names(
        with(|sandbox| sandbox.aws.state().clock_offset = 120),
        "identity",
        0,
        "behind AWS",
    );
}

#[test]
fn problems_with_the_cluster() {
    let set = |field: &str, value: Value| with(|sandbox| sandbox.aws.set("prod", field, value));
    names(
        with(|sandbox| sandbox.aws.state().clusters.clear()),
        "cluster",
        68,
        "not found",
    );
    names(set("status", json!("DELETING")), "cluster", 69, "DELETING");
    names(
        set("endpoint", json!("https://localhost:1")),
        "cluster",
        76,
        "endpoint https://127.0.0.1",
    );
    names(
        set(
            "certificateAuthority",
            json!({"data": base64(pki::Authority::new().pem())}),
        ),
        "cluster",
        76,
        "CA is stale",
    );
    names(
        with(|sandbox| {
            sandbox.aws.fail(
                "DescribeCluster",
                9,
                json_error(403, "AccessDeniedException"),
            )
        }),
        "cluster",
        0,
        "not checked",
    );
}

#[test]
fn a_tunnel_is_not_stale_and_no_cure_overwrites_it() {
    let _transcript = Transcript::start();
    let tunnelled = || {
        with(|sandbox| {
            sandbox
                .aws
                .set("prod", "endpoint", json!("https://private.eks.test"))
        })
    };
    let sandbox = tunnelled();
    sandbox.kubemoor("doctor").ok().without_warning();
    sandbox.kubemoor("config sync").changes_no_file();

    let sandbox = tunnelled();
    let recreated = json!({"data": base64(pki::Authority::new().pem())});
    sandbox.aws.set("prod", "certificateAuthority", recreated);
    finds(sandbox, "cluster", 76).never_says("config add");
}

#[test]
fn a_cluster_that_takes_no_access_entries_is_cured_in_aws_auth() {
    for (flags, advice) in [
        (String::new(), format!("`userarn: {}`", user("alice"))),
        (
            format!("--role-arn {}", role("ops")),
            format!("`rolearn: {}`", role("ops")),
        ),
    ] {
        let sandbox = Sandbox::new();
        let refusing = api_server::start("another", &["127.0.0.1"]);
        sandbox.aws.add_at("prod", &refusing, &pki::SHARED.pem());
        sandbox.aws.set(
            "prod",
            "accessConfig",
            json!({"authenticationMode": "CONFIG_MAP"}),
        );
        sandbox
            .kubemoor(&format!("config add --cluster-name prod {flags}"))
            .ok();
        let report = sandbox.kubemoor("doctor -o json").run().exits(67);
        report.says(&advice).never_says("access-entry");
    }
}

#[test]
fn the_four_causes_of_a_401_are_told_apart() {
    let _transcript = Transcript::start();
    let other = edited(|config| config["users"][0]["user"]["exec"]["args"][2] = json!("staging"));
    other.aws.add("staging");
    names(other, "cluster", 76, "for another cluster");
    names(
        with(|sandbox| sandbox.use_keys("revoked")),
        "identity",
        65,
        "wrong or revoked",
    )
    .problems_recorded();
    let skewed = with(|sandbox| {
        // The stand-in API server has our clock, so someone that it refuses plays the skewed caller.
        sandbox.use_keys("stranger");
        sandbox.aws.state().clock_offset = -1000;
    });
    names(skewed, "identity", 76, "ahead of AWS").problems_recorded();

    names(
        with(|sandbox| sandbox.use_keys("stranger")),
        "API server",
        67,
        "no access entry",
    );
}

fn any_cloud(cluster: Value, user: Value) -> Sandbox {
    let sandbox = Sandbox::without_keys();
    sandbox.write(".kube/config", yaml(&single("gke", cluster, user)));
    sandbox
}

#[test]
fn the_way_to_any_clouds_api_server() {
    let (server, token) = (
        api_server::start("", &["api.internal"]),
        || json!({"token": api_server::STATIC_TOKEN}),
    );
    let having = |server: &str, key: &str, value: &str| {
        let mut entry = cluster(server);
        entry[key] = value.into();
        entry
    };
    // A label of over 63 bytes fails in the resolver, before any query is sent.
    names(
        any_cloud(
            cluster(&format!("https://{}.invalid", "a".repeat(70))),
            token(),
        ),
        "API server",
        71,
        "DNS lookup failed",
    );
    names(
        any_cloud(
            cluster(&format!("https://{}", http::refusing_address())),
            token(),
        ),
        "API server",
        71,
        "TCP connection failed",
    );
    names(
        any_cloud(cluster(&server), token()),
        "API server",
        71,
        "TLS handshake failed",
    );
    let dead_proxy = format!("http://me:SECRET-p@{}", http::refusing_address());
    names(
        any_cloud(having(&server, "proxy-url", &dead_proxy), token()),
        "API server",
        71,
        "proxy failed",
    );

    let named = || having(&server, "tls-server-name", "api.internal");
    any_cloud(named(), token())
        .kubemoor("doctor")
        .ok()
        .says("`static`")
        .without_warning();
    any_cloud(
        having(
            "https://api.internal",
            "proxy-url",
            &proxy::Proxy::to(&server, "http").url,
        ),
        token(),
    )
    .kubemoor("doctor")
    .ok()
    .says("`static`");
    names(
        any_cloud(named(), json!({"token": "SECRET-old"})),
        "API server",
        67,
        "expired or been revoked",
    );

    let version = "client.authentication.k8s.io/v1beta1";
    let plugin = |command: &str, argument: Value| json!({"exec": {"apiVersion": version, "command": command, "args": [argument.to_string()]}});
    any_cloud(
        named(),
        plugin("echo", json!({"apiVersion": version, "status": token()})),
    )
    .kubemoor("doctor")
    .ok()
    .says("`static`")
    .keeps_secrets();
    names(
        any_cloud(named(), plugin("cat", json!("SECRET-file"))),
        "API server",
        76,
        "failed with exit code 1",
    );
}

#[test]
fn failed_token_calls_leave_a_private_bounded_record_that_comes_first() {
    let _transcript = Transcript::start();
    let sandbox = healthy();
    let denied = |n| {
        sandbox
            .kubemoor(&format!(
                "token --cluster-name c{n} --role-arn {}",
                role("forbidden")
            ))
            .spawn()
    };
    for caller in (0..50).map(denied).collect::<Vec<_>>() {
        caller.finish().exits(67);
    }
    sandbox.kubemoor("token --cluster-name ''").refused(64);
    let records = sandbox.files(".local/state/kubemoor/failures");
    assert!(
        records.len() == 20
            && records
                .iter()
                .all(|(name, text)| sandbox.mode(name) == 0o600 && !text.contains("SECRET"))
    );
    let report = sandbox
        .kubemoor("doctor")
        .ok()
        .says("--cluster-name is empty")
        .says("assumed with keys in the environment");
    let second_paragraph = report.stdout.split("\n\n").nth(1).unwrap();
    assert!(second_paragraph.starts_with("Recent failures"), "{report}");
    sandbox
        .kubemoor("doctor --exit-code 67")
        .ok()
        .says("exit code 67: access denied")
        .says("role/forbidden")
        .never_says("is empty");
    let no_room = sandbox.write("a-file", "");
    sandbox
        .kubemoor("token --cluster-name prod --profile x")
        .env("XDG_STATE_HOME", no_room.display())
        .refused(65);
}

#[test]
fn colour_is_for_a_terminal_that_wants_it() {
    let sandbox = healthy();
    sandbox.kubemoor("doctor").ok().never_says("\x1b");
    for (no_colour, coloured) in [("", true), ("1", false)] {
        let terminal = Terminal::open();
        terminal
            .spawn(sandbox.kubemoor("doctor").env("NO_COLOR", no_colour))
            .finish()
            .exits(0);
        terminal.wait_for("authenticated as");
        assert_eq!(terminal.screen().contains("\x1b[32m"), coloured);
    }
}
