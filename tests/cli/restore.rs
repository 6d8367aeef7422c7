use crate::{
    support::{files::*, *},
    transcript::*,
};

fn with_history() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", large(3));
    sandbox.kubemoor("config add --cluster-name prod").ok();
    let good = sandbox.read(".kube/config");
    (sandbox, good)
}

#[test]
fn it_undoes_our_last_write_and_then_that_undoing() {
    let _transcript = Transcript::start();
    let (sandbox, after) = with_history();
    sandbox
        .kubemoor("config restore --dry-run")
        .ok()
        .says("- server: https://prod.eks.test");
    for expected in [large(3), after] {
        sandbox.kubemoor("config restore").ok();
        assert_eq!(sandbox.read(".kube/config"), expected);
    }
    sandbox.kubemoor("config restore 99").refused(72);
}

#[test]
fn it_brings_back_a_file_that_is_broken_cut_off_or_gone() {
    let (sandbox, good) = with_history();
    let cut_in_a_value = &good[..good.find("eks.test\n  name").unwrap()];
    let cut_in_a_named_entry = &good[..good.find("get-token").unwrap() + 3];
    for wreck in [
        "users: [\"SECRET-a",
        cut_in_a_value,
        cut_in_a_named_entry,
        "\0\0\0",
    ] {
        sandbox.write(".kube/config", wreck);
        sandbox
            .kubemoor("config add --cluster-name prod")
            .fails(72, "kubemoor config restore");
        sandbox.kubemoor("config restore").ok();
        assert_eq!(sandbox.read(".kube/config"), good);
    }
    std::fs::remove_dir_all(sandbox.path(".kube")).unwrap();
    sandbox.kubemoor("config restore").ok();
    assert_eq!(sandbox.read(".kube/config"), good);
}

#[test]
fn no_burst_of_writes_pushes_out_the_version_from_before_a_wreck() {
    let _transcript = Transcript::start();
    let (sandbox, good) = with_history();
    sandbox.write(".kube/config", "");
    sandbox
        .kubemoor("config add --cluster-name prod")
        .ok()
        .recorded();
    for n in 0..30 {
        sandbox
            .kubemoor(&format!("config add --cluster-name prod --alias a{n}"))
            .ok();
        // Another writer keeps dropping an entry, and each time a version is pinned.
        sandbox.write(
            ".kube/config",
            sandbox
                .read(".kube/config")
                .replace(&format!("name: a{n}\n"), "name: x\n")
                .replace("name: x\n", &format!("name: b{n}\n")),
        );
    }
    let listed = sandbox
        .kubemoor("config restore --list --output json")
        .ok()
        .json();
    assert!(listed["versions"].as_array().unwrap().len() <= 16);
    sandbox
        .kubemoor("config restore --list")
        .ok()
        .says("pinned 4");
    sandbox.kubemoor("config restore 2").ok();
    assert_eq!(sandbox.read(".kube/config"), good);
}

#[test]
fn history_is_private_and_can_be_purged() {
    let _transcript = Transcript::start();
    let (sandbox, _) = with_history();
    let kept = sandbox.files(".local");
    assert!(
        kept.len() == 3
            && kept.keys().all(|name| sandbox.mode(name) == 0o600)
            && sandbox.mode(".local/state/kubemoor") == 0o700
    );
    sandbox.kubemoor("config restore --purge --dry-run").ok();
    assert_eq!(sandbox.files(".local"), kept);
    sandbox.kubemoor("config restore --purge").ok();
    assert!(sandbox.files(".local").is_empty());
    sandbox.kubemoor("config restore").refused(72);
}

#[test]
fn only_the_old_history_of_a_deleted_file_is_pruned() {
    let _transcript = Transcript::start();
    const HISTORIES: &str = ".local/state/kubemoor/history/v1";
    let sandbox = Sandbox::new();
    let add = |file: &str| {
        sandbox
            .kubemoor(&format!(
                "config add --cluster-name prod --kubeconfig {file}"
            ))
            .ok()
    };
    add("stays");
    add("long-gone");
    for name in sandbox.list(HISTORIES) {
        let directory = std::fs::File::open(sandbox.path(&format!("{HISTORIES}/{name}"))).unwrap();
        directory.set_modified(in_seconds(-31 * 86400)).unwrap();
    }
    add("just-gone");
    sandbox.command("rm long-gone just-gone").ok();
    add("new");
    sandbox
        .kubemoor("config restore --kubeconfig long-gone")
        .refused(72);
    sandbox
        .kubemoor("config restore --kubeconfig just-gone")
        .ok();
    sandbox
        .kubemoor("config restore --list --kubeconfig stays")
        .ok()
        .says("written");
}

fn versions(sandbox: &Sandbox) -> Vec<Value> {
    let listed = sandbox
        .kubemoor("config restore --list --output json")
        .ok()
        .json();
    listed["versions"].as_array().unwrap().clone()
}

