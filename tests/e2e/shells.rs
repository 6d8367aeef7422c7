//! `shell` and completion, in the real bash, zsh and fish on a terminal.

use crate::support::{aws::keys, files::*, terminal::Terminal, *};

/// Each shell, its start-up file, how that sets `KUBECONFIG`, and how it loads our completions.
const SHELLS: [(&str, &str, &str, &str); 3] = [
    (
        "bash",
        ".bashrc",
        "export KUBECONFIG=~/.kube/config",
        r#"eval "$(kubemoor completions bash)""#,
    ),
    (
        "zsh",
        ".zshrc",
        "export KUBECONFIG=~/.kube/config",
        "autoload -U compinit; compinit -u; source <(kubemoor completions zsh)",
    ),
    (
        "fish",
        ".config/fish/config.fish",
        "set -gx KUBECONFIG ~/.kube/config",
        "kubemoor completions fish | source",
    ),
];

fn machine(shell: &str, start_file: &str, start_up: &str) -> Sandbox {
    let mut sandbox = Sandbox::new().with_tools();
    sandbox.write(".kube/config", large(3));
    sandbox.write(start_file, format!("{start_up}\necho started\n"));
    // Without this, fish starts to build completions from every man page.
    sandbox.write(".local/share/fish/generated_completions/none", "");
    sandbox.set("SHELL", shell);
    sandbox.set("TERM", "dumb");
    sandbox
}

/// Types a line, and waits until the shell has run it.
pub fn run(terminal: &Terminal, sandbox: &Sandbox, line: &str) -> String {
    let _ = std::fs::remove_file(sandbox.path("done"));
    terminal.press(&format!("{line} >out; touch ~/done\n"));
    eventually(&format!("`{line}` has run"), || {
        sandbox.path("done").exists()
    });
    sandbox.read("out").trim().to_owned()
}

#[test]
fn nothing_done_in_a_shell_moves_another_terminal() {
    for (shell, start_file, resets_kubeconfig, _) in SHELLS {
        let sandbox = machine(shell, start_file, resets_kubeconfig);
        sandbox
            .kubemoor("config import - --keep-context")
            .stdin(yaml(&single(
                "lab",
                cluster("https://lab"),
                json!({"token": "SECRET-lab"}),
            )))
            .ok();
        let before = sandbox.read(".kube/config");
        let terminal = Terminal::open();
        let session = terminal.spawn(sandbox.kubemoor("shell old-1"));
        terminal.wait_for("started");
        let run = |line: &str| run(&terminal, &sandbox, line);
        let here =
            || run("kubectl config view --minify -o 'jsonpath={.current-context}/{..namespace}'");
        assert_eq!(
            (run("printenv KUBEMOOR_CONTEXT"), here()),
            ("old-1".to_owned(), "old-1/".to_owned()),
            "{shell}"
        );

        run(&format!("source ~/{start_file}"));
        run("kubemoor config namespace web");
        run("kubectl config use-context lab");
        run("kubectl config set-context --current --namespace db");
        assert_eq!(here(), "lab/db");
        run("kubemoor config use old-1");
        assert_eq!(
            (here(), sandbox.read(".kube/config")),
            ("old-1/web".to_owned(), before)
        );
        let own_file = run("cat $KUBEMOOR_SHELL");
        assert!(own_file.contains("name: lab") && !own_file.contains("SECRET"));

        run("kubemoor config add --cluster-name prod --alias prod");
        run("kubemoor config add --cluster-name prod --alias prod --namespace mine");
        run("kubemoor config rename prod live");
        assert_eq!(here(), "live/mine");
        let config = sandbox.config();
        assert_eq!(
            (
                &config["current-context"],
                &entry(&config, "context", "live")["namespace"]
            ),
            (&json!("old-0"), &Value::Null)
        );

        terminal.press("exit 3\n");
        session.finish().exits(3);
        let left = sandbox.files(".local/state/kubemoor/shell-files");
        assert!(left.len() == 1 && left.values().all(|text| text.contains("has-ended")));
    }
}

#[test]
fn helm_and_terraform_follow_the_shell_too() {
    for (shell, start_file, sets_kubeconfig, _) in SHELLS {
        let start_up = sets_kubeconfig.replace("KUBECONFIG", "KUBE_CONFIG_PATH");
        let mut sandbox = machine(shell, start_file, &start_up);
        sandbox.set("HELM_KUBECONTEXT", "prod");
        sandbox.set("HELM_NAMESPACE", "other");
        let terminal = Terminal::open();
        let session = terminal.spawn(sandbox.kubemoor("shell old-1 -n web"));
        terminal.wait_for("started");
        let seen = run(&terminal, &sandbox, "env");
        let value = |name: &str| seen.lines().find_map(|line| line.strip_prefix(name));
        assert_eq!(value("HELM_KUBECONTEXT="), None, "{shell}");
        assert_eq!(value("HELM_NAMESPACE="), None, "{shell}");
        assert!(value("KUBEMOOR_SHELL=").is_some(), "{shell}");
        assert_eq!(value("KUBE_CONFIG_PATH="), value("KUBEMOOR_SHELL="));
        terminal.press("exit 3\n");
        session.finish().exits(3);
    }
}

