//! Signals other than Ctrl-C, parents that ignore or block SIGCHLD, and an import that waits for a login.

use crate::{
    support::{sandbox::Running, *},
    transcript::*,
};
use std::os::unix::process::CommandExt;

#[derive(Clone, Copy)]
enum ChildSignal {
    Ignored,
    Blocked,
}

/// Starts kubemoor with SIGCHLD as some daemons and CI runners leave it.
#[allow(unsafe_code, reason = "std cannot set a signal's disposition or mask")]
fn with_child_signal(setting: ChildSignal, mut run: Run) -> Run {
    // SAFETY: these calls are safe between fork and exec, and the set is initialised before use.
    unsafe {
        run.command.pre_exec(move || {
            match setting {
                ChildSignal::Ignored => drop(libc::signal(libc::SIGCHLD, libc::SIG_IGN)),
                ChildSignal::Blocked => {
                    let mut set = std::mem::zeroed();
                    libc::sigemptyset(&mut set);
                    libc::sigaddset(&mut set, libc::SIGCHLD);
                    libc::sigprocmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
                }
            }
            Ok(())
        });
    }
    run
}

/// Fails rather than hangs if kubemoor never ends.
fn finish(mut running: Running) -> Outcome {
    eventually("kubemoor ends", || {
        running.child.try_wait().unwrap().is_some()
    });
    running.finish()
}

/// `target` is a process id, or with a minus sign a group's.
#[allow(unsafe_code, reason = "rustix has no real-time signals")]
fn send(signal: i32, target: i32) {
    // SAFETY: the call touches no memory.
    assert_eq!(unsafe { libc::kill(target, signal) }, 0);
}

fn unusual_signals() -> Vec<i32> {
    let mut signals = vec![libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM, libc::SIGXCPU];
    #[cfg(target_os = "linux")]
    signals.extend([libc::SIGPWR, libc::SIGRTMIN() + 3]);
    signals.extend([libc::SIGVTALRM, libc::SIGPROF]);
    signals
}

#[test]
fn a_credential_process_is_waited_for_whatever_the_parent_did_to_sigchld() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::without_keys();
    let key = aws::key_of("bob");
    let keys = json!({"Version": 1, "AccessKeyId": key, "SecretAccessKey": aws::secret_of(&key)});
    // It outlives its stdout, so that kubemoor has to wait for its status.
    sandbox.script(
        "helper",
        &format!("echo '{keys}'; exec >&-; sleep 0.05; exit $STATUS"),
    );
    sandbox.write(".aws/config", "[default]\ncredential_process = helper\n");
    for setting in [ChildSignal::Ignored, ChildSignal::Blocked] {
        let token = |status: u8| {
            let run = sandbox
                .kubemoor("token --cluster-name prod")
                .env("STATUS", status);
            finish(with_child_signal(setting, run).spawn())
        };
        assert_eq!(token(0).exits(0).identity(), aws::user("bob"));
        token(3).exits(65).recorded();
    }
}

#[test]
fn run_gives_its_commands_status_whatever_the_parent_did_to_sigchld() {
    let sandbox = Sandbox::new();
    for setting in [ChildSignal::Ignored, ChildSignal::Blocked] {
        let run = sandbox.kubemoor("run --cluster-name prod -- sh -c 'sleep 0.1; exit 7'");
        finish(with_child_signal(setting, run).spawn()).exits(7);
    }
}

#[test]
fn every_signal_that_would_end_run_ends_its_command_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    let runs = unusual_signals().into_iter().map(|signal| {
        let script = format!("ulimit -c 0; touch ready-{signal}; exec sleep 100");
        let run = sandbox
            .kubemoor("run --cluster-name prod -- sh -c")
            .arg(&script);
        (signal, run.spawn())
    });
    for (signal, running) in runs.collect::<Vec<_>>() {
        let ready = sandbox.path(&format!("ready-{signal}"));
        eventually("the command runs", || ready.exists());
        send(signal, running.pid().as_raw_pid());
        finish(running).exits(128 + signal);
    }
    assert_eq!(sandbox.list("../tmp"), [""; 0]);
}

#[test]
fn a_command_that_has_a_use_for_sigusr1_gets_it_once_and_its_work_counts() {
    const TOOL: &str = r#"
trap 'echo signal >>seen' USR1
touch ready
until [ -e seen ]; do sleep 0.02; done
sleep 0.5
cat made.yaml"#;
    for sign in [1, -1] {
        let sandbox = Sandbox::new();
        let made = files::single(
            "made",
            files::cluster("https://made.test"),
            json!({"token": "t"}),
        );
        sandbox.write("made.yaml", files::yaml(&made));
        // The `sleep`s die of a signal to the group, and the script goes on.
        let running = sandbox.kubemoor("config import -- sh -c").arg(TOOL).spawn();
        eventually("the command runs", || sandbox.path("ready").exists());
        send(libc::SIGUSR1, sign * running.pid().as_raw_pid());
        finish(running).exits(0);
        assert_eq!(sandbox.read("seen"), "signal\n");
        assert_eq!(files::names(&sandbox.config(), "contexts"), ["made"]);
    }
}

#[test]
fn sigalrm_ends_a_waiting_writer_as_its_cause_and_leaves_no_file_of_ours() {
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", files::large(2));
    sandbox.write(".kube/config.lock", "");
    let running = sandbox.kubemoor("config add --cluster-name prod").spawn();
    let staged_marker = sandbox.path(".kube/.config.kubemoor-marker");
    eventually("the writer waits", || staged_marker.exists());
    send(libc::SIGALRM, running.pid().as_raw_pid());
    finish(running).exits(-libc::SIGALRM);
    assert!(!staged_marker.exists());
    assert_eq!(sandbox.read(".kube/config"), files::large(2));
}

#[test]
fn import_shows_a_login_link_while_the_command_waits_and_nothing_else_of_its_stdout() {
    const INVITATION: &str = "Opening login URL in the default browser: \
        https://oauth.test/authorize?client_id=cli&code_challenge=abc";
    let sandbox = Sandbox::new();
    let user = json!({"token": "SECRET-token"});
    let made = files::single("made", files::cluster("https://made.test"), user);
    sandbox.write("made.yaml", files::yaml(&made));
    let script = format!(
        "echo '{INVITATION}'
        until [ -e logged-in ]; do sleep 0.02; done
        echo 'Your token is SECRET-token'
        tee \"$KUBECONFIG\" <made.yaml
        echo 'Open https://late.test/SECRET-link'"
    );
    sandbox.script("oc", &script);
    let mut run = sandbox.kubemoor("config import -- oc login --web");
    let stderr = std::fs::File::create(sandbox.path("stderr")).unwrap();
    run.command.stderr(stderr);
    let running = run.spawn();
    eventually("the link shows", || {
        sandbox.read("stderr").contains(INVITATION)
    });
    sandbox.write("logged-in", "");
    assert_eq!(finish(running).exits(0).stdout, "");
    assert!(!sandbox.read("stderr").contains("SECRET"));
    assert_eq!(files::names(&sandbox.config(), "contexts"), ["made"]);
}
