//! A second signal makes Terraform abandon its state, so `run` must deliver each exactly once.

use crate::support::{sandbox::Running, terminal::Terminal, *};
use rustix::process::{Signal, kill_process_group};
use std::time::{Duration, Instant};

/// Counts its signals, and goes on for a second after the first, as Terraform would.
const COUNTER: &str = r#"
trap 'echo signal >>seen' INT TERM
touch ready
until [ -e seen ]; do sleep 0.02; done
n=0; while [ $n -lt 50 ]; do sleep 0.02; n=$((n + 1)); done
test -e "$KUBE_CONFIG_PATH" && exit 7"#;

fn delivers_once(terminal: Option<&Terminal>, send: impl FnMut(&Running)) {
    assert_eq!(deliveries(terminal, send), 1);
}

/// How many signals reach the command.
fn deliveries(terminal: Option<&Terminal>, mut send: impl FnMut(&Running)) -> usize {
    let sandbox = Sandbox::new();
    let run = sandbox
        .kubemoor("run --cluster-name prod -- sh -c")
        .arg(COUNTER);
    let running = match terminal {
        Some(terminal) => terminal.spawn(run),
        None => run.spawn(),
    };
    eventually("the command runs", || sandbox.path("ready").exists());
    send(&running);
    running.finish().exits(7);
    assert_eq!(sandbox.list("../tmp"), [""; 0]);
    sandbox.read("seen").lines().count()
}

#[test]
fn ctrl_c_on_the_terminal() {
    let terminal = Terminal::open();
    delivers_once(Some(&terminal), |_| terminal.press("\x03"));
}

#[test]
fn a_signal_to_kubemoor_alone() {
    for signal in [Signal::INT, Signal::TERM] {
        delivers_once(None, |running| running.signal(signal));
    }
}

#[test]
fn a_signal_to_the_whole_group() {
    for terminal in [None, Some(&Terminal::open())] {
        delivers_once(terminal, |running| {
            kill_process_group(running.pid(), Signal::TERM).unwrap()
        });
    }
}

#[test]
fn a_signal_to_kubemoor_and_then_to_the_group_as_timeout_sends_it() {
    // If a busy machine holds us up between the two, they rightly count as two, so we try again.
    eventually("both signals were sent together", || {
        let mut were_together = false;
        let count = deliveries(None, |running| {
            let began = Instant::now();
            running.signal(Signal::TERM);
            kill_process_group(running.pid(), Signal::TERM).unwrap();
            were_together = began.elapsed() < Duration::from_millis(100);
        });
        assert!(count == 1 || !were_together, "{count} signals arrived");
        were_together
    });
}

#[test]
fn an_ignored_signal_stays_ignored_in_the_command() {
    Sandbox::new()
        .sh("trap '' HUP; kubemoor run --cluster-name prod -- sh -c 'kill -HUP $$; echo alive'")
        .ok()
        .says("alive");
}