#[test]
fn what_another_tool_writes_in_a_shell_outlives_it() {
    let sandbox = machine("sh", ".profile", "");
    for script in [
        "kubectl config set-cluster new --server https://new && kubectl config set-context new --cluster new",
        "kubectl config set-context mine --cluster new",
    ] {
        // Nothing can be written to this temporary directory, as when it is full.
        let shell = sandbox.kubemoor("shell").env("TMPDIR", "/dev/null");
        let left = shell
            .stdin(script)
            .ok()
            .says(".local/state/kubemoor/saved-entries");
        let (_, advice) = left.stderr.rsplit_once("to keep them: ").unwrap();
        sandbox.sh(advice).ok();
    }
    assert_eq!(
        names(&sandbox.config(), "contexts"),
        ["old-0", "old-1", "old-2", "new", "mine"]
    );

    let lone_user = "kubectl config set-credentials lone --token lone-token";
    let left = sandbox.kubemoor("shell").stdin(lone_user).ok();
    let (_, saved) = left.stderr.rsplit_once("they are saved in ").unwrap();
    assert!(sandbox.read(saved.trim_end()).contains("lone-token"));
    sandbox
        .kubemoor("shell nowhere")
        .fails(72, "no context `nowhere`");
}

#[test]
fn the_names_of_contexts_and_profiles_are_completed() {
    for (shell, start_file, _, loads_completions) in SHELLS {
        let sandbox = machine(shell, start_file, loads_completions);
        sandbox.write(".aws/credentials", format!("[team-blue]\n{}", keys("bob")));
        sandbox.write("team-file", "");
        sandbox
            .kubemoor("config add --cluster-name prod --keep-context")
            .ok();
        sandbox
            .kubemoor("config rename old-2")
            .arg("two $(touch words)")
            .ok();
        let terminal = Terminal::open();
        let session = terminal.spawn(sandbox.command(shell).env("TERM", "xterm"));
        terminal.wait_for("started");
        let run = |line: &str| run(&terminal, &sandbox, line);
        for (typed, expected) in [
            ("arn:aws:e", arn("prod")),
            ("tw", "two $(touch words)".to_owned()),
        ] {
            run(&format!("kubemoor conf\t use {typed}\t"));
            assert_eq!(
                sandbox.config()["current-context"],
                expected,
                "{shell}\n{}",
                terminal.screen()
            );
        }
        for flag in ["--prof\t team-", "--profile=team-"] {
            let token = run(&format!(
                "kubemoor token --cluster-name prod -o token {flag}\t"
            ));
            assert_eq!(
                verifier::verify(&token, "prod"),
                Ok(aws::user("bob")),
                "{shell}\n{}",
                terminal.screen()
            );
        }
        terminal.press("exit\n");
        session.finish();
        assert!(!sandbox.path("words").exists());
    }
}

#[test]
fn a_shell_keeps_what_kubectl_changed_in_it() {
    let sandbox = machine("sh", ".profile", "");
    let script = "\
        kubectl config set-context mine --cluster \"$0\" --user \"$0\" && kubectl config use-context mine
        kubemoor config rename old-2 new && kubemoor config namespace web && kubemoor config migrate
        kubectl config view --minify -o 'jsonpath={.current-context} {..namespace} {..server} {..command}' >seen";
    let script = script.replace("$0", &arn("old-1"));
    // Nothing that kubectl has only spelt its own way counts as another tool's entry.
    let left = sandbox.kubemoor("shell").stdin(script).ok();
    let left = left.never_says("--overwrite");
    let (_, saved) = left.stderr.trim_end().rsplit_once(' ').unwrap();
    assert_eq!(names(&parse(&sandbox.read(saved)), "contexts"), ["mine"]);
    assert_eq!(
        sandbox.read("seen"),
        "mine web https://old-1.eks.test kubemoor"
    );
}

/// The block of the guide to switching that has `mark`, for one shell.
fn recipe(shell: &str, mark: &str) -> String {
    let guide = include_str!("../../docs/switching.md");
    let mut blocks = guide
        .split("```")
        .filter_map(|block| block.strip_prefix(&format!("{shell}\n")));
    blocks
        .find(|block| block.contains(mark))
        .unwrap()
        .to_owned()
}

#[test]
fn the_guides_prompts_are_live_and_its_aliases_complete() {
    for (shell, start_file, _, loads_completions) in SHELLS {
        let start_up = format!("{loads_completions}\n{}", recipe(shell, "--format"));
        let sandbox = machine(shell, start_file, &start_up);
        let name = r"$(touch ran)`touch ran`%n\u";
        sandbox.kubemoor("config rename old-2").arg(name).ok();
        let terminal = Terminal::open();
        let session = terminal.spawn(sandbox.command(shell).env("TERM", "xterm"));
        terminal.wait_for("old-0:default");
        run(&terminal, &sandbox, "kctx ol\t1\t-n web");
        terminal.wait_for("old-1:web");
        sandbox.kubemoor("config use").arg(name).ok();
        terminal.press("\n");
        terminal.wait_for(&format!("{name}:default"));
        terminal.press("exit\n");
        session.finish();
        assert!(!sandbox.path("ran").exists(), "{shell}");
    }
}
