//! What a `kubemoor shell` does when things change around it. `tests/e2e` has it with real clusters.

use crate::{
    support::{files::*, shell::Shell, *},
    transcript::*,
};

const STATE: &str = ".local/state/kubemoor";

fn with_contexts(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", large(count));
    sandbox
}

fn place(sandbox: &Sandbox, shell: &Shell) -> String {
    let current = shell.kubemoor(sandbox, "config current --format {context}/{namespace}");
    current.ok().stdout.trim().to_owned()
}

fn lab(host: &str) -> String {
    let user = json!({"token": format!("SECRET-{host}")});
    yaml(&single("lab", cluster(&format!("https://{host}")), user))
}

/// Runs the plugin of the user `lab` in the shell's file.
fn plugin(sandbox: &Sandbox, shell: &Shell) -> Run {
    let config = parse(&sandbox.read(shell.inside.file()));
    let exec = &entry(&config, "user", "lab")["exec"];
    let words = exec["args"].as_array().unwrap().iter();
    let program = sandbox.command(exec["command"].as_str().unwrap());
    words.fold(program, |run, word| run.arg(word.as_str().unwrap()))
}

#[test]
fn a_shell_follows_its_cluster_and_not_its_name() {
    let _transcript = Transcript::start();
    let sandbox = with_contexts(3);
    let shell = Shell::open(sandbox.kubemoor("shell old-1 -n web"));
    shell.kubemoor(&sandbox, "config use old-2 -n db").ok();
    // As when two renames land before the refresh of either.
    let swapped = large(3)
        .replace("name: old-1", "name: x")
        .replace("name: old-2", "name: old-1");
    sandbox.write(".kube/config", swapped.replace("name: x", "name: old-2"));
    sandbox.kubemoor("config rename old-0 first").ok();
    assert_eq!(place(&sandbox, &shell), "old-1/db");
    shell.kubemoor(&sandbox, "config use -").ok();
    assert_eq!(place(&sandbox, &shell), "old-2/web");

    sandbox.kubemoor("config remove old-2").ok();
    sandbox.kubemoor("config rename first old-2").ok();
    assert_eq!(place(&sandbox, &shell), "old-2 (gone)/");
    shell.kubemoor(&sandbox, "config use old-2").ok();
    assert_eq!(place(&sandbox, &shell), "old-2/default");
    shell.kubemoor(&sandbox, "config restore").refused(64);
    shell.exit().without_warning();
}

#[test]
fn only_a_command_in_the_shell_or_a_recreated_cluster_gives_it_another_server() {
    let sandbox = Sandbox::new();
    sandbox.kubemoor("config import -").stdin(lab("old")).ok();
    sandbox
        .kubemoor("config add --cluster-name prod --alias prod")
        .ok();
    let [here, there, prod] =
        ["lab", "lab", "prod"].map(|name| Shell::open(sandbox.kubemoor("shell").arg(name)));
    here.kubemoor(&sandbox, "config import - --overwrite --keep-context")
        .stdin(lab("new"))
        .ok();
    assert_eq!(place(&sandbox, &here), "lab/default");
    assert_eq!(place(&sandbox, &there), "lab (gone)/");

    sandbox
        .aws
        .set("prod", "endpoint", json!("https://recreated.eks.test"));
    sandbox.kubemoor("config sync").ok();
    assert_eq!(place(&sandbox, &prod), "prod/default");
    prod.kubemoor(&sandbox, "config list")
        .ok()
        .says("recreated.eks.test");
}

#[test]
fn a_sync_in_a_shell_does_not_take_it_to_the_cluster_that_has_its_name_now() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.aws.add("staging");
    sandbox.kubemoor("config sync --alias {name}").ok();
    let shell = Shell::open(sandbox.kubemoor("shell staging"));
    let renamed = sandbox
        .read(".kube/config")
        .replace("name: staging", "name: old");
    sandbox.write(
        ".kube/config",
        renamed.replace("name: prod", "name: staging"),
    );
    sandbox
        .aws
        .set("prod", "endpoint", json!("https://recreated.eks.test"));
    shell.kubemoor(&sandbox, "config sync").ok().recorded();
    assert_eq!(place(&sandbox, &shell), "old/default");
}

