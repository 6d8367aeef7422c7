//! `shell` and `exec` between two real clusters: no command reaches one that is not its own.

use crate::{
    clusters::{PROD, STAGING, machine},
    support::{
        files::*,
        shell::{Inside, Shell},
        *,
    },
    wording::*,
};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// With the contexts `staging` and `prod`. The real current context is `prod`.
fn two_clusters() -> Sandbox {
    let sandbox = machine();
    STAGING.register(&sandbox);
    for name in ["staging", "prod"] {
        let add = format!("config add --cluster-name {name} --alias {name}");
        sandbox.kubemoor(&add).ok();
    }
    sandbox
}

/// Whether staging and prod have it.
fn landed(name: &str) -> (bool, bool) {
    let object = format!("configmap {name}");
    (STAGING.has(&object), PROD.has(&object))
}

#[test]
fn a_process_stays_on_its_cluster_or_fails_whatever_becomes_of_its_shell() {
    let sandbox = two_clusters();
    let shell = Shell::open(sandbox.kubemoor("shell staging"));
    let inside = shell.inside.clone();
    let create =
        |name: &str| inside.run(sandbox.command(&format!("kubectl create configmap {name}")));

    sandbox.sh("rm -rf ../tmp/*").ok();
    create("after-cleaner").ok();
    assert_eq!(landed("after-cleaner"), (true, false));

    shell.exit();
    create("outlived")
        .run()
        .exits(1)
        .says("this-kubemoor-shell-has-ended");
    std::fs::remove_file(inside.file()).unwrap();
    create("outlived").run().exits(1);
    assert_eq!(landed("outlived"), (false, false));
}

#[test]
fn an_inner_shell_creates_objects_in_the_shells_cluster_or_fails() {
    let sandbox = two_clusters();
    let path = &sandbox.variables["PATH"];
    for file in [".bashrc", ".profile"] {
        sandbox.write(
            file,
            format!("export KUBECONFIG=~/.kube/config PATH={path}"),
        );
    }
    let shell = |script: &str| {
        sandbox
            .kubemoor("shell staging")
            .env("SHELL", "bash")
            .stdin(script)
    };
    shell("bash -ic 'kubectl create configmap inner'").ok();
    assert_eq!(landed("inner"), (true, false));

    // No hook reaches sh, so the plugin has to refuse.
    let create = "kubectl create configmap unhooked";
    sandbox
        .kubemoor("exec staging -- sh -lc")
        .arg(create)
        .run()
        .exits(1);
    let refused = shell(&format!("sh -lc '{create}'")).run().exits(1);
    assert_eq!(landed("unhooked"), (false, false));
    let advice = |start| {
        refused
            .stderr
            .split_once(start)
            .unwrap()
            .1
            .lines()
            .next()
            .unwrap()
    };
    shell(&format!("sh -lc '{}; {create}'", advice("run: "))).ok();
    assert_eq!(landed("unhooked"), (true, false));
    shell(&format!("sh -lc '{}; {create}'", advice("is meant, "))).ok();
    assert_eq!(landed("unhooked"), (true, true));
}

#[test]
fn a_process_that_outlives_exec_fails_and_what_it_wrote_is_kept() {
    let sandbox = two_clusters();
    let script =
        "kubectl config set-context mine --cluster $(kubectl config get-clusters | tail -1) >&2
        printenv KUBECONFIG";
    let ended = sandbox.kubemoor("exec staging -- sh -c").arg(script).ok();
    let outliving = sandbox
        .command("kubectl get pods")
        .env("KUBECONFIG", ended.stdout.trim());
    outliving
        .run()
        .exits(1)
        .says("this-kubemoor-exec-has-ended")
        .never_says("localhost");
    let (_, advice) = ended.stderr.rsplit_once("to keep them: ").unwrap();
    sandbox.sh(advice).ok();
    assert_eq!(
        names(&sandbox.config(), "contexts"),
        ["staging", "prod", "mine"]
    );
}

#[test]
fn the_aws_cli_switches_the_shell_that_it_runs_in_and_no_other_terminal() {
    let sandbox = two_clusters();
    let before = sandbox.read(".kube/config");
    let shell = Shell::open(sandbox.kubemoor("shell prod"));
    let run = |line: &str| shell.inside.run(sandbox.command(line)).ok();
    run("aws eks update-kubeconfig --name staging");
    assert_eq!(sandbox.read(".kube/config"), before);
    sandbox.kubemoor("config rename prod live").ok();
    let server = run("kubectl config view --minify -o jsonpath={..server}");
    assert_eq!(server.stdout, STAGING.url);

    let left = shell.exit();
    let (_, cure) = left.stderr.trim_end().rsplit_once(": ").unwrap();
    sandbox.sh(cure).ok();
    let config = sandbox.config();
    assert_eq!(
        names(&config, "contexts"),
        ["staging", "live", &arn("staging")]
    );
    assert_eq!(config["current-context"], "live");
}

