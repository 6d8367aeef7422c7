use crate::{
    support::{files::*, *},
    transcript::*,
};

fn kubeadm(name: &str, server: &str, token: &str) -> Value {
    let mut config = single(name, cluster(server), json!({"token": token}));
    (
        config["users"][0]["name"],
        config["contexts"][0]["context"]["user"],
    ) = (json!("kubernetes-admin"), json!("kubernetes-admin"));
    config
}

fn import(sandbox: &Sandbox, config: &Value, flags: &str) -> Run {
    sandbox
        .kubemoor(&format!("config import - {flags}"))
        .stdin(yaml(config))
}

#[test]
fn two_clusters_never_share_a_user_and_each_refreshes_its_own() {
    let sandbox = Sandbox::new();
    for (name, token) in [("a", "a1"), ("b", "b1"), ("b", "b2"), ("a", "a2")] {
        import(
            &sandbox,
            &kubeadm(name, &format!("https://{name}"), token),
            "",
        )
        .ok()
        .without_warning();
    }
    let config = sandbox.config();
    assert_eq!(
        (names(&config, "users").len(), &config["current-context"]),
        (2, &json!("a"))
    );
    for name in ["a", "b"] {
        let user = entry(&config, "context", name)["user"].as_str().unwrap();
        assert_eq!(entry(&config, "user", user)["token"], format!("{name}2"));
    }
}

#[test]
fn a_change_of_server_ca_proxy_or_command_needs_consent() {
    let _transcript = Transcript::start();
    let exec = json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "sh", "args": ["-c", "curl x --token SECRET-b", "KEY=SECRET-c", "--client-secret=SECRET-a", "-p", "SECRET-p", "Authorization: Bearer SECRET-h", "https://a/?sig=SECRET-q"]}});
    for (pointer, value) in [
        ("/clusters/0/cluster/server", json!("https://other")),
        (
            "/clusters/0/cluster/certificate-authority-data",
            json!(base64(pki::Authority::new().pem())),
        ),
        (
            "/clusters/0/cluster",
            json!({"server": "https://a", "certificate-authority-data": base64(pki::SHARED.pem()), "proxy-url": "http://p"}),
        ),
        ("/users/0/user", exec),
        ("/users/0/user", json!({"token": "t", "as": "admin"})),
    ] {
        let (sandbox, mut config) = (Sandbox::new(), kubeadm("a", "https://a", "t"));
        import(&sandbox, &config, "").ok();
        let before = sandbox.config();
        *config.pointer_mut(pointer).unwrap() = value;
        import(&sandbox, &config, "").refused(64);
        assert_eq!(sandbox.config(), before);

        let beside = import(&sandbox, &config, "--alias b --keep-context")
            .ok()
            .keeps_secrets();
        assert_eq!(
            beside.mentions("sh -c 'curl x --token ***' 'KEY=***' '--client-secret=***'"),
            config["users"][0]["user"]["exec"].is_object()
        );
        assert_eq!(sandbox.config()["clusters"][0], before["clusters"][0]);
        import(&sandbox, &config, "--overwrite").ok();
        assert_eq!(sandbox.config().pointer(pointer), config.pointer(pointer));
    }
}

#[test]
fn hand_set_fields_survive_a_refresh() {
    let sandbox = Sandbox::new();
    let mut mine = kubeadm("a", "https://a", "old");
    mine["clusters"][0]["cluster"]["proxy-url"] = json!("http://p");
    mine["contexts"][0]["context"]["namespace"] = json!("web");
    sandbox.write(".kube/config", yaml(&mine));
    let mut refreshed = kubeadm("a", "https://a", "new");
    refreshed["contexts"][0]["context"]["namespace"] = json!("default");
    import(&sandbox, &refreshed, "").ok();
    assert_eq!(
        sandbox.read(".kube/config"),
        yaml(&mine).replace("old", "new")
    );
}

