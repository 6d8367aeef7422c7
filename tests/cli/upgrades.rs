//! An entry must still work after a package manager has replaced the version that wrote it.
//! The tests lay out each manager's directories themselves.

use crate::support::{files::entry, sandbox::BINARY, *};

struct Manager {
    /// Where a version is kept. `$v` stands for the version.
    binary: &'static str,
    /// The script that makes the version `$v` the current one.
    activate: &'static str,
    lasting: &'static str,
}

const ASDF: Manager = Manager {
    binary: ".asdf/installs/kubemoor/$v/bin/kubemoor",
    activate: r#"mkdir -p .asdf/shims
        printf '#!/bin/sh\nexec %s "$@"\n' "$HOME/.asdf/installs/kubemoor/$v/bin/kubemoor" >.asdf/shims/kubemoor
        chmod +x .asdf/shims/kubemoor"#,
    lasting: ".asdf/shims/kubemoor",
};

const HOMEBREW: Manager = Manager {
    binary: "brew/Cellar/kubemoor/$v/bin/kubemoor",
    activate: "mkdir -p brew/opt && ln -sfn ../Cellar/kubemoor/$v brew/opt/kubemoor",
    lasting: "brew/opt/kubemoor/bin/kubemoor",
};

const MANAGERS: [Manager; 5] = [
    ASDF,
    HOMEBREW,
    Manager {
        binary: "mise/installs/kubemoor/$v/bin/kubemoor",
        activate: "ln -sfn ./$v mise/installs/kubemoor/latest",
        lasting: "mise/installs/kubemoor/latest/bin/kubemoor",
    },
    Manager {
        binary: ".krew/store/kubemoor/v$v/kubemoor",
        activate: "mkdir -p .krew/bin && ln -sfn $HOME/.krew/store/kubemoor/v$v/kubemoor .krew/bin/kubectl-kubemoor",
        lasting: ".krew/bin/kubectl-kubemoor",
    },
    Manager {
        binary: "nix/store/hash-kubemoor-$v/bin/kubemoor",
        activate: "ln -sfn $HOME/nix/store/hash-kubemoor-$v .nix-profile",
        lasting: ".nix-profile/bin/kubemoor",
    },
];

impl Manager {
    /// Installs version 1 on a machine that has no other kubemoor, and gives the binary's path.
    fn install(&self) -> (Sandbox, String) {
        let (sandbox, binary) = (Sandbox::new(), self.binary);
        let script = format!(
            "set -e; rm ../bin/kubemoor; v=1; mkdir -p $(dirname {binary}); cp {BINARY} {binary}; {}",
            self.activate
        );
        sandbox.sh(&script).ok();
        let path = sandbox.path(&binary.replace("$v", "1"));
        (sandbox, path.display().to_string())
    }

    fn upgrade(&self, sandbox: &Sandbox) {
        let (directory, _) = self.binary.split_once("$v").unwrap();
        let script = format!("mv {directory}1 {directory}2 && v=2 && {}", self.activate);
        sandbox.sh(&script).ok();
    }
}

const ADD: &str = "config add --cluster-name prod";

fn exec(sandbox: &Sandbox) -> Value {
    entry(&sandbox.config(), "user", &arn("prod"))["exec"].clone()
}

#[test]
fn an_entry_gives_tokens_after_an_upgrade() {
    for manager in MANAGERS {
        let (sandbox, binary) = manager.install();
        let lasting = json!(sandbox.path(manager.lasting));
        sandbox.command(&format!("{binary} {ADD}")).ok();
        assert_eq!(exec(&sandbox)["command"], lasting);

        // `mise activate` and `nix shell` put the directory of one version on PATH.
        let path = binary.strip_suffix("/kubemoor").unwrap();
        let absolute = sandbox.command(&format!("{binary} {ADD} --command absolute"));
        absolute.env("PATH", path).ok();
        let exec = exec(&sandbox);
        assert_eq!(exec["command"], lasting);

        manager.upgrade(&sandbox);
        let mut plugin = sandbox.command(lasting.as_str().unwrap());
        for argument in exec["args"].as_array().unwrap() {
            plugin = plugin.arg(argument.as_str().unwrap());
        }
        assert_eq!(plugin.ok().identity(), aws::user("alice"));
    }
}

#[test]
fn a_refresh_replaces_a_versioned_path_and_keeps_a_lasting_one() {
    for manager in [HOMEBREW, ASDF] {
        let (mut sandbox, binary) = manager.install();
        let lasting = sandbox.path(manager.lasting);
        let directory = lasting.parent().unwrap().display();
        sandbox.set("PATH", format!("{directory}:/usr/bin:/bin"));
        sandbox.kubemoor(ADD).ok();
        assert_eq!(exec(&sandbox)["command"], "kubemoor");

        sandbox.kubemoor(&format!("{ADD} --command {binary}")).ok();
        assert_eq!(exec(&sandbox)["command"], binary);
        sandbox.kubemoor("config migrate --command absolute").ok();
        assert_eq!(exec(&sandbox)["command"], json!(lasting));

        sandbox.kubemoor(&format!("{ADD} --command {binary}")).ok();
        for _ in 0..2 {
            sandbox.kubemoor(ADD).ok();
            assert_eq!(exec(&sandbox)["command"], json!(lasting));
        }
    }
}