#[test]
fn tokens_and_keys_are_served_to_kubectl_in_a_shell_and_under_exec() {
    let sandbox = machine();
    for config in [
        PROD.kubeconfig(PROD.certificate_user()),
        STAGING.kubeconfig(json!({"token": "SECRET-static-staging"})),
    ] {
        sandbox
            .kubemoor("config import -")
            .stdin(config.to_string())
            .ok();
    }
    let whoami = "kubectl auth whoami -o jsonpath={.status.userInfo.username}";
    let admin = PROD.kubectl(&whoami["kubectl ".len()..]).ok().stdout;
    let both = sandbox
        .kubemoor(&format!("exec '*' --parallel 1 -- {whoami}"))
        .ok();
    assert_eq!(both.stdout, format!("prod: {admin}\nstaging: static\n"));

    let shell = Shell::open(sandbox.kubemoor("shell staging"));
    let run = |line: &str| shell.inside.run(sandbox.command(line)).ok();
    assert_eq!(run(whoami).stdout, "static");
    run("kubemoor doctor")
        .says(&authenticated_as("static"))
        .without_warning();
    run("kubectl config use-context prod");
    assert_eq!(run(whoami).stdout, admin);
    run("kubemoor config namespace --list").says("kube-system");
    let copy = sandbox.read(shell.inside.file());
    assert!(!copy.contains("SECRET") && !copy.contains("client-key"));
    shell.exit().without_warning();

    // Where kubectl may run no plugin, it gets the credentials themselves.
    let policy = "apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\ncredentialPluginPolicy: DenyAll";
    sandbox.write(".kube/kuberc", policy);
    let script = format!("! grep -q exec: $KUBECONFIG && {whoami}");
    let copied = sandbox
        .kubemoor("exec '*' --parallel 1 -- sh -c")
        .arg(&script);
    assert_eq!(copied.ok().stdout, both.stdout);
}

/// Swaps the two contexts' names, switches and syncs, until told to stop.
fn churn(sandbox: &Sandbox, commands: &[&str], is_done: &AtomicBool) {
    for command in commands.iter().cycle() {
        if is_done.load(SeqCst) {
            return;
        }
        let outcome = sandbox.kubemoor(&format!("config {command}")).run();
        // A name can be between two renames.
        assert!(
            [0, 72].contains(&outcome.code) && !outcome.mentions("warning"),
            "{outcome}"
        );
    }
}

/// Its namespace, and the server that answers it. `None` if kubectl fails.
fn reached(sandbox: &Sandbox, inside: &Inside) -> Option<(String, String)> {
    let kubectl = sandbox.command("kubectl get configmaps -v=6");
    let outcome = inside.run(kubectl).run();
    if outcome.code != 0 {
        return None;
    }
    let mut words = outcome.stderr.split([' ', '"']);
    let url = words.find_map(|word| word.split_once("/api/v1/namespaces/"));
    let (server, path) = url.unwrap_or_else(|| panic!("{outcome}"));
    Some((server.to_owned(), path.split_once('/')?.0.to_owned()))
}

#[test]
fn stress_no_command_reaches_another_cluster_among_renames_switches_and_kills() {
    let sandbox = two_clusters();
    let is_done = AtomicBool::new(false);
    let terminal = |seed: u64| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut opened = 0;
        while opened < 5 {
            let (name, namespace) = (
                ["staging", "prod"][random.usize(..2)],
                format!("own-{seed}-{opened}"),
            );
            let Ok(shell) =
                Shell::try_open(sandbox.kubemoor(&format!("shell {name} -n {namespace}")))
            else {
                continue;
            };
            // The names are swapped all the time, so the shell's cluster is the one that it first reaches.
            let own = reached(&sandbox, &shell.inside).expect("a new shell works");
            assert_eq!(own.1, namespace);
            for command in [&format!("config namespace {namespace}"), "config sync"] {
                shell.kubemoor(&sandbox, command).ok();
                assert_eq!(reached(&sandbox, &shell.inside).as_ref(), Some(&own));
            }
            let inside = shell.inside.clone();
            if random.bool() {
                shell.kill();
                assert!(reached(&sandbox, &inside).is_none_or(|reached| reached == own));
            } else {
                shell.exit().without_warning();
                assert_eq!(reached(&sandbox, &inside), None);
            }
            opened += 1;
        }
    };
    std::thread::scope(|scope| {
        let swap = &["rename staging x", "rename prod staging", "rename x prod"];
        scope.spawn(|| churn(&sandbox, swap, &is_done));
        scope.spawn(|| {
            churn(
                &sandbox,
                &["use prod", "use staging -n other", "sync --prune"],
                &is_done,
            )
        });
        let terminals = [1, 2].map(|seed| scope.spawn(move || terminal(seed)));
        let results = terminals.map(|terminal| terminal.join());
        is_done.store(true, SeqCst);
        assert!(results.iter().all(Result::is_ok));
    });
    sandbox
        .kubemoor("config add --cluster-name prod --alias last")
        .ok();
    assert!(sandbox.list(".local/state/kubemoor/shells").is_empty());
}
