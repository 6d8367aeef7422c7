//! Edits while `KUBECONFIG` has several members.

mod pairing;
mod removing;
mod secrets;

use crate::{
    support::{files::*, *},
    transcript::*,
};

/// A context on `https://SERVER`, whose cluster is named after the server.
fn login(context: &str, server: &str, user: &str, token: &str) -> Value {
    let mut config = single(
        server,
        cluster(&format!("https://{server}")),
        json!({"token": token}),
    );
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
    let writers = members
        .iter()
        .zip(["a:b:c:d", "d:c:b:a"].iter().cycle())
        .map(|(name, order)| {
            let import = yaml(&login(name, name, "admin", name));
            sandbox.write(&format!("new-{name}"), import);
            sandbox
                .kubemoor(&format!("config import new-{name} --keep-context"))
                .env("KUBECONFIG", order)
        });
    // A foreign lock holds the first writer up until all have started.
    let markers = members.map(|name| sandbox.write(&format!("{name}.lock"), ""));
    let running: Vec<_> = writers.map(Run::spawn).collect();
    std::thread::sleep(std::time::Duration::from_millis(300));
    markers
        .iter()
        .for_each(|marker| std::fs::remove_file(marker).unwrap());
    running
        .into_iter()
        .for_each(|writer| drop(writer.finish().exits(0)));
    let mut users = std::collections::HashSet::new();
    for name in members {
        let config = parse(&sandbox.read(name));
        let user = entry(&config, "context", name)["user"]
            .as_str()
            .unwrap()
            .to_owned();
        assert_eq!(entry(&config, "user", &user)["token"], name);
        assert!(users.insert(user), "two members define one user");
    }
}

#[test]
fn guards_are_taken_in_one_order_so_that_no_two_writers_wait_for_each_other() {
    let sandbox = Sandbox::new();
    for name in ["a", "b", "new"] {
        sandbox.write(name, yaml(&login(name, name, name, "token")));
    }
    let first = std::fs::File::create(sandbox.path(".a.kubemoor-lock")).unwrap();
    first.lock().unwrap();
    for (order, command) in [
        ("a:b", "import new"),
        ("b:a", "import new"),
        ("b:a", "import new --kubeconfig b"),
        ("b:a", "use a"),
        ("b:a", "remove b"),
        ("a:b", "remove b --kubeconfig b"),
    ] {
        let run = sandbox.kubemoor(&format!("config {command} --lock-timeout 0"));
        run.env("KUBECONFIG", order).fails(74, ".a.kubemoor-lock");
        assert!(
            !sandbox.path(".b.kubemoor-lock").exists(),
            "{command} on {order} took b's guard first"
        );
    }
}

#[test]
fn a_read_only_member_stops_neither_a_refresh_nor_its_undoing() {
    for mode in [0o444, 0o644] {
        let sandbox = split("mine:team");
        sandbox.chmod("team", mode);
        let (before, import) = (sandbox.read("mine"), yaml(&login("k", "k", "u", "new")));
        sandbox
            .kubemoor("config import - --keep-context")
            .stdin(import.clone())
            .ok()
            .never_says("team");
        sandbox.kubemoor("config restore").ok();
        assert_eq!(sandbox.read("mine"), before);

        sandbox
            .kubemoor("config import -")
            .stdin(import)
            .ok()
            .without_warning();
        let switched_in = if mode == 0o444 { "mine" } else { "team" };
        assert_eq!(parse(&sandbox.read(switched_in))["current-context"], "k");
        assert_eq!(
            entry(&parse(&sandbox.read("mine")), "user", "u")["token"],
            "new"
        );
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
    let printed = sandbox
        .kubemoor("eks update-kubeconfig --name prod --dry-run")
        .ok()
        .stdout;
    assert_eq!(
        printed,
        format!("{}---\n{}", sandbox.read("rest"), sandbox.read("users"))
    );
}

/// `team` has context `prod`, as `config add` writes it, and `mine` comes first and is empty.
fn behind_mine() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox
        .kubemoor("config add --cluster-name prod --alias prod --kubeconfig team")
        .ok();
    sandbox.write("mine", "");
    sandbox.set("KUBECONFIG", "mine:team");
    sandbox
}

