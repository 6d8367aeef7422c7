//! `exec`: one command for each of several contexts.

use crate::{
    support::{files::*, terminal::Terminal, *},
    transcript::*,
};
use rustix::process::Signal;
use std::io::Write;

fn with_contexts(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", large(count));
    sandbox
}

fn exec(sandbox: &Sandbox, arguments: &str, script: &str) -> Run {
    sandbox
        .kubemoor(&format!("exec {arguments} -- sh -c"))
        .arg(script)
}

const FILES: &str = ".local/state/kubemoor/exec-files";

fn open_kubeconfigs(sandbox: &Sandbox) -> usize {
    let files = sandbox.files(FILES).into_values();
    files.filter(|text| text.contains("clusters")).count()
}

fn sorted(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort();
    lines
}

#[test]
fn each_context_gets_a_kubeconfig_of_its_own_and_labelled_lines() {
    let sandbox = with_contexts(4);
    let script = "kubemoor config list -o name; kubemoor config namespace >&2
        kubemoor config namespace mine 2>/dev/null; printf %s \"$KUBEMOOR_CONTEXT$HELM_KUBECONTEXT.\"";
    let run = exec(&sandbox, "'*-1' old-2 '?ld-2' -n web", script);
    let outcome = run.env("HELM_KUBECONTEXT", "old-0").ok();
    assert_eq!(
        sorted(&outcome.stdout),
        [
            "old-1: old-1",
            "old-1: old-1.",
            "old-2: old-2",
            "old-2: old-2."
        ]
    );
    assert_eq!(sorted(&outcome.stderr), ["old-1: web", "old-2: web"]);
    assert_eq!(sandbox.read(".kube/config"), large(4));
    assert_eq!(open_kubeconfigs(&sandbox), 0);
}

#[test]
fn one_context_gets_the_streams_and_gives_the_exit_code_as_they_are() {
    let _transcript = Transcript::start();
    let sandbox = with_contexts(2);
    let outcome = exec(&sandbox, "old-1", "cat; exit 9")
        .stdin("a\nb")
        .run()
        .exits(9);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("a\nb", ""));
    exec(&sandbox, "old-1 'new-*'", "touch ran").refused(72);
    assert!(!sandbox.path("ran").exists());
    sandbox.kubemoor("exec old-1 kubectl get pods").refused(64);
    sandbox.kubemoor("exec '*' -- nowhere").refused(127);
}

#[test]
fn a_terraform_provider_that_relies_on_kube_config_path_gets_the_context() {
    let sandbox = with_contexts(2);
    let run = exec(
        &sandbox,
        "old-1",
        "test \"$KUBE_CONFIG_PATH\" = \"$KUBECONFIG\"",
    );
    run.env("KUBE_CONFIG_PATH", ".kube/config").ok();
}

#[test]
fn a_failure_stops_no_other_context_and_is_summed_up() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let dangling = large(4).replace(&format!("cluster: {}", arn("old-2")), "cluster: gone");
    sandbox.write(".kube/config", dangling);
    let script = "echo ran; [ $KUBEMOOR_CONTEXT != old-0 ] || exit 3";
    let outcome = exec(&sandbox, "'*' --parallel 1", script).run().exits(3);
    assert_eq!(outcome.stdout, "old-0: ran\nold-1: ran\nold-3: ran\n");
    outcome.recorded();
}

#[test]
fn so_many_run_at_once_and_a_signal_reaches_them_and_starts_no_more() {
    let _transcript = Transcript::start();
    let sandbox = with_contexts(5);
    sandbox.write("started/.keep", "");
    let script = "trap 'echo stopped; exit 1' TERM; touch started/$KUBEMOOR_CONTEXT; while sleep 0.05; do :; done";
    let running = exec(&sandbox, "'*' --parallel 2", script).spawn();
    eventually("two have started", || sandbox.list("started").len() >= 3);
    running.signal(Signal::TERM);
    let outcome = running.finish().exits(143).recorded_from("error: ");
    assert_eq!(
        sorted(&outcome.stdout),
        ["old-0: stopped", "old-1: stopped"]
    );
    assert_eq!(sandbox.list("started"), [".keep", "old-0", "old-1"]);
    assert_eq!(open_kubeconfigs(&sandbox), 0);
}

#[test]
fn what_a_killed_one_leaves_is_ended_by_the_next_and_a_running_one_keeps_its_own() {
    let sandbox = with_contexts(2);
    for pattern in ["old-0", "'*'"] {
        exec(&sandbox, pattern, "kill -KILL $PPID").run().exits(-9);
        assert_ne!(open_kubeconfigs(&sandbox), 0);
        let script = "kubemoor exec old-1 -- true && grep -q old-1 \"$KUBECONFIG\"";
        exec(&sandbox, "old-1", script).ok();
        assert_eq!(open_kubeconfigs(&sandbox), 0);
    }
}

#[test]
fn an_ended_kubeconfig_stops_whatever_outlives_exec_for_thirty_days() {
    let _transcript = Transcript::start();
    let sandbox = with_contexts(1);
    let [old, recent] = [31, 29].map(|age| {
        let file = sandbox.write(&format!("{FILES}/{age}/file"), "");
        let day = std::fs::File::open(file.parent().unwrap()).unwrap();
        day.set_modified(in_seconds(-age * 24 * 60 * 60)).unwrap();
        file
    });
    sandbox.chmod(FILES, 0o700);
    let file = exec(&sandbox, "old-0", "printenv KUBECONFIG").ok().stdout;
    let outliving = sandbox
        .kubemoor("config current")
        .env("KUBECONFIG", file.trim());
    outliving.refused(72);
    assert_eq!((old.exists(), recent.exists()), (false, true));
    assert!(sandbox.list(".local/state/kubemoor/tmux").is_empty());
}

#[test]
fn no_further_context_is_started_once_stdout_is_closed() {
    let _transcript = Transcript::start();
    let sandbox = with_contexts(4);
    sandbox.write("started/.keep", "");
    // The command prints nothing, so no failed write can give the closed pipe away.
    let script = "touch started/$KUBEMOOR_CONTEXT; until [ -e closed ]; do sleep 0.05; done";
    let (reader, mut writer) = std::io::pipe().unwrap();
    let mut run = exec(&sandbox, "'*' --parallel 1", script);
    run.command.stdout(writer.try_clone().unwrap());
    let running = run.spawn();
    eventually("one has started", || sandbox.list("started").len() == 2);
    drop(reader);
    // A child that another test has just forked holds a copy of the reader until it calls exec.
    eventually("the pipe has no reader", || writer.write(b"\n").is_err());
    sandbox.write("closed", "");
    running.finish().exits(1).recorded();
    assert_eq!(sandbox.list("started"), [".keep", "old-0"]);
}

#[test]
fn progress_is_shown_on_a_terminal_that_can_redraw_a_line() {
    let sandbox = with_contexts(2);
    for (kind, is_shown) in [("xterm", true), ("dumb", false)] {
        let terminal = Terminal::open();
        let run = exec(&sandbox, "'*' --parallel 1", "echo ran").env("TERM", kind);
        terminal.spawn(run).finish().exits(0);
        terminal.wait_for("old-1: ran");
        assert_eq!(terminal.screen().contains("finished 1 of 2"), is_shown);
    }
}