#[test]
fn a_token_is_served_from_the_real_file_and_only_while_it_is_that_clusters() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", lab("old"));
    let shell = Shell::open(sandbox.kubemoor("shell"));
    assert!(
        !sandbox
            .files(STATE)
            .values()
            .any(|text| text.contains("SECRET"))
    );
    sandbox.write(
        ".kube/config",
        lab("old").replace("SECRET-old", "SECRET-fresh"),
    );
    assert_eq!(plugin(&sandbox, &shell).ok().token(), "SECRET-fresh");

    // Terraform's providers get it only as `path` serves it, bound to its server.
    let path = shell.kubemoor(&sandbox, "path --context lab").ok().stdout;
    assert!(sandbox.read(path.trim()).contains("snapshot-credential"));

    sandbox.write(".kube/config", lab("new"));
    plugin(&sandbox, &shell).refused(72);
}

#[test]
fn a_killed_shell_is_ended_by_the_next_edit_or_shell() {
    let _transcript = Transcript::start();
    for next in ["config rename old-0 new", "shell old-0"] {
        let sandbox = with_contexts(2);
        let shell = Shell::open(sandbox.kubemoor("shell old-1 -n web"));
        let inside = shell.inside.clone();
        shell.kill();
        sandbox.kubemoor(next).env("SHELL", "true").ok();
        assert!(sandbox.list(&format!("{STATE}/shells")).is_empty());
        let left = sandbox.files(&format!("{STATE}/shell-files"));
        assert!(
            left.values().all(|text| text.contains("has-ended")),
            "{left:?}"
        );

        for command in [
            "config current",
            "config list",
            "config use old-1",
            "config add --cluster-name prod",
            "shell",
        ] {
            inside.run(sandbox.kubemoor(command)).refused(72);
        }
        let again = Shell::open(inside.run(sandbox.kubemoor("shell old-1")));
        assert_eq!(place(&sandbox, &again), "old-1/default");
        again.exit();

        // The sessions of one day are removed together, by the first session of a later day.
        let today = std::path::Path::new(inside.file())
            .ancestors()
            .nth(2)
            .unwrap();
        let directory = &today.with_file_name("1");
        std::fs::rename(today, directory).unwrap();
        let long_ago = in_seconds(-31 * 24 * 60 * 60);
        std::fs::File::open(directory)
            .unwrap()
            .set_modified(long_ago)
            .unwrap();
        sandbox.kubemoor("shell").env("SHELL", "true").ok();
        assert!(!directory.exists());
    }
}

#[test]
fn with_kubeconfig_set_again_no_command_moves_the_other_terminals() {
    let _transcript = Transcript::start();
    let sandbox = with_contexts(3);
    let shell = Shell::open(sandbox.kubemoor("shell old-1"));
    let astray = |script: &str| {
        shell
            .inside
            .run(sandbox.sh(script))
            .env("KUBECONFIG", ".kube/config")
    };
    let mut hint = String::new();
    for command in ["use old-2", "namespace web", "add --cluster-name prod"] {
        hint = astray(&format!("kubemoor config {command}"))
            .refused(64)
            .stderr;
    }
    let cure = hint.split_once("run: ").unwrap().1.lines().next().unwrap();
    astray(&format!("{cure}; kubemoor config use old-2")).ok();
    assert_eq!(place(&sandbox, &shell), "old-2/default");
    assert_eq!(sandbox.read(".kube/config"), large(3));

    sandbox.write("other", large(2));
    astray("KUBECONFIG=other kubemoor config use old-1")
        .ok()
        .recorded();
    astray("kubemoor config use old-1 --kubeconfig .kube/config").ok();
    assert_eq!(sandbox.config()["current-context"], "old-1");
}

