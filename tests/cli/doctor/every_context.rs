//! `doctor --all`.

use super::{healthy, snapshot};
use crate::{
    support::{files::*, *},
    transcript::*,
};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

fn add_context(config: &mut Value, name: &str, cluster: Value, user: Value) {
    let added = single(name, cluster, user);
    for list in ["clusters", "contexts", "users"] {
        let entries = config[list].as_array_mut().unwrap();
        entries.push(added[list][0].clone());
    }
}

#[test]
fn every_context_gets_a_line_and_the_first_failure_gives_the_exit_code() {
    let _transcript = Transcript::start();
    let sandbox = healthy();
    sandbox.kubemoor("doctor --all").ok().recorded();
    let mut config = sandbox.config();
    let stopped = cluster(&format!("https://{}", http::refusing_address()));
    let running = cluster(&api_server::start("", &["127.0.0.1"]));
    add_context(
        &mut config,
        "kind-dev",
        stopped,
        json!({"token": "SECRET-a"}),
    );
    sandbox.write(".kube/config", yaml(&config));

    let report = sandbox.kubemoor("doctor --all").run().exits(71);
    snapshot::whole(&sandbox, "all", &report.keeps_secrets().stdout);

    add_context(
        &mut config,
        "old\nok  forged",
        running,
        json!({"token": "SECRET-b"}),
    );
    sandbox.write(".kube/config", yaml(&config));
    let text = sandbox.kubemoor("doctor --all").run().stdout;
    assert!(text.contains("failed   old\\nok  forged"), "{text}");
    let report = sandbox
        .kubemoor("doctor --all --output json")
        .run()
        .exits(71)
        .json();
    let codes = [0, 1, 2].map(|index| &report["contexts"][index]["exit_code"]);
    assert_eq!(codes, [0, 71, 67]);
    assert_eq!(report["contexts"][1]["name"], "kind-dev");
    assert_eq!(report["contexts"][1]["steps"][4]["status"], "failed");

    sandbox.kubemoor("doctor --all --offline").ok().recorded();
    sandbox.kubemoor("doctor --all --context prod").refused(64);
    sandbox.write(".kube/config", "users: 1");
    sandbox.kubemoor("doctor --all").run().exits(72).recorded();
}

#[test]
fn contexts_are_checked_at_the_same_time() {
    const CONTEXTS: usize = 4;
    static WAITING: AtomicUsize = AtomicUsize::new(0);
    // Nobody gets an answer until everybody has asked.
    let server = http::serve(pki::SHARED.server(&["127.0.0.1"]), |_| {
        WAITING.fetch_add(1, SeqCst);
        eventually("all have asked", || WAITING.load(SeqCst) >= CONTEXTS);
        http::Response::json(201, json!({"status": {"userInfo": {"username": "me"}}}))
    });
    let user = json!({"token": "SECRET-a"});
    let mut config = single("0", cluster(&server), user.clone());
    for index in 1..CONTEXTS {
        add_context(
            &mut config,
            &index.to_string(),
            cluster(&server),
            user.clone(),
        );
    }
    let sandbox = Sandbox::without_keys();
    sandbox.write(".kube/config", config.to_string());
    let report = sandbox.kubemoor("doctor --all -o json").ok().json();
    assert_eq!(report["contexts"].as_array().unwrap().len(), CONTEXTS);
}

#[test]
fn a_cause_that_several_contexts_share_is_shown_once() {
    let _transcript = Transcript::start();
    let sandbox = healthy();
    sandbox
        .kubemoor("config add --cluster-name prod --alias again")
        .ok();
    let run = sandbox.kubemoor("doctor --all").unset("AWS_ACCESS_KEY_ID");
    run.unset("AWS_SECRET_ACCESS_KEY")
        .run()
        .exits(65)
        .recorded();
}

#[test]
fn progress_is_shown_on_a_terminal_and_nowhere_else() {
    let sandbox = healthy();
    let add = "config add --cluster-name prod --alias second";
    sandbox.kubemoor(add).ok();
    let doctor = || sandbox.kubemoor("doctor --all").env("TERM", "xterm");
    doctor().ok().never_says("checked 1 of 2");
    let terminal = crate::support::terminal::Terminal::open();
    terminal.spawn(doctor()).finish().exits(0);
    terminal.wait_for("checked 1 of 2");
}
