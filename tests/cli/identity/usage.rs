//! What people type first.

use crate::{
    support::{terminal::Terminal, *},
    transcript::*,
};

#[test]
fn no_arguments_give_a_person_the_help_and_a_client_an_error() {
    let (sandbox, terminal) = (Sandbox::new(), Terminal::open());
    terminal.spawn(sandbox.kubemoor("")).finish().exits(0);
    terminal.wait_for("Usage: kubemoor");
    let terminal = Terminal::open();
    let as_plugin = sandbox.kubemoor("").env("KUBERNETES_EXEC_INFO", "{}");
    terminal.spawn(as_plugin).finish().exits(64);
    terminal.wait_for("unknown at plan time");
}

#[test]
fn version_is_a_command_too() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.kubemoor("version").ok().stdout,
        sandbox.kubemoor("--version").ok().stdout
    );
}

#[test]
fn a_bare_cluster_name_is_told_its_flag_and_not_repeated() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    for command in ["config add", "token", "eks update-kubeconfig"] {
        sandbox
            .kubemoor(&format!("{command} SECRET-prod"))
            .refused(64);
    }
    sandbox
        .kubemoor("token --cluster-name prod stray")
        .refused(64);
}
