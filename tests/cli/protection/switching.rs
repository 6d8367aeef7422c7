//! The picker, `use` and `ns` on protected contexts.

use super::*;
use crate::{
    support::{shell::Shell, terminal::Terminal},
    transcript::*,
};

#[test]
fn picking_a_context_opens_it_for_shell_and_not_for_use() {
    let sandbox = machine();
    sandbox.script("client", &plugin(&sandbox, "prod"));
    for (command, keys, code) in [
        ("kubemoor shell", "prod\r", 0),
        ("kubemoor shell", "open\r", 67),
        ("kubemoor use && client", "prod\r", 67),
    ] {
        let terminal = Terminal::open();
        let running = terminal.spawn(sandbox.sh(command).env("SHELL", "client"));
        terminal.wait_for("to cancel");
        terminal.press(keys);
        running.finish().exits(code);
    }
}

#[test]
fn use_warns_exactly_when_clients_will_get_no_token() {
    let _transcript = Transcript::start();
    let sandbox = machine();
    sandbox.kubemoor("use prod").ok().recorded();
    assert_eq!(refusing(&sandbox), ["prod"]);
    sandbox.kubemoor("use open").ok().without_warning();
    sandbox.kubemoor("unlock prod").ok();
    sandbox.kubemoor("use prod").ok().without_warning();
    sandbox.kubemoor("lock").ok();
    let viewer = format!("config protect prod --viewer-role {}", aws::role("viewer"));
    sandbox.kubemoor(&viewer).ok();
    sandbox.kubemoor("use prod").ok().without_warning();
}

#[test]
fn use_warns_of_the_context_in_the_named_file() {
    let _transcript = Transcript::start();
    let sandbox = machine();
    sandbox.write("protected", sandbox.read(".kube/config"));
    sandbox.kubemoor("config unprotect prod").ok();
    sandbox.write("unprotected", sandbox.read(".kube/config"));
    let switch = |earlier: &str, named: &str| {
        let run = sandbox.kubemoor(&format!("use prod --kubeconfig {named}"));
        run.env("KUBECONFIG", format!("{earlier}:{named}")).ok()
    };
    switch("protected", "unprotected").never_says("is protected");
    switch("unprotected", "protected").recorded();
}

#[test]
fn a_shell_keeps_its_permission_through_ns_and_gives_it_to_no_other_context() {
    let sandbox = machine();
    sandbox.kubemoor(&format!("{} --protect", add("twin"))).ok();
    let shell = Shell::open(sandbox.kubemoor("shell prod"));
    for (switch, code) in [("ns web", 0), ("use twin", 67), ("ns db", 67), ("use -", 0)] {
        shell.kubemoor(&sandbox, switch).ok();
        current_client(&sandbox, &shell).run().exits(code);
    }
}

#[test]
fn a_shell_that_is_open_already_is_refused_once_its_context_is_protected() {
    let sandbox = machine();
    let shell = Shell::open(sandbox.kubemoor("shell open"));
    current_client(&sandbox, &shell).ok();
    sandbox.kubemoor("config protect open").ok();
    current_client(&sandbox, &shell).fails(67, "kubemoor shell open");
}

/// The plugin that kubectl would run in the shell.
fn current_client(sandbox: &Sandbox, shell: &Shell) -> Run {
    let config = parse(&sandbox.read(shell.inside.file()));
    let plugin = plugin_in(&config, config["current-context"].as_str().unwrap());
    shell.inside.run(sandbox.command(&plugin))
}

#[test]
fn shell_checks_the_namespace_of_a_protected_context_and_use_does_not_ask_it() {
    let sandbox = machine();
    let server = api_server::start("prod", &["127.0.0.1"]);
    sandbox.aws.add_at("prod", &server, &pki::SHARED.pem());
    sandbox.kubemoor(&add("prod")).ok();
    for (command, code) in [
        ("shell prod -n wbe", 64),
        ("shell prod -n web", 0),
        ("use prod -n wbe", 0),
    ] {
        let terminal = Terminal::open();
        let run = sandbox.kubemoor(command).env("SHELL", "true");
        terminal.spawn(run).finish().exits(code);
    }
}

/// starship runs each module's `when`, and shows the output of its `command` if that succeeds.
#[test]
fn the_manuals_starship_snippet_shows_one_module_for_each_kind_of_context() {
    let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
    let manual: String = pages
        .filter_map(|page| std::fs::read_to_string(page.unwrap().path()).ok())
        .collect();
    let sandbox = machine();
    for context in ["open", "prod"] {
        sandbox.kubemoor(&format!("use {context} -n web")).ok();
        let mut shown = Vec::new();
        for module in manual.split("\n[custom.kubemoor").skip(1) {
            let field = |key: &str| {
                let (_, rest) = module.split_once(&format!("\n{key} = '")).unwrap();
                rest.split_once("'\n").unwrap().0
            };
            if sandbox.sh(field("when")).run().code == 0 {
                let output = sandbox.sh(field("command")).ok().stdout;
                shown.push((output, field("format").contains("red")));
            }
        }
        assert_eq!(shown, [(format!("{context}:web\n"), context == "prod")]);
    }
}
