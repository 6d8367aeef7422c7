//! Edits while `KUBECONFIG` has several members.

use crate::support::{files::*, *};

/// A context on `https://SERVER`, whose cluster is named after the server.
fn login(context: &str, server: &str, user: &str, token: &str) -> Value {
    let mut config = single(server, cluster(&format!("https://{server}")), json!({"token": token}));
    config["users"][0]["name"] = json!(user);
    config["contexts"][0] = json!({"name": context, "context": {"cluster": server, "user": user}});
    config["current-context"] = json!(context);
    config
}

/// `team` has a cluster and its context, and `mine` has the user.
fn split(order: &str) -> Sandbox {
    let (mut sandbox, mut team) = (Sandbox::new(), login("k", "k", "u", "old"));
    sandbox.write("mine", yaml(&json!({"users": team["users"].take()})));
    team["current-context"] = json!("");
    sandbox.write("team", yaml(&team));
    sandbox.chmod("team", 0o644);
    sandbox.set("KUBECONFIG", order);
    sandbox
}

#[test]
fn writers_to_different_members_never_take_the_same_name() {
    let sandbox = Sandbox::new();
    let members = ["a", "b", "c", "d"];
    for name in members {
        sandbox.write(name, yaml(&login(name, name, name, "old")));
    }
    let writers = members.iter().zip(["a:b:c:d", "d:c:b:a"].iter().cycle()).map(|(name, order)| {
        let import = yaml(&login(name, name, "admin", name));
        sandbox.write(&format!("new-{name}"), import);
        sandbox.kubemoor(&format!("config import new-{name} --keep-context")).env("KUBECONFIG", order)
    });
    // A foreign lock holds the first writer up until all have started.
    let markers = members.map(|name| sandbox.write(&format!("{name}.lock"), ""));
    let running: Vec<_> = writers.map(Run::spawn).collect();
    std::thread::sleep(std::time::Duration::from_millis(300));
    markers.iter().for_each(|marker| std::fs::remove_file(marker).unwrap());
    running.into_iter().for_each(|writer| drop(writer.finish().exits(0)));
    let mut users = std::collections::HashSet::new();
    for name in members {
        let config = parse(&sandbox.read(name));
        let user = entry(&config, "context", name)["user"].as_str().unwrap().to_owned();
        assert_eq!(entry(&config, "user", &user)["token"], name);
        assert!(users.insert(user), "two members define one user");
    }
}

#[test]
fn a_new_secret_stays_out_of_the_member_that_only_has_its_cluster() {
    for (order, context) in [("team:mine", "k"), ("mine:team", "k"), ("mine:team", "second")] {
        let sandbox = split(order);
        let import = yaml(&login(context, "k", "renamed", "SECRET-new"));
        sandbox.kubemoor("config import - --keep-context").stdin(import).ok().never_says("warning");
        assert_eq!(
            (sandbox.read("mine").contains("SECRET"), sandbox.read("team").contains("SECRET")),
            (true, false)
        );
    }
    let import = yaml(&login("other", "other", "other", "SECRET-new"));
    split("team:mine").kubemoor("config import -").stdin(import).ok().says("chmod 600 team").keeps_secrets();
}

#[test]
fn a_read_only_member_stops_neither_a_refresh_nor_its_undoing() {
    for mode in [0o444, 0o644] {
        let sandbox = split("mine:team");
        sandbox.chmod("team", mode);
        let (before, import) = (sandbox.read("mine"), yaml(&login("k", "k", "u", "new")));
        sandbox.kubemoor("config import - --keep-context").stdin(import.clone()).ok().never_says("team");
        sandbox.kubemoor("config restore").ok();
        assert_eq!(sandbox.read("mine"), before);

        sandbox.kubemoor("config import -").stdin(import).ok().never_says("warning");
        let switched_in = if mode == 0o444 { "mine" } else { "team" };
        assert_eq!(parse(&sandbox.read(switched_in))["current-context"], "k");
        assert_eq!(entry(&parse(&sandbox.read("mine")), "user", "u")["token"], "new");
    }
}

#[test]
fn a_dry_run_over_two_members_prints_two_documents() {
    let mut sandbox = Sandbox::new();
    sandbox.kubemoor("eks update-kubeconfig --name prod").ok();
    let mut config = sandbox.config();
    sandbox.write("users", yaml(&json!({"users": config["users"].take()})));
    sandbox.write("rest", yaml(&config));
    sandbox.set("KUBECONFIG", "rest:users");
    let printed = sandbox.kubemoor("eks update-kubeconfig --name prod --dry-run").ok().stdout;
    assert_eq!(printed, format!("{}---\n{}", sandbox.read("rest"), sandbox.read("users")));
}
