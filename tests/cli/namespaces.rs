//! Listing, picking and completing namespaces, and going back to one.

use crate::{
    support::{files::*, terminal::Terminal, *},
    transcript::{Refused, Transcript},
};

/// Each cluster has `default`, `kube-system`, `web`, and a namespace of its own name.
fn machine() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["staging", "prod"] {
        let server = api_server::start(name, &["127.0.0.1"]);
        sandbox.aws.add_at(name, &server, &pki::SHARED.pem());
        let add = format!("config add --cluster-name {name} --alias {name}");
        sandbox.kubemoor(&add).ok();
    }
    sandbox
}

fn place(sandbox: &Sandbox) -> String {
    let current = sandbox.kubemoor("config current --format {context}/{namespace}");
    current.ok().stdout.trim().to_owned()
}

/// What a terminal shows of a command, and of its exit code.
fn on_a_terminal(sandbox: &Sandbox, command: &str) -> String {
    let terminal = Terminal::open();
    let script = format!("SHELL=true kubemoor {command}; echo exit $? finished");
    terminal.spawn(sandbox.sh(&script)).finish().exits(0);
    terminal.wait_for("finished");
    terminal.screen()
}

#[test]
fn a_clusters_namespaces_are_listed_completed_and_picked() {
    let _transcript = Transcript::start();
    let sandbox = machine();
    let output = |arguments: &str| sandbox.kubemoor(arguments).ok().stdout;
    assert_eq!(
        output("config namespace --list"),
        "default\nkube-system\nprod\nweb\n"
    );
    for (line, expected) in [
        ("config namespace p", "prod\n"),
        ("ns p", "prod\n"),
        ("use staging -n s", "staging\n"),
        ("config use staging -n s", "staging\n"),
        ("shell staging --namespace s", "staging\n"),
        ("exec st", "staging\n"),
    ] {
        assert_eq!(output(&format!("complete -- 'kubemoor {line}'")), expected);
    }

    sandbox.kubemoor("config namespace --pick").refused(64);
    let terminal = Terminal::open();
    let picker = terminal.spawn(
        sandbox
            .kubemoor("config namespace --pick")
            .env("TERM", "xterm"),
    );
    terminal.wait_for("kube-system");
    terminal.press("sys\r");
    picker.finish().exits(0);
    assert_eq!(place(&sandbox), "prod/kube-system");

    sandbox
        .kubemoor("config namespace --list")
        .env("AWS_SECRET_ACCESS_KEY", "wrong")
        .refused(67);
}

#[test]
fn a_dash_goes_back_in_each_context_apart() {
    let _transcript = Transcript::start();
    let sandbox = machine();
    sandbox.kubemoor("config namespace -").refused(64);
    for (command, expected) in [
        ("namespace web", "prod/web"),
        ("use staging -n a", "staging/a"),
        ("namespace b", "staging/b"),
        ("namespace -", "staging/a"),
        ("rename prod live", "staging/a"),
        ("use -", "live/web"),
        ("namespace -", "live/default"),
        ("namespace -", "live/web"),
    ] {
        sandbox.kubemoor(&format!("config {command}")).ok();
        assert_eq!(place(&sandbox), expected, "{command}");
    }
    sandbox.kubemoor("config use staging -n Web").refused(64);
    assert_eq!(place(&sandbox), "live/web");
}

#[test]
fn a_person_is_refused_a_namespace_that_the_cluster_lacks_unless_it_is_forced() {
    let sandbox = machine();
    for command in [
        "ns",
        "config namespace",
        "use staging -n",
        "shell staging -n",
    ] {
        // A busy machine can miss the short deadline, and the name is then rightly accepted.
        eventually("the name is refused", || {
            sandbox.kubemoor("use prod -n default").ok();
            let screen = on_a_terminal(&sandbox, &format!("{command} wbe"));
            screen.contains("the nearest names: `web`") && screen.contains("exit 64")
        });
        assert_eq!(place(&sandbox), "prod/default");
        assert!(on_a_terminal(&sandbox, &format!("{command} wbe --force")).contains("exit 0"));
    }
    on_a_terminal(&sandbox, "ns web");
    assert_eq!(place(&sandbox), "prod/web");
}

#[test]
fn a_script_never_asks_and_a_person_does_not_wait_for_a_silent_cluster() {
    let sandbox = Sandbox::new();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let silent = cluster(&format!("https://{}", listener.local_addr().unwrap()));
    sandbox.write(".kube/config", yaml(&single("lab", silent, json!({}))));
    sandbox.kubemoor("ns a").ok();
    sandbox.kubemoor("config use lab -n b").ok();
    assert!(listener.accept().is_err());

    let screen = on_a_terminal(&sandbox, "-v config namespace c");
    assert!(
        screen.contains("did not answer in time") && screen.contains("exit 0"),
        "{screen}"
    );
    assert_eq!(place(&sandbox), "lab/c");
}
