//! `path`, `run` and `external`.

use crate::{
    support::{aws::*, files::*, terminal::Terminal, *},
    transcript::*,
};

fn path(sandbox: &Sandbox, flags: &str) -> String {
    sandbox
        .kubemoor(&format!("path {flags}"))
        .ok()
        .stdout
        .strip_suffix('\n')
        .unwrap()
        .to_owned()
}

fn generated(sandbox: &Sandbox, flags: &str) -> Value {
    parse(&sandbox.read(&path(sandbox, flags)))
}

#[test]
fn path_is_private_stable_for_each_identity_and_refreshed() {
    let _transcript = Transcript::start();
    let mut sandbox = Sandbox::new();
    let first = path(&sandbox, "--cluster-name prod");
    assert!(
        first.starts_with('/')
            && sandbox.mode(&first) == 0o600
            && parse(&sandbox.read(&first))["current-context"] == "prod"
    );
    sandbox
        .aws
        .set("prod", "endpoint", json!("https://new.eks.test"));
    assert_eq!(
        path(&sandbox, &format!("--cluster-name {}", arn("prod"))),
        first
    );
    assert!(sandbox.read(&first).contains("new.eks.test"));
    assert_ne!(
        path(
            &sandbox,
            &format!("--cluster-name prod --role-arn {}", role("a"))
        ),
        first
    );
    sandbox.set("HOME", sandbox.write("a-file", "").display());
    assert!(path(&sandbox, "--cluster-name prod").starts_with(&sandbox.variables["TMPDIR"]));
    sandbox.variables.remove("HOME");
    // Without HOME, these would be looked for in the real home of whoever runs the tests.
    sandbox.set("AWS_CONFIG_FILE", "/dev/null");
    sandbox.set("AWS_SHARED_CREDENTIALS_FILE", "/dev/null");
    assert!(
        sandbox
            .read(&path(&sandbox, "--cluster-name prod"))
            .contains("new.eks.test")
    );
    sandbox
        .kubemoor("path --cluster-name prod")
        .env("KUBE_CTX", "x")
        .ok()
        .stderr_recorded();
}

#[test]
fn several_clusters_get_a_context_each_and_a_placeholder_as_current() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.write(
        ".kube/config",
        yaml(&single(
            "gke_x",
            cluster("https://127.0.0.1:6443"),
            json!({"exec": {"command": "./g", "apiVersion": "client.authentication.k8s.io/v1"}}),
        )),
    );
    let config = generated(
        &sandbox,
        "--context gke_x --alias us --cluster-name prod --cluster-name New_1 --if-absent placeholder",
    );
    assert_eq!(
        names(&config, "contexts"),
        ["us", "prod", &arn("prod"), "New_1", "set-config-context"]
    );
    assert_eq!(config["current-context"], "set-config-context");
    assert_eq!(
        entry(&config, "cluster", "New_1"),
        &json!({"server": "https://cluster-new-1-not-found.us-east-1.kubemoor.invalid"})
    );
    let exec = &entry(&config, "user", "us")["exec"];
    assert_eq!(
        (&exec["command"], &exec["interactiveMode"]),
        (&json!(sandbox.path(".kube/g")), &json!("IfAvailable"))
    );
    sandbox
        .kubemoor("path --cluster-name prod --context gke_x --alias prod")
        .refused(64);
}

#[test]
fn a_static_credential_is_served_through_an_exec_entry_to_its_own_server_only() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let (certificate, key) = pki::SHARED.issue(&["me"]);
    sandbox.write("lab/ca.pem", pki::SHARED.pem());
    sandbox.write("lab/key.pem", &key);
    let user = json!({"token": "SECRET-t", "client-certificate-data": base64(&certificate), "client-key": "key.pem"});
    sandbox.write(
        "lab/config",
        yaml(&single(
            "lab",
            json!({"server": "https://lab", "certificate-authority": "ca.pem"}),
            user,
        )),
    );
    let config = generated(&sandbox, "--context lab --kubeconfig lab/config");
    std::fs::remove_dir_all(sandbox.path("lab")).unwrap();
    assert_eq!(
        (
            entry(&config, "cluster", "lab"),
            entry(&config, "user", "lab").as_object().unwrap().len()
        ),
        (&cluster("https://lab"), 1)
    );
    let arguments = &entry(&config, "user", "lab")["exec"]["args"];
    let ask = |server: &str| {
        let info = json!({"apiVersion": "client.authentication.k8s.io/v1", "spec": {"cluster": {"server": server}}});
        sandbox
            .kubemoor(arguments[0].as_str().unwrap())
            .arg(arguments[1].as_str().unwrap())
            .env("KUBERNETES_EXEC_INFO", info)
    };
    assert_eq!(
        ask("https://lab:443/").ok().json()["status"],
        json!({"token": "SECRET-t", "clientCertificateData": certificate, "clientKeyData": key})
    );
    ask("https://elsewhere").refused(67);
}