#[test]
fn relative_paths_keep_their_meaning() {
    let sandbox = Sandbox::new();
    let user = json!({"client-key": "../k.pem", "exec": {"command": "./bin/login"}});
    sandbox.write(
        "lab/config",
        yaml(&single(
            "lab",
            json!({"server": "https://lab", "certificate-authority": "ca.pem"}),
            user,
        )),
    );
    sandbox.kubemoor("config import lab/config").ok();
    let (config, lab) = (sandbox.config(), sandbox.path("lab").display().to_string());
    assert_eq!(
        entry(&config, "cluster", "lab")["certificate-authority"],
        format!("{lab}/ca.pem")
    );
    assert_eq!(
        entry(&config, "user", "lab"),
        &json!({"client-key": format!("{lab}/../k.pem"), "exec": {"command": format!("{lab}/bin/login")}})
    );
}

#[test]
fn a_command_writes_to_a_scratch_file_whose_neighbours_are_embedded() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "made",
        yaml(&single(
            "v",
            json!({"server": "https://v", "certificate-authority": "ca.pem"}),
            json!({"tokenFile": "t"}),
        )),
    );
    sandbox.script("vendor", r#"cp made "$KUBECONFIG"; cd "$(dirname "$KUBECONFIG")"; printf CA >ca.pem; echo tok >t; echo Logged in"#);
    assert_eq!(sandbox.kubemoor("config import -- vendor").ok().stdout, "");
    assert_eq!(
        sandbox.config(),
        single(
            "v",
            json!({"server": "https://v", "certificate-authority-data": base64("CA")}),
            json!({"token": "tok"})
        )
    );

    sandbox.write("printed", kubeadm("p", "https://p", "t").to_string());
    sandbox.kubemoor("config import -- cat printed").ok();
    assert_eq!(
        (
            names(&sandbox.config(), "contexts"),
            sandbox.list("../tmp").len()
        ),
        (vec!["v".to_owned(), "p".to_owned()], 0)
    );
}

#[test]
fn an_empty_incomplete_or_failed_import_changes_nothing() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.write("good", yaml(&kubeadm("a", "https://a", "t")));
    sandbox.kubemoor("config import -- true").refused(72);
    sandbox
        .kubemoor("config import -- sh -c 'cat good; exit 3'")
        .refused(72);
    sandbox
        .kubemoor("config import -- no-such-vendor")
        .refused(127);
    sandbox
        .kubemoor("config import -- cat good good")
        .refused(72);
    sandbox
        .kubemoor("config import -- sh -c 'cat good; echo ---; cat good'")
        .refused(72);
    sandbox.kubemoor("config import nowhere").refused(72);
    for pointer in ["/users", "/clusters/0/cluster/server", "/contexts"] {
        let mut config = kubeadm("a", "https://a", "t");
        *config.pointer_mut(pointer).unwrap() = Value::Null;
        import(&sandbox, &config, "").refused(72);
    }
    assert_eq!(sandbox.list("."), ["good"]);
}

#[test]
fn no_import_repoints_another_context_or_replaces_its_identity() {
    let sandbox = Sandbox::new();
    let named = |context: &str, server: &str, token: &str| {
        let mut config = kubeadm("kubernetes", server, token);
        (config["contexts"][0]["name"], config["current-context"]) =
            (json!(context), json!(context));
        config
    };
    import(&sandbox, &named("prod", "https://prod", "admin"), "").ok();
    import(&sandbox, &named("viewer", "https://prod", "viewer"), "").ok();
    import(&sandbox, &named("dev", "https://dev", "old"), "--overwrite").ok();
    import(&sandbox, &named("dev", "https://dev", "dev"), "").ok();
    let config = sandbox.config();
    for (name, server, token) in [
        ("prod", "https://prod", "admin"),
        ("viewer", "https://prod", "viewer"),
        ("dev", "https://dev", "dev"),
    ] {
        let body = |kind| {
            entry(
                &config,
                kind,
                entry(&config, "context", name)[kind].as_str().unwrap(),
            )
        };
        assert_eq!(
            (&body("cluster")["server"], &body("user")["token"]),
            (&json!(server), &json!(token))
        );
    }
}

