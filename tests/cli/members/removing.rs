//! What `config remove` leaves to the other members, and what it says of them.

use super::*;
use crate::transcript::*;

#[test]
fn what_another_member_uses_stays_also_under_the_flag() {
    let _transcript = Transcript::start();
    for order in ["a:b", "b:a"] {
        let sandbox = two(&login("one", "k", "u", "kept"), &borrower());
        sandbox
            .kubemoor("config remove two --kubeconfig a")
            .env("KUBECONFIG", order)
            .refused(72);
        sandbox
            .kubemoor("config remove one --kubeconfig a")
            .env("KUBECONFIG", order)
            .ok();
        assert_eq!(
            entry(&parse(&sandbox.read("a")), "user", "u")["token"],
            "kept"
        );
    }
}

#[test]
fn removing_a_context_says_what_takes_its_place() {
    let _transcript = Transcript::start();
    let first = login("dev", "dev", "dev", "dev");
    let said = |second| two(&first, &second).kubemoor("config remove dev").ok();
    said(login("prod", "prod", "prod", "prod")).recorded();
    said(login("dev", "prod", "prod", "prod")).recorded();
    said(borrower()).without_warning();
}

#[test]
fn removing_from_a_named_member_says_where_kubectl_goes_next() {
    let _transcript = Transcript::start();

    let remove = |second: &Value, order| {
        let sandbox = two(&login("dev", "dev", "dev", "dev"), second);
        sandbox.write("empty", "");
        sandbox
            .kubemoor("config remove dev --kubeconfig a")
            .env("KUBECONFIG", order)
            .ok()
    };
    let prod = login("prod", "prod", "prod", "prod");
    remove(&prod, "empty:a:b").recorded();
    remove(&prod, "b:a").without_warning();
    let mut both = prod.clone();
    both["contexts"] =
        json!([prod["contexts"][0], {"name": "dev", "context": {"cluster": "prod"}}]);
    remove(&both, "a:b").recorded();
    remove(&both, "b:a").without_warning();
}

#[test]
fn removing_from_a_named_member_says_if_anothers_current_context_now_dangles() {
    let _transcript = Transcript::start();
    for order in ["a:b", "b:a"] {
        let sandbox = two(&json!({"current-context": "p"}), &login("p", "p", "p", "p"));
        let run = sandbox
            .kubemoor("config remove p --kubeconfig b")
            .env("KUBECONFIG", order);
        run.ok().recorded();
    }
}

#[test]
fn a_removed_contexts_entries_do_not_stay_to_shadow_its_namesakes() {
    for (order, flag) in [
        ("a:b", ""),
        ("a:b", "--kubeconfig a"),
        ("b:a", "--kubeconfig a"),
    ] {
        let sandbox = two(
            &login("k", "k", "u", "SECRET-a"),
            &login("k", "k", "u", "SECRET-b"),
        );
        sandbox
            .kubemoor(&format!("config remove k {flag}"))
            .env("KUBECONFIG", order)
            .ok();
        assert_eq!(
            ["a", "b"].map(|name| sandbox.read(name).contains("SECRET")),
            [false, true]
        );
    }
}

/// In every layout, context `k` and the other member's contexts name cluster `k` and user `u`.
#[test]
fn a_removal_never_joins_one_members_credentials_to_anothers_server() {
    let member = |name: &str, has_cluster: bool, has_user: bool, contexts: &[&str]| {
        let mut config = login("k", "k", "u", name);
        config["clusters"][0]["cluster"]["server"] = json!(format!("https://{name}"));
        let context = config["contexts"][0]["context"].clone();
        config["contexts"] = contexts
            .iter()
            .map(|name| json!({"name": name, "context": context}))
            .collect();
        for (list, _) in [("clusters", has_cluster), ("users", has_user)]
            .iter()
            .filter(|(_, has)| !has)
        {
            config[list] = json!([]);
        }
        config
    };
    let pair = |members: &[&Value]| {
        ["/clusters/0/cluster/server", "/users/0/user/token"].map(|field| {
            members
                .iter()
                .find_map(|member| member.pointer(field).cloned())
        })
    };
    for (layout, contexts) in (0..16)
        .flat_map(|layout| [&["k"][..], &["other"], &["k", "other"]].map(|them| (layout, them)))
    {
        let [a_cluster, a_user, b_cluster, b_user] = [1, 2, 4, 8].map(|bit| layout & bit != 0);
        let (a, b) = (
            member("a", a_cluster, a_user, &["k"]),
            member("b", b_cluster, b_user, contexts),
        );
        for flag in ["", "--kubeconfig a"] {
            let sandbox = two(&a, &b);
            sandbox.kubemoor(&format!("config remove k {flag}")).ok();
            let after = pair(&[&parse(&sandbox.read("a")), &parse(&sandbox.read("b"))]);
            let takes_its_own = contexts == ["k"] && b_cluster && b_user;
            let expected = if takes_its_own {
                pair(&[&b])
            } else {
                pair(&[&a, &b])
            };
            assert_eq!(after, expected, "layout {layout:04b}, {contexts:?} {flag}");
        }
    }
}

#[test]
fn an_uncovered_context_does_not_take_the_removed_ones_user_to_its_own_server() {
    let _transcript = Transcript::start();
    let mut second = login("k", "theirs", "u", "");
    second["users"].take();
    let sandbox = two(&login("k", "mine", "u", "SECRET-mine"), &second);
    let refusal = sandbox.kubemoor("config remove k").refused(64);
    let (_, cure) = refusal
        .stderr
        .split_once("remove that context first: ")
        .unwrap();
    sandbox.sh(cure).ok();
    sandbox.kubemoor("config remove k").ok();
    assert!(!sandbox.read("a").contains("SECRET"));
}
