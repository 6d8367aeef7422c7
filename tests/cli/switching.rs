//! Every command that changes the current context says so, and the way back that it prints works.

use crate::{
    support::{files::*, shell::Shell, *},
    transcript::*,
};

fn kubeconfig(name: &str) -> String {
    let server = cluster(&format!("https://{name}"));
    yaml(&single(name, server, json!({"token": name})))
}

/// With the contexts `other` and, as the current one, `name`. The file `new` can be imported.
fn machine(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("new", kubeconfig("new"));
    sandbox.write("first", kubeconfig("first"));
    sandbox.write(".kube/config", kubeconfig("other"));
    let import = sandbox.kubemoor("config import first");
    import.arg(&format!("--alias={name}")).ok();
    sandbox
}

#[track_caller]
fn ways_back(outcome: &Outcome) -> Vec<&str> {
    let lines = outcome.stderr.lines();
    let ways = lines.filter_map(|line| Some(line.split_once("; to go back: ")?.1));
    ways.collect()
}

#[track_caller]
fn go_back(sandbox: &Sandbox, outcome: &Outcome) {
    let [command] = ways_back(outcome)[..] else {
        panic!("not exactly one way back\n{outcome}");
    };
    sandbox.sh(command).ok();
}

fn current(sandbox: &Sandbox) -> String {
    let stdout = sandbox.kubemoor("config current").run().stdout;
    stdout.trim_end().to_owned()
}

#[test]
fn each_switch_names_both_contexts_and_its_way_back_works() {
    let _transcript = Transcript::start();
    let name = "-it's $HOME";
    for (command, to) in [
        ("config import new", "new"),
        ("config add --cluster-name prod --alias eks", "eks"),
        ("eks update-kubeconfig --name prod --alias eks", "eks"),
        ("config use other", "other"),
        ("config use -", "other"),
        ("config restore", "other"),
        ("config remove -- \"-it's $HOME\"", ""),
    ] {
        let sandbox = machine(name);
        let outcome = sandbox.kubemoor(command).ok().recorded();
        assert_eq!(current(&sandbox), to);
        let printed = usize::from(command.starts_with("eks"));
        assert_eq!(outcome.stdout.lines().count(), printed, "{outcome}");
        go_back(&sandbox, &outcome);
        assert_eq!(current(&sandbox), name, "{outcome}");
    }
}

#[test]
fn a_pruned_or_recovered_current_context_is_a_switch() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::with_teams(1);
    let account = fleet::account(0);
    sandbox.aws.add_in(&account, "us-east-1", "prod");
    let sync = "config sync --profile team-0 --alias '{name}' --prune";
    sandbox.kubemoor(sync).ok();
    sandbox.kubemoor("config use prod").ok();
    sandbox.aws.remove_in(&account, "us-east-1", "prod");
    go_back(&sandbox, &sandbox.kubemoor(sync).ok());
    assert_eq!(current(&sandbox), "prod");

    sandbox.kubemoor(sync).ok();
    sandbox.kubemoor("config restore --missing").ok().recorded();
}

#[test]
fn a_command_that_does_not_switch_offers_no_way_back() {
    let sandbox = machine("prod");
    for command in [
        "import new --dry-run",
        "import new --keep-context",
        "use prod",
        "remove other",
        "rename prod main",
    ] {
        let outcome = sandbox.kubemoor(&format!("config {command}")).ok();
        assert!(ways_back(&outcome).is_empty(), "{outcome}");
    }
}

#[test]
fn the_way_back_names_a_file_that_was_given_for_one_command() {
    for (flag, variable) in [("--kubeconfig 'a file'", ""), ("", "a file")] {
        let sandbox = machine("prod");
        sandbox.write("a file", kubeconfig("other"));
        let import = sandbox.kubemoor(&format!("config import new {flag}"));
        go_back(&sandbox, &import.env("KUBECONFIG", variable).ok());
        assert_eq!(parse(&sandbox.read("a file"))["current-context"], "other");
        assert_eq!(current(&sandbox), "prod");
    }
}

#[test]
fn over_several_files_a_switch_takes_effect_and_its_way_back_works() {
    for (command, to) in [
        ("import b", "b"),
        ("import new --kubeconfig a", "new"),
        ("use b", "b"),
        ("remove a", "b"),
    ] {
        let mut sandbox = machine("prod");
        for name in ["a", "b"] {
            sandbox.write(name, kubeconfig(name));
        }
        sandbox.set("KUBECONFIG", "a:b");
        let outcome = sandbox.kubemoor(&format!("config {command}")).ok();
        assert_eq!(current(&sandbox), to, "{outcome}");
        go_back(&sandbox, &outcome);
        assert_eq!(current(&sandbox), "a", "{outcome}");
    }
}

#[test]
fn a_switch_that_a_read_only_file_would_overrule_fails_and_writes_nothing() {
    let _transcript = Transcript::start();
    let mut sandbox = Sandbox::new();
    for name in ["a", "b"] {
        sandbox.write(name, kubeconfig(name));
    }
    sandbox.chmod("a", 0o444);
    sandbox.set("KUBECONFIG", "a:b");
    let import = "config import b";
    sandbox.kubemoor(import).refused(73);
    assert_eq!(sandbox.read("b"), kubeconfig("b"));
    sandbox.kubemoor(&format!("{import} --keep-context")).ok();
}

#[test]
fn in_a_shell_the_way_back_moves_only_that_shell() {
    for command in ["import new", "use prod", "remove other"] {
        let sandbox = machine("prod");
        let shell = Shell::open(sandbox.kubemoor("shell other"));
        let outcome = shell.kubemoor(&sandbox, &format!("config {command}")).ok();
        let [way_back] = ways_back(&outcome)[..] else {
            panic!("{outcome}");
        };
        shell.inside.run(sandbox.sh(way_back)).ok();
        let inside = shell.kubemoor(&sandbox, "config current").ok().stdout;
        assert_eq!((&*inside, &*current(&sandbox)), ("other\n", "prod"));
        shell.exit();
    }
}

#[test]
fn a_name_that_passes_to_another_files_context_is_a_switch() {
    let _transcript = Transcript::start();
    let mut sandbox = Sandbox::new();
    sandbox.write("a", kubeconfig("k"));
    sandbox.write("b", kubeconfig("k").replace("https://k", "https://later"));
    sandbox.set("KUBECONFIG", "a:b");
    let outcome = sandbox.kubemoor("config remove k").ok();
    go_back(&sandbox, &outcome.recorded());
    assert_eq!(sandbox.read("a"), kubeconfig("k"));
}

#[test]
fn a_switch_in_a_named_file_that_an_earlier_one_overrules_has_its_own_way_back() {
    let mut sandbox = machine("prod");
    sandbox.write("a", kubeconfig("a"));
    sandbox.write("b", kubeconfig("b"));
    sandbox.set("KUBECONFIG", "a:b");
    let outcome = sandbox.kubemoor("config import new --kubeconfig b").ok();
    go_back(&sandbox, &outcome);
    assert_eq!(parse(&sandbox.read("b"))["current-context"], "b");
    assert_eq!(current(&sandbox), "a");
}
