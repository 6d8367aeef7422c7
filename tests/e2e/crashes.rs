//! strace kills the writer before each of its system calls in turn. The binary has no test hooks.

use crate::support::{files::large, *};
use std::collections::BTreeMap;

const WRITE: &str = "kubemoor config remove old-1";

/// Each call from the opening of the guard on, as strace counts it: its name, and which of that name.
fn steps(sandbox: &Sandbox) -> Vec<(String, usize)> {
    sandbox.command(&format!("strace -o trace {WRITE}")).ok();
    let (mut counts, mut steps, mut begun) = (BTreeMap::new(), Vec::new(), false);
    for line in sandbox.read("trace").lines() {
        let Some((name, _)) = line.split_once('(') else {
            continue;
        };
        let count = counts
            .entry(name.to_owned())
            .and_modify(|count| *count += 1)
            .or_insert(1);
        begun |= line.contains("kubemoor-lock");
        // Calls for memory and for waiting on a thread are no steps, and their number varies.
        let varies = [
            "brk", "mmap", "munmap", "mremap", "mprotect", "madvise", "futex",
        ]
        .contains(&name);
        if begun && !varies && name != "exit_group" {
            steps.push((name.to_owned(), *count));
        }
    }
    steps
}

/// Gives how many kills left a file that was neither the old one nor the new.
fn kill_at_every_step(hard_link: bool) -> usize {
    let (sandbox, old) = (Sandbox::new().with_tools(), large(5));
    let reset = || {
        let _ = std::fs::remove_dir_all(sandbox.path(".local"));
        sandbox.write(".kube/config", &old)
    };
    if hard_link {
        std::fs::hard_link(reset(), sandbox.path("twin")).unwrap();
    }
    reset();
    sandbox.command(WRITE).ok();
    reset();
    let (steps, new, mut torn) = (steps(&sandbox), sandbox.read(".kube/config"), 0);
    for wanted in ["flock", "fcntl", "fsync", "rename", "unlink"] {
        assert!(
            steps.iter().any(|(name, _)| name.starts_with(wanted)),
            "no {wanted} in {steps:?}"
        );
    }
    for (name, count) in &steps {
        reset();
        sandbox
            .command(&format!(
                "strace -o trace -e inject={name}:signal=KILL:when={count} {WRITE}"
            ))
            .run()
            .exits(-9);
        let whole = [&old, &new].contains(&&sandbox.read(".kube/config"));
        torn += usize::from(!whole);
        let next = sandbox.kubemoor("config use old-2 --lock-timeout 0").ok();
        let now = sandbox
            .read(".kube/config")
            .replace("context: old-2", "context: old-0");
        assert!(
            (now == old || now == new) && next.mentions("recovered") != whole,
            "killed at {name} {count}"
        );
        assert_eq!(
            sandbox.list(".kube"),
            [".config.kubemoor-lock", "config"],
            "killed at {name} {count}"
        );
    }
    println!("killed at {} steps", steps.len());
    torn
}

#[test]
fn a_kill_at_any_step_leaves_the_old_file_or_the_new() {
    assert_eq!(kill_at_every_step(false), 0);
}

#[test]
fn a_killed_write_in_place_is_recovered() {
    assert!(kill_at_every_step(true) > 0);
}

#[test]
fn a_signal_stops_the_write_before_the_rename_and_changes_nothing_after_it() {
    // The first sync is that of the new file, and the second that of its directory.
    for (sync, code) in [(1, -15), (2, 0)] {
        let sandbox = Sandbox::new().with_tools();
        sandbox.write(".kube/config", large(5));
        let line = format!("strace -o trace -e inject=fsync:signal=TERM:when={sync} {WRITE}");
        sandbox.command(&line).run().exits(code);
        assert_eq!(sandbox.read(".kube/config") == large(5), code != 0);
        assert_eq!(sandbox.list(".kube").len(), 2);
    }
}

#[test]
fn a_cached_token_opens_no_socket_and_no_certificate() {
    let sandbox = Sandbox::new().with_tools();
    sandbox.write(
        ".aws/config",
        format!("[profile sso]\n{}", setups::sso_profile("")),
    );
    sandbox.sso_login("corp", "sam", 3600, true);
    for identity in [
        "".to_owned(),
        "--profile sso".to_owned(),
        format!("--role-arn {}", aws::role("a")),
    ] {
        sandbox.identity(&identity);
        sandbox
            .command(&format!(
                "strace -f -o trace kubemoor token --cluster-name prod {identity}"
            ))
            .ok();
        assert!(
            ["socket", "epoll", "clone", "/ssl", "/pki"]
                .iter()
                .all(|word| !sandbox.read("trace").contains(word)),
            "{identity}"
        );
    }
}