#[test]
fn a_shell_in_a_shell_starts_where_that_is_and_goes_its_own_way() {
    let mut sandbox = with_contexts(2);
    // Nor does either need a HOME.
    sandbox.variables.remove("HOME");
    let outer = Shell::open(sandbox.kubemoor("shell old-1 -n web --kubeconfig .kube/config"));
    let inner = Shell::open(outer.kubemoor(&sandbox, "shell"));
    assert_eq!(place(&sandbox, &inner), "old-1/web");
    inner.kubemoor(&sandbox, "config namespace db").ok();
    inner.kubemoor(&sandbox, "config rename old-1 new").ok();
    assert_eq!(place(&sandbox, &outer), "new/web");
    outer.exit();
    let exec = inner.kubemoor(&sandbox, "exec new -- kubemoor config namespace");
    assert_eq!(exec.ok().stdout, "db\n");
}

#[test]
fn bringing_back_the_files_current_context_does_not_switch_a_shell() {
    let sandbox = with_contexts(2);
    let shell = Shell::open(sandbox.kubemoor("shell old-1"));
    shell.kubemoor(&sandbox, "config remove old-0").ok();
    shell.kubemoor(&sandbox, "config restore --missing").ok();
    assert_eq!(names(&sandbox.config(), "contexts"), ["old-0", "old-1"]);
    assert_eq!(place(&sandbox, &shell), "old-1/default");
}

#[test]
fn a_shells_copy_of_a_user_never_replaces_the_token_that_it_is_served_from() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", lab("old"));
    let shell = Shell::open(sandbox.kubemoor("shell"));
    sandbox
        .kubemoor("config import - --overwrite")
        .stdin(sandbox.read(shell.inside.file()))
        .refused(72);
    assert_eq!(sandbox.read(".kube/config"), lab("old"));
}

#[test]
fn entries_that_cannot_be_saved_stay_in_the_shells_file_until_they_can() {
    let sandbox = with_contexts(1);
    let shell = Shell::open(sandbox.kubemoor("shell").env("TMPDIR", "/dev/null"));
    let file = shell.inside.file().to_owned();
    sandbox.write(&file, lab("new"));
    let obstacle = sandbox.write(&format!("{STATE}/saved-entries"), "");
    shell.exit().says(&file);
    assert_eq!(sandbox.read(&file), lab("new"));

    std::fs::remove_file(obstacle).unwrap();
    let edit = sandbox.kubemoor("config rename old-0 first").ok();
    let (_, advice) = edit.stderr.split_once("to keep them: ").unwrap();
    sandbox.sh(advice.lines().next().unwrap()).ok();
    assert_eq!(
        entry(&sandbox.config(), "user", "lab")["token"],
        "SECRET-new"
    );
    assert!(sandbox.read(&file).contains("has-ended"));
}

#[test]
fn a_shell_of_an_earlier_format_gets_an_error_and_its_file_is_left_alone() {
    let _transcript = Transcript::start();
    let sandbox = with_contexts(2);
    let (file, real) = (
        sandbox.write("old.yaml", "current-context: old-1"),
        sandbox.path(".kube/config"),
    );
    let record = json!({"version": 1, "path": file, "real_paths": [real]});
    sandbox.write(&format!("{STATE}/shells/old.json"), record.to_string());
    sandbox.chmod(&format!("{STATE}/shells"), 0o700);
    let list = format!("{}:{}", file.display(), real.display());
    for command in ["config use old-0", "config remove old-0", "shell"] {
        let inside = sandbox
            .kubemoor(command)
            .env("KUBEMOOR_SHELL", file.display());
        inside.env("KUBECONFIG", &list).refused(64);
    }
    assert_eq!(sandbox.read(".kube/config"), large(2));
    sandbox.kubemoor("config rename old-1 new").ok().recorded();
    assert_eq!(sandbox.read("old.yaml"), "current-context: old-1");
}