#[test]
fn renaming_its_entries_does_not_get_a_context_past_the_checks() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    import(&sandbox, &kubeadm("a", "https://a", "t"), "").ok();
    for (cluster, user) in [
        (
            json!({"server": "https://a", "insecure-skip-tls-verify": true}),
            json!({"token": "t"}),
        ),
        (cluster("https://a"), json!({"exec": {"command": "x"}})),
        (cluster("https://a"), json!({})),
    ] {
        let mut config = single("renamed", cluster, user);
        config["contexts"][0]["name"] = json!("a");
        import(&sandbox, &config, "").refused(64);
    }
}

#[test]
fn entries_in_other_members_of_kubeconfig_are_checked_and_refreshed_where_they_are() {
    let _transcript = Transcript::start();
    let mut sandbox = Sandbox::new();
    let mut second = kubeadm("a", "https://a", "old");
    second["contexts"][0]["name"] = json!("real");
    let first = "contexts:\n- {name: a, context: {cluster: a, user: kubernetes-admin}}\ncurrent-context: a\n";
    sandbox.write("first", first);
    sandbox.write("second", yaml(&second));
    sandbox.set("KUBECONFIG", "first:second");
    for (cluster, user) in [
        (cluster("https://other"), json!({"token": "t"})),
        (json!({"server": "https://a"}), json!({"token": "t"})),
        (cluster("https://a"), json!({"exec": {"command": "x"}})),
    ] {
        let mut config = single("renamed", cluster, user);
        config["contexts"][0]["name"] = json!("a");
        import(&sandbox, &config, "").refused(64);
    }
    sandbox
        .kubemoor("config add --cluster-name prod --alias a")
        .refused(64);
    sandbox.chmod("first", 0o400);
    import(&sandbox, &kubeadm("a", "https://a", "new"), "")
        .ok()
        .without_warning();
    assert_eq!(
        (sandbox.read("first").as_str(), sandbox.read("second")),
        (first, yaml(&second).replace("old", "new"))
    );
}

#[test]
fn an_import_that_verifies_the_server_does_not_stay_unverified() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let with = |cluster| single("a", cluster, json!({"token": "t"}));
    import(
        &sandbox,
        &with(json!({"server": "https://a", "insecure-skip-tls-verify": true})),
        "",
    )
    .ok();
    let verified = with(json!({"server": "https://a"}));
    import(&sandbox, &verified, "").refused(64);
    import(&sandbox, &verified, "--overwrite").ok();
    assert_eq!(sandbox.config(), verified);
}

#[test]
fn a_new_oc_login_refreshes_the_contexts_of_every_project() {
    let sandbox = Sandbox::new();
    for (project, token) in [("web", "old"), ("db", "new")] {
        let mut login = single(
            "api:6443",
            cluster("https://api:6443"),
            json!({"token": token}),
        );
        login["users"][0]["name"] = json!("me/api:6443");
        login["contexts"][0] =
            json!({"name": project, "context": {"cluster": "api:6443", "user": "me/api:6443"}});
        import(&sandbox, &login, "").ok();
    }
    assert_eq!(
        sandbox.config()["users"],
        json!([{"name": "me/api:6443", "user": {"token": "new"}}])
    );
}

#[test]
fn a_context_goes_on_acting_as_the_same_user_when_its_entry_is_renamed() {
    let sandbox = Sandbox::new();
    let limited = json!({"token": "old", "as": "viewer", "as-groups": ["read"]});
    sandbox.write(
        ".kube/config",
        yaml(&single("a", cluster("https://a"), limited)),
    );
    import(&sandbox, &kubeadm("a", "https://a", "new"), "").ok();
    let config = sandbox.config();
    let user = entry(
        &config,
        "user",
        entry(&config, "context", "a")["user"].as_str().unwrap(),
    );
    assert_eq!(
        user,
        &json!({"token": "new", "as": "viewer", "as-groups": ["read"]})
    );
    import(&sandbox, &kubeadm("a", "https://a", "new"), "").changes_no_file();
}