fn two(first: &Value, second: &Value) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.write("a", yaml(first));
    sandbox.write("b", yaml(second));
    sandbox.set("KUBECONFIG", "a:b");
    sandbox
}

const AS_ADMIN: &str =
    "config add --cluster-name prod --alias admin --role-arn arn:aws:iam::111122223333:role/admin";

#[test]
fn a_named_member_takes_no_name_that_a_later_one_needs() {
    let _transcript = Transcript::start();
    let sandbox = behind_mine();
    let team = sandbox.read("team");
    sandbox
        .kubemoor(&format!("{AS_ADMIN} --kubeconfig mine"))
        .ok()
        .without_warning();
    let mine = parse(&sandbox.read("mine"));
    assert_eq!(
        (names(&mine, "users"), names(&mine, "clusters").len()),
        (vec!["admin".to_owned()], 1)
    );
    assert_eq!(
        (mine["current-context"].as_str(), sandbox.read("team")),
        (Some("admin"), team)
    );

    let mut import = login("dev", "k", "u", "dev");
    import["clusters"][0]["cluster"]["server"] = json!("https://dev");
    let sandbox = two(&json!({}), &login("prod", "k", "u", "prod"));
    sandbox.write("new", yaml(&import));
    sandbox
        .kubemoor("config import new --kubeconfig a")
        .refused(64);
    sandbox
        .kubemoor("config import new --kubeconfig a --overwrite")
        .ok();
    assert_eq!(
        *entry(&parse(&sandbox.read("a")), "context", "dev"),
        json!({"cluster": "k@dev", "user": "u@k"})
    );
}

#[test]
fn a_named_member_gets_a_whole_copy_of_a_later_ones_entries() {
    let (mut sandbox, mut team) = (Sandbox::new(), login("k", "k", "u", "old"));
    team["users"][0]["user"] = json!({"tokenFile": "token"});
    team["clusters"][0]["cluster"]["proxy-url"] = json!("http://proxy");
    sandbox.write("team/config", yaml(&team));
    sandbox.write("team/token", "old");
    sandbox.set("KUBECONFIG", "mine:team/config");
    sandbox
        .kubemoor("config import team/config --kubeconfig mine")
        .ok();
    let mine = parse(&sandbox.read("mine"));
    assert_eq!(
        entry(&mine, "user", "u")["tokenFile"],
        json!(sandbox.path("team/token"))
    );
    assert_eq!(entry(&mine, "cluster", "k")["proxy-url"], "http://proxy");
    assert_eq!(mine["current-context"], "k");
}

#[test]
fn a_read_only_member_gets_no_new_entry_and_stops_no_refresh_that_changes_nothing() {
    let sandbox = behind_mine();
    sandbox.chmod("team", 0o444);
    sandbox
        .kubemoor("config add --cluster-name prod --alias prod")
        .changes_no_file();
    sandbox.kubemoor(AS_ADMIN).ok();
    assert_eq!(
        entry(&parse(&sandbox.read("mine")), "context", "admin")["user"],
        "admin"
    );
}

/// Context `two`, on the cluster and user of `login("one", "k", "u", _)`.
fn borrower() -> Value {
    json!({"contexts": [{"name": "two", "context": {"cluster": "k", "user": "u"}}]})
}

#[cfg(target_os = "linux")]
#[test]
fn a_member_that_is_being_written_is_waited_for() {
    use std::io::Write;
    let _transcript = Transcript::start();
    let sandbox = two(&login("one", "k", "u", "kept"), &borrower());
    let mut truncated = std::fs::File::create(sandbox.path("b")).unwrap();
    sandbox
        .kubemoor("config remove one --lock-timeout 0.2")
        .refused(74);
    let remover = sandbox.kubemoor("config remove one").spawn();
    std::thread::sleep(std::time::Duration::from_millis(300));
    truncated.write_all(yaml(&borrower()).as_bytes()).unwrap();
    drop(truncated);
    remover.finish().exits(0);
    assert_eq!(
        entry(&parse(&sandbox.read("a")), "user", "u")["token"],
        "kept"
    );
}