#[test]
fn a_context_that_would_give_an_empty_configuration_is_refused() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let run = |name: &str| {
        sandbox
            .kubemoor("run --context")
            .arg(name)
            .arg("--")
            .arg("touch")
            .arg("started")
    };
    run("a").refused(72);
    sandbox.write(".kube/config", "");
    run("a").refused(72);
    let good = single("a", cluster("https://a"), json!({}));
    for (pointer, value) in [
        ("/contexts/0/name", json!("a ")),
        ("/clusters/0/name", json!("b")),
        ("/users/0/name", json!("b")),
        ("/clusters/0/cluster/server", json!("")),
        (
            "/clusters/0/cluster/certificate-authority-data",
            json!("AAAA"),
        ),
        ("/clusters/0/cluster/server", json!("https://")),
        ("/users/0/user", json!({"client-key": "gone.pem"})),
        (
            "/users/0/user",
            json!({"username": "u", "password": "SECRET-p"}),
        ),
    ] {
        let mut config = good.clone();
        *config.pointer_mut(pointer).unwrap() = value;
        sandbox.write(".kube/config", yaml(&config));
        run("a").refused(72);
    }
    assert!(!sandbox.path("started").exists());
}

#[test]
fn run_gives_two_files_clears_overrides_passes_stdin_and_status_and_cleans_up() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let script = r#"cmp "$KUBECONFIG" "$KUBE_CONFIG_PATH" && : >"$KUBECONFIG"; cat "$KUBE_CONFIG_PATH" -; echo "left: [$KUBE_HOST$KUBE_CONFIG_PATHS$1]"; exit 2"#;
    let run = sandbox
        .kubemoor("run --cluster-name prod -- sh -c")
        .arg(script)
        .arg("sh")
        .arg("");
    let outcome = run
        .env("KUBE_HOST", "SECRET-h")
        .env("KUBE_CONFIG_PATHS", "x")
        .stdin("more: input\n")
        .run()
        .exits(2)
        .stderr_recorded();
    let seen = parse(&outcome.stdout);
    assert_eq!(
        (&seen["current-context"], &seen["more"], &seen["left"]),
        (&json!("prod"), &json!("input"), &json!([]))
    );
    sandbox
        .kubemoor("run --cluster-name prod -- sh -c 'kill -9 $$'")
        .run()
        .exits(137);
    sandbox
        .kubemoor("run --cluster-name prod -- no-such-program")
        .fails(127, "no-such-program");
    sandbox
        .kubemoor("run --cluster-name prod -- /")
        .refused(126);
    sandbox
        .kubemoor("run --cluster-name prod -- kubemoor config remove prod")
        .ok();
    assert!(sandbox.list("../tmp").is_empty() && sandbox.list(".").is_empty());
}

#[test]
fn wait_holds_out_for_active_and_then_for_verified_tls() {
    let _transcript = Transcript::start();
    let (sandbox, terminal) = (Sandbox::new(), Terminal::open());
    let server = api_server::start("prod", &["127.0.0.1"]);
    sandbox
        .aws
        .add_at("prod", &server, &pki::Authority::new().pem());
    sandbox
        .kubemoor("path --cluster-name prod --wait=500ms")
        .fails_with(71)
        .recorded_from("error: ");
    sandbox.aws.set("prod", "status", json!("CREATING"));
    sandbox
        .kubemoor("path --cluster-name prod --wait=0.5")
        .fails_with(69)
        .recorded_from("error: ");
    let waiting = terminal.spawn(sandbox.kubemoor("config add --cluster-name prod --wait"));
    terminal.wait_for("is CREATING");
    sandbox.aws.add_at("prod", &server, &pki::SHARED.pem());
    waiting.finish().exits(0);
    sandbox.aws.set("prod", "status", json!("FAILED"));
    sandbox
        .kubemoor("path --cluster-name prod --wait")
        .fails_with(69)
        .recorded_from("error: ");
}

#[test]
fn external_answers_a_query_with_strings_and_no_secret() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let ask = |query: Value| sandbox.kubemoor("external").stdin(query.to_string());
    let found = ask(
        json!({"cluster_name": "prod", "region": "us-east-1", "profile": null, "wait": "false"}),
    )
    .ok()
    .json();
    assert_eq!(
        found,
        json!({"host": "https://prod.eks.test", "cluster_ca_certificate": pki::SHARED.pem(), "exists": "true"})
    );
    let absent = ask(json!({"cluster_name": "new", "if_absent": "placeholder"}))
        .ok()
        .json();
    assert_eq!(
        absent,
        json!({"host": "https://cluster-new-not-found.us-east-1.kubemoor.invalid", "cluster_ca_certificate": "", "exists": "false"})
    );
    ask(json!({"cluster_name": ""})).refused(64);
    ask(json!({"cluster": "prod"})).refused(64);
    ask(json!({"cluster_name": "prod", "mfa_code": "123456"})).refused(64);
    ask(json!(["prod"])).refused(64);
}

#[test]
fn the_file_has_no_exec_variables_and_the_version_that_every_provider_knows() {
    let mut sandbox = Sandbox::new();
    sandbox.write(".aws/config", "[profile work]\n");
    sandbox.set("AWS_PROFILE", "work");
    let config = files::parse(&sandbox.read(&path(&sandbox, "--cluster-name prod")));
    let exec = &config["users"][0]["user"]["exec"];
    assert_eq!(exec["apiVersion"], "client.authentication.k8s.io/v1beta1");
    assert_eq!(exec["env"], json!([]));
    let served = format!("snapshot-credential {}", exec["args"][1]);
    let answer = sandbox.kubemoor(&served).env("AWS_PROFILE", "gone").ok();
    assert_eq!(answer.identity(), aws::user("alice"));
}

#[test]
fn a_cluster_that_is_not_found_names_the_account_and_the_role_flag() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.kubemoor("path --cluster-name other").refused(68);
}
