//! `config add`, `sync`, `migrate` and `shell` under kubectl's credential plugin policy.

use crate::{
    support::{files::*, shell::Shell, *},
    transcript::*,
};

fn allowing(command: &str) -> String {
    format!(
        "apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n\
         credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist:\n- command: {command}\n"
    )
}

#[test]
fn migrate_changes_nothing_until_kubectl_may_run_the_new_command() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", large(2));
    for (allowed, command, wanted) in [
        ("aws", "config migrate", "kubemoor"),
        ("kubemoor", "config migrate --undo", "aws"),
    ] {
        sandbox.write(".kube/kuberc", allowing(allowed));
        let before = sandbox.read(".kube/config");
        let refused = sandbox.kubemoor(command).refused(76);
        assert_eq!(sandbox.read(".kube/config"), before);
        assert_eq!(sandbox.read(".kube/kuberc"), allowing(allowed));

        let (_, cure) = refused
            .stderr
            .split_once("credentialPluginAllowlist: ")
            .unwrap();
        sandbox.write(
            ".kube/kuberc",
            allowing(allowed) + cure.lines().next().unwrap(),
        );
        sandbox.kubemoor(command).ok();
        let config = sandbox.config();
        assert_eq!(config["users"][0]["user"]["exec"]["command"], wanted);
    }
}

#[test]
fn a_shell_has_the_token_itself_only_if_kubectl_may_not_run_kubemoor() {
    for (allowed, is_copied) in [("aws", true), ("kubemoor", false)] {
        let sandbox = Sandbox::new();
        let user = json!({"token": "SECRET-lab"});
        sandbox.write(
            ".kube/config",
            yaml(&single("lab", cluster("https://lab"), user)),
        );
        let kuberc = sandbox.write("kuberc", allowing(allowed));
        let shell = Shell::open(sandbox.kubemoor("shell").env("KUBERC", kuberc.display()));
        // A terminal with no policy refreshes the shell's file.
        sandbox.kubemoor("config rename lab new").ok();
        let file = shell.inside.file().to_owned();
        let copy = parse(&sandbox.read(&file));
        let user = entry(&copy, "user", "lab");
        assert_eq!(copy["current-context"], "new");
        assert_eq!(
            (user["token"].is_string(), user["exec"].is_null()),
            (is_copied, is_copied)
        );
        shell.exit().without_warning();
        assert!(!sandbox.read(&file).contains("SECRET"));
    }
}

#[test]
fn add_and_sync_warn_until_kubectl_may_run_the_new_entry() {
    let _transcript = Transcript::start();
    for command in ["config add --cluster-name prod", "config sync"] {
        let sandbox = Sandbox::new();
        sandbox.write(".kube/kuberc", allowing("aws"));
        let warned = sandbox.kubemoor(command).ok().recorded().stderr;
        assert_eq!(names(&sandbox.config(), "contexts"), [arn("prod")]);

        let cure = warned.lines().find(|line| line.contains("- command:"));
        let cure = cure.unwrap().split_once("- command:").unwrap().1;
        sandbox.write(".kube/kuberc", allowing("aws") + "- command:" + cure);
        sandbox.kubemoor(command).ok().without_warning();
    }
}
