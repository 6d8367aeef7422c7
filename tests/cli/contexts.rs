use crate::{
    support::{files::*, *},
    transcript::*,
};

const SHARED: &str = "\
# my clusters
clusters:
- name: one
  cluster: {server: https://one}
# the lab
- name: two # goes with its entry
  cluster: {server: https://two}
contexts:
- {name: a, context: {cluster: one, user: me}}
- {name: b, context: {cluster: two, user: me, namespace: web}}
- {name: lost, context: {cluster: gone}}
current-context: b # for now
users:
- name: me
  user: {token: SECRET-me}
";

#[test]
fn use_changes_one_word_and_refuses_what_kubectl_could_not_use() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.kubemoor("config use a").refused(72);
    assert!(sandbox.list(".").is_empty());
    sandbox.write(".kube/config", SHARED);
    sandbox.kubemoor("config use a").ok();
    sandbox.kubemoor("config use 'b '").refused(72);
    sandbox.kubemoor("config use lost").refused(72);
    assert_eq!(
        sandbox.read(".kube/config"),
        SHARED.replace("context: b #", "context: a #")
    );
}

#[test]
fn remove_drops_what_only_that_context_used() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", SHARED);
    sandbox.kubemoor("config remove b").ok();
    let gone = ["two", "name: b"];
    let expected: String = SHARED
        .split_inclusive('\n')
        .filter(|line| !gone.iter().any(|word| line.contains(word)))
        .collect();
    assert_eq!(
        sandbox.read(".kube/config"),
        expected.replace("context: b #", "context: \"\" #")
    );
    sandbox.kubemoor("config remove a").ok();
    sandbox.kubemoor("config remove lost").ok();
    assert_eq!(
        sandbox.read(".kube/config"),
        "# my clusters\nclusters: []\n# the lab\ncontexts: []\ncurrent-context: \"\" # for now\nusers: []\n"
    );
    sandbox.kubemoor("config remove a").refused(72);
}

#[test]
fn use_and_remove_see_every_member_of_kubeconfig() {
    let mut sandbox = Sandbox::new();
    sandbox.write("first", "contexts:\n- {name: c, context: {cluster: two}}\n");
    sandbox.write("second", SHARED);
    sandbox.set("KUBECONFIG", "first:second");
    sandbox.kubemoor("config use b").ok();
    assert_eq!(parse(&sandbox.read("first"))["current-context"], "b");
    sandbox.kubemoor("config remove b").ok();
    let (first, second) = (
        parse(&sandbox.read("first")),
        parse(&sandbox.read("second")),
    );
    assert_eq!(
        (&first["current-context"], &second["current-context"]),
        (&json!(""), &json!(""))
    );
    assert_eq!(names(&second, "clusters"), ["one", "two"]);
}

#[test]
fn list_shows_each_context_as_a_table_or_json() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.kubemoor("config list").refused(72);
    sandbox.write(".kube/config", SHARED);
    sandbox.kubemoor("config list").ok().recorded();
    let listed = sandbox.kubemoor("config list --output json").ok().json();
    assert_eq!(
        (
            names(&listed, "contexts").len(),
            &listed["contexts"][1]["current"]
        ),
        (3, &json!(true))
    );
}

#[test]
fn remove_leaves_a_shadowed_namesake_and_takes_two_spellings_for_one_file() {
    let sandbox = Sandbox::new();
    let namesake = "users:\n- {name: a, user: {token: other}}\n";
    sandbox.write(
        "first",
        yaml(&single("a", cluster("https://a"), json!({"token": "t"}))),
    );
    sandbox.write("second", namesake);
    sandbox
        .kubemoor("config remove a")
        .env("KUBECONFIG", "first:./first:second")
        .ok();
    assert_eq!(
        (
            &parse(&sandbox.read("first"))["users"],
            sandbox.read("second").as_str()
        ),
        (&json!([]), namesake)
    );
}