#[test]
fn a_cut_off_member_is_refused_before_another_is_written() {
    let _transcript = Transcript::start();
    let sandbox = two(&borrower(), &json!({}));
    sandbox.write("b", "");
    for login in [
        login("one", "k", "u", "token"),
        login("last", "last", "last", "token"),
    ] {
        sandbox
            .kubemoor("config import - --kubeconfig b")
            .env("KUBECONFIG", "")
            .stdin(yaml(&login))
            .ok();
    }
    sandbox.kubemoor("config remove one").ok();
    let whole = sandbox.read("b");
    sandbox.write(
        "b",
        &whole[..whole.rfind("name: last").unwrap() + "name: la".len()],
    );
    sandbox.kubemoor("config remove two").refused(72);
    assert_eq!(parse(&sandbox.read("a")), borrower());
}

#[test]
fn a_member_whose_in_place_write_was_killed_is_recovered() {
    let _transcript = Transcript::start();
    let sandbox = two(&json!({}), &borrower());
    let (old, new) = (yaml(&login("one", "k", "u", "kept")), "{".repeat(100));
    sandbox.write("a", format!("{}{}", &new[..10], &old[10..]));
    sandbox.write(".a.kubemoor-backup", old);
    sandbox.write(".a.kubemoor-new", new);
    sandbox.kubemoor("config use two").ok().recorded();
    assert_eq!(
        entry(&parse(&sandbox.read("a")), "user", "u")["token"],
        "kept"
    );
}

#[test]
fn a_lock_on_the_second_member_stops_the_edit_before_the_first_is_written() {
    let sandbox = split("team:mine");
    sandbox.write("mine.lock", "");
    let team = sandbox.read("team");
    sandbox
        .kubemoor("config remove k --lock-timeout 0")
        .fails(74, "mine.lock");
    assert_eq!(sandbox.read("team"), team);
}

#[test]
fn members_that_do_not_exist_yet_never_take_the_same_name() {
    for orders in [["a:b", "b:a"], ["x/a:y/b", "y/b:x/a"]]
        .iter()
        .cycle()
        .take(10)
    {
        let sandbox = Sandbox::new();
        let writers = ["one", "two"].iter().zip(orders).map(|(server, order)| {
            sandbox.write(server, yaml(&login("same", server, "u", "token")));
            sandbox
                .kubemoor(&format!("config import {server}"))
                .env("KUBECONFIG", order)
        });
        let running: Vec<_> = writers.map(Run::spawn).collect();
        let mut codes: Vec<_> = running
            .into_iter()
            .map(|writer| writer.finish().code)
            .collect();
        codes.sort();
        assert_eq!(codes, [0, 64]);
    }
}

#[test]
fn a_member_that_our_last_write_created_counts_for_restore() {
    let _transcript = Transcript::start();
    let sandbox = split("new:mine:team");
    sandbox.kubemoor("config use k").ok();
    sandbox.kubemoor("eks update-kubeconfig --name prod").ok();
    sandbox.kubemoor("config restore").refused(64);
}

#[test]
fn two_hard_links_are_one_member() {
    let mut sandbox = Sandbox::new();
    std::fs::hard_link(
        sandbox.write("a", yaml(&login("k", "k", "u", "SECRET"))),
        sandbox.path("b"),
    )
    .unwrap();
    sandbox.set("KUBECONFIG", "a:b");
    sandbox.kubemoor("config remove k").ok();
    assert!(
        !sandbox.read("b").contains("SECRET") && parse(&sandbox.read("b"))["current-context"] == ""
    );
}