#[test]
fn switches_use_up_no_version_and_nothing_pushes_out_the_one_before_a_migration() {
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", large(3));
    sandbox.kubemoor("config migrate").ok();
    for n in 0..6 {
        sandbox
            .kubemoor(&format!("config use old-{}", (n + 1) % 3))
            .ok();
        sandbox.kubemoor(&format!("config namespace n{n}")).ok();
    }
    let kinds: Vec<_> = versions(&sandbox)
        .iter()
        .map(|version| version["kind"].clone())
        .collect();
    assert_eq!(kinds, ["switched", "switched", "written", "pinned"]);

    let switched = sandbox.read(".kube/config");
    sandbox.kubemoor("config add --cluster-name prod").ok();
    sandbox.kubemoor("config restore").ok();
    assert_eq!(sandbox.read(".kube/config"), switched);
    for n in 0..11 {
        sandbox
            .kubemoor(&format!("config add --cluster-name prod --alias a{n}"))
            .ok();
    }
    sandbox.kubemoor("config restore 1").ok();
    assert_eq!(sandbox.read(".kube/config"), large(3));
}

#[test]
fn the_list_says_what_each_version_changed() {
    let (sandbox, _) = with_history();
    for command in ["rename old-1 new", "migrate", "remove old-2", "use new"] {
        sandbox.kubemoor(&format!("config {command}")).ok();
    }
    let changes: Vec<_> = versions(&sandbox)
        .iter()
        .map(|version| version["changes"].clone())
        .collect();
    let added = format!("added context `{0}`; switched to `{0}`", arn("prod"));
    let renamed = "added context `new`; removed context `old-1`";
    let expected = [
        "switched to `new`",
        "removed context `old-2`",
        "changed 3 users",
        renamed,
        &added,
        "the oldest that is kept",
    ];
    assert_eq!(changes, expected);
}

#[test]
fn lost_entries_are_reported_and_come_back_beside_the_newer_ones() {
    let _transcript = Transcript::start();
    let (sandbox, good) = with_history();
    sandbox.write(
        ".kube/config",
        yaml(&single(
            "newer",
            cluster("https://newer"),
            json!({"token": "t"}),
        )),
    );
    sandbox
        .kubemoor("doctor --offline")
        .run()
        .says("config restore --missing");
    let warned = sandbox
        .kubemoor("config add --cluster-name prod --alias newest")
        .ok();
    let cure = warned.stderr.split('`').nth(1).unwrap();
    assert!(
        cure.starts_with("kubemoor config restore --missing"),
        "{warned}"
    );

    sandbox
        .kubemoor("config restore --missing --dry-run")
        .ok()
        .stderr_recorded();
    sandbox.sh(cure).ok().without_warning();
    let (config, good) = (sandbox.config(), parse(&good));
    assert_eq!(
        names(&config, "contexts"),
        ["newer", "newest", "old-0", "old-1", "old-2", &arn("prod")]
    );
    assert_eq!(config["current-context"], "newest");
    for kind in ["cluster", "user"] {
        assert_eq!(
            entry(&config, kind, &arn("old-2")),
            entry(&good, kind, &arn("old-2"))
        );
    }
    sandbox.kubemoor("config restore --missing").refused(72);
}

#[test]
fn users_that_a_torn_write_dropped_come_back_for_the_contexts_that_lack_them() {
    let (sandbox, good) = with_history();
    sandbox.write(".kube/config", &good[..good.find("users:").unwrap()]);
    sandbox.kubemoor("config restore --missing").ok();
    assert_eq!(sandbox.config(), parse(&good));
}

const COMMENTED: &str = "\
clusters:
- name: a
  cluster: {server: 'https://a'}
# the one that matters
- name: prod # careful
  cluster:
    # through the VPN
    server: https://prod
- name: b
  cluster: {server: 'https://b'}
contexts:
  # first
  - name: prod
    context: {cluster: prod, user: prod} # ours

  - name: a
    context: {cluster: a}
  - name: b
    context: {cluster: b}
current-context: a
users:
# the only one
- name: prod
  user:
    token: SECRET-prod # until May
";

#[test]
fn our_own_removal_comes_back_in_its_place_with_its_comments() {
    let _transcript = Transcript::start();
    for newline in ["\n", "\r\n"] {
        let sandbox = Sandbox::new();
        let original = COMMENTED.replace('\n', newline);
        sandbox.write(".kube/config", &original);
        for command in ["remove prod", "rename b c", "use c"] {
            sandbox.kubemoor(&format!("config {command}")).ok();
        }
        let undone = sandbox.kubemoor("config restore").ok().recorded();
        let (_, cure) = undone.stderr.split_once("to bring them back: ").unwrap();
        sandbox.sh(cure.lines().next().unwrap()).ok().recorded();
        sandbox.kubemoor("config rename c b").ok();
        assert_eq!(sandbox.read(".kube/config"), original);
        sandbox.kubemoor("config restore --missing").refused(72);
    }
}

#[test]
fn a_lost_context_whose_name_is_taken_is_told_of_and_comes_back_as_advised() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", large(3));
    sandbox.kubemoor("config remove old-1").ok();
    sandbox.kubemoor("config rename old-2 old-1").ok();
    let told = sandbox.kubemoor("config restore --missing").ok().recorded();
    let (_, rest) = told.stderr.split_once("and then run: ").unwrap();

    sandbox.kubemoor("config rename old-1 other").ok();
    let advice = rest.lines().next().unwrap();
    sandbox.sh(advice).ok().recorded();
    let config = sandbox.config();
    assert_eq!(entry(&config, "context", "old-1")["cluster"], arn("old-1"));
    assert_eq!(entry(&config, "context", "other")["cluster"], arn("old-2"));
}