#[test]
fn a_tilde_that_kubectl_would_not_expand_is_named() {
    let _transcript = Transcript::start();
    let mut sandbox = Sandbox::new();
    sandbox.set("KUBECONFIG", "~/quoted");
    sandbox
        .kubemoor("config add --cluster-name prod")
        .ok()
        .recorded();
    assert!(sandbox.read("quoted").contains("prod"));
    sandbox.kubemoor("config list").ok().recorded();
    let doctor = || sandbox.kubemoor("doctor --offline -o json");
    doctor().run().exits(72).problems_recorded();
    doctor()
        .env("KUBECONFIG", "quoted:~/other")
        .ok()
        .problems_recorded();
}

#[test]
fn a_dangling_context_is_never_completed_with_another_servers_entry() {
    let after = |lacking: &str, command: &str, import: Value| {
        let (sandbox, mut config) = (Sandbox::new(), login("old", "k", "u", "old"));
        config[lacking].take();
        sandbox.write(".kube/config", yaml(&config));
        sandbox.kubemoor(command).stdin(yaml(&import)).ok();
        names(&sandbox.config(), lacking)
    };
    assert_eq!(
        after(
            "users",
            "config import -",
            login("new", "other", "u", "new")
        ),
        ["u@other"]
    );
    assert_eq!(
        after("users", "config import -", login("new", "k", "u", "new")),
        ["u"]
    );
    assert_eq!(
        after("clusters", "config import -", login("new", "k", "v", "new")),
        ["k@new"]
    );
    assert_eq!(
        after("clusters", "config import -", login("old", "k", "u", "new")),
        ["k"]
    );

    let sandbox = behind_mine();
    let mut config = login("old", "k", "admin", "old");
    config["users"].take();
    sandbox.write("mine", yaml(&config));
    sandbox.kubemoor(AS_ADMIN).ok();
    assert_eq!(
        entry(&parse(&sandbox.read("team")), "context", "admin")["user"],
        "admin@2"
    );
}

#[test]
fn a_broken_member_does_not_stop_an_edit_to_the_one_that_is_named() {
    let _transcript = Transcript::start();
    let sandbox = behind_mine();
    sandbox.write("team", "a: [");
    sandbox
        .kubemoor("config add --cluster-name prod --alias p")
        .refused(72);
    sandbox
        .kubemoor("config add --cluster-name prod --alias p --kubeconfig mine")
        .ok()
        .recorded();
    sandbox
        .kubemoor("config remove p --kubeconfig mine")
        .ok()
        .recorded();
    let mine = parse(&sandbox.read("mine"));
    assert_eq!(
        ["contexts", "clusters", "users"].map(|list| names(&mine, list).len()),
        [0, 1, 1]
    );
}

#[test]
fn a_dry_run_prints_a_read_only_file_that_is_up_to_date() {
    let sandbox = Sandbox::new();
    sandbox.kubemoor("eks update-kubeconfig --name prod").ok();
    sandbox.chmod(".kube/config", 0o444);
    let printed = sandbox
        .kubemoor("eks update-kubeconfig --name prod --dry-run")
        .ok()
        .stdout;
    assert_eq!(printed, sandbox.read(".kube/config"));
}

#[test]
fn a_broken_earlier_member_is_named_and_hides_no_other_warning() {
    let _transcript = Transcript::start();
    let sandbox = two(&login("k", "k", "u", "old"), &json!({}));
    sandbox.write("bad", "a: [");
    let run = sandbox
        .kubemoor("config import a --kubeconfig b")
        .env("KUBECONFIG", "a:bad:b");
    run.ok().recorded();
}

#[test]
fn a_switch_in_a_named_member_says_if_an_earlier_one_overrules_it() {
    let _transcript = Transcript::start();
    let sandbox = two(&login("q", "q", "q", "q"), &login("p", "p", "p", "p"));
    let switch = |order| {
        sandbox
            .kubemoor("config use p --kubeconfig b")
            .env("KUBECONFIG", order)
            .ok()
    };
    switch("a:b").recorded();
    switch("b:a").without_warning();
}
