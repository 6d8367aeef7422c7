//! Shells and tmux panes that are started under `shell` or `exec`, with start-up files that choose
//! another cluster. The user's own current context is `old-0`.

use crate::{
    shells::run,
    support::{files::*, terminal::Terminal, *},
};

const SHELLS: [&str; 3] = ["bash", "zsh", "fish"];

/// Every start-up file sets the variables, replaces PATH, and notes that it was read.
fn machine() -> Sandbox {
    let mut sandbox = Sandbox::new().with_tools();
    sandbox.write(".kube/config", large(3));
    let path = sandbox.variables["PATH"].clone();
    for file in [
        ".bashrc",
        ".bash_profile",
        ".zshenv",
        ".zprofile",
        ".zshrc",
        ".zlogin",
        ".config/fish/conf.d/early.fish",
        ".config/fish/config.fish",
    ] {
        let exports =
            "KUBECONFIG=$HOME/.kube/config HELM_KUBECONTEXT=old-0 XDG_DATA_DIRS=/usr/share";
        sandbox.write(
            file,
            format!("export {exports} TMUX_TMPDIR=$TMPDIR PATH={path} READ=\"$READ {file}\"\n"),
        );
    }
    // Without this, fish starts to build completions from every man page.
    sandbox.write(".local/share/fish/generated_completions/none", "");
    sandbox.script(
        "place",
        "echo $(kubectl config current-context)$HELM_KUBECONTEXT",
    );
    sandbox.set("TERM", "xterm");
    sandbox.set("TMUX_TMPDIR", sandbox.path("../tmp").display());
    sandbox
}

fn append(sandbox: &Sandbox, file: &str, line: &str) {
    sandbox.write(file, format!("{}{line}\n", sandbox.read(file)));
}

/// Runs `steps` in `kubemoor shell old-1`, on a terminal.
fn in_shell(sandbox: &Sandbox, shell: &str, steps: impl Fn(&Terminal)) -> String {
    let terminal = Terminal::open();
    let command = sandbox.kubemoor("shell old-1");
    let session = terminal.spawn(command.env("SHELL", format!("/bin/{shell}")));
    steps(&terminal);
    terminal.press("exit 3\n");
    session.finish().exits(3);
    // Another thread reads the terminal, and may not have reached the shell's last words yet.
    terminal
        .spawn(sandbox.sh("echo the-end >/dev/tty"))
        .finish();
    terminal.wait_for("the-end");
    terminal.screen()
}

/// Starts `inner`, and asks at its prompt.
fn place_at_prompt(terminal: &Terminal, sandbox: &Sandbox, inner: &str) -> String {
    let _ = std::fs::remove_file(sandbox.path("left"));
    terminal.press(&format!("touch entered; {inner}; touch left\n"));
    eventually("the line has been read", || {
        std::fs::remove_file(sandbox.path("entered")).is_ok()
    });
    let place = run(terminal, sandbox, "place");
    terminal.press("exit\n");
    eventually("the inner shell has ended", || {
        sandbox.path("left").exists()
    });
    place
}

#[test]
fn each_shell_inside_each_shell_stays_on_the_context() {
    for outer in SHELLS {
        let sandbox = machine();
        let screen = in_shell(&sandbox, outer, |terminal| {
            for inner in [
                "bash",
                "bash -l",
                "/bin/bash -l",
                "/bin/zsh -l",
                "/bin/fish",
            ] {
                let place = place_at_prompt(terminal, &sandbox, inner);
                assert_eq!(place, "old-1", "{inner} in {outer}");
            }
            for inner in [
                "bash -ic",
                "/bin/bash -lc",
                "zsh -c",
                "zsh -ic",
                "fish -lc",
                "$SHELL -lic",
            ] {
                let place = run(terminal, &sandbox, &format!("{inner} place"));
                assert!(place.ends_with("old-1"), "{inner} in {outer}: {place}");
            }
        });
        for trouble in ["shell-hooks", "kubemoor_", "warning"] {
            assert!(!screen.contains(trouble), "{screen}");
        }
    }
}

#[test]
fn under_exec_a_shell_reads_its_usual_files_and_keeps_the_kubeconfig_that_it_was_given() {
    let sandbox = machine();
    append(&sandbox, ".bashrc", "PROMPT_COMMAND=true");
    sandbox.write(
        "chosen",
        large(3).replace("current-context: old-0", "current-context: old-2"),
    );
    for shell in SHELLS {
        for flags in ["-c", "-ic", "-lc", "-lic"] {
            let line = format!("{shell} {flags} 'printenv READ; place'");
            let usual = sandbox.command(&line).ok().stdout;
            let (read, _) = usual.split_once("old-0").unwrap();
            let under_exec = sandbox.kubemoor(&format!("exec old-1 -- {line}")).ok();
            assert_eq!(under_exec.stdout, format!("{read}old-1\n"), "{line}");
        }
        let chosen = format!("exec old-1 -- env KUBECONFIG=chosen {shell} -lc place");
        assert_eq!(sandbox.kubemoor(&chosen).ok().stdout, "old-2\n", "{shell}");
    }
}

#[test]
fn start_up_files_may_move_zdotdir_replace_the_prompt_command_or_start_another_shell() {
    let sandbox = machine();
    append(
        &sandbox,
        ".bashrc",
        "PROMPT_COMMAND=true; export ZDOTDIR=~/zsh",
    );
    sandbox.write(
        "zsh/.zshrc",
        "export KUBECONFIG=~/.kube/config MOVED=yes; exec fish",
    );
    in_shell(&sandbox, "bash", |terminal| {
        assert_eq!(run(terminal, &sandbox, "source ~/.bashrc\nplace"), "old-1");
        assert_eq!(place_at_prompt(terminal, &sandbox, "bash"), "old-1");
        let inner = "zsh -i <<<'printenv MOVED; place' 2>&1";
        assert_eq!(run(terminal, &sandbox, inner), "yes\nold-1");
    });
}

/// Before version 5.1, PROMPT_COMMAND is one string, so a start-up file replaces our part of it too.
#[test]
fn an_old_bash_stays_on_the_context_when_its_start_up_file_is_sourced_again() {
    let sandbox = machine();
    append(&sandbox, ".bashrc", r#"PROMPT_COMMAND='PS1="mine$?> "'"#);
    let old_bash = format!("{}/bash/bin/bash", sandbox::tools());
    let terminal = Terminal::open();
    let session = terminal.spawn(sandbox.kubemoor("shell old-1").env("SHELL", old_bash));
    assert_eq!(run(&terminal, &sandbox, "echo $BASH_VERSINFO"), "4");
    for _ in 0..2 {
        assert_eq!(run(&terminal, &sandbox, ". ~/.bashrc\nplace"), "old-1");
    }
    terminal.press(". <(echo return 7)\n");
    terminal.wait_for("mine7> ");
    terminal.press("exit 3\n");
    session.finish().exits(3);
}

#[test]
fn a_tmux_pane_stays_on_the_context_although_an_older_server_runs() {
    for shell in SHELLS {
        let sandbox = machine();
        append(&sandbox, ".bash_profile", "PROMPT_COMMAND=true");
        sandbox.command("tmux new -d -s older sh").ok();
        let older = sandbox
            .command("tmux display -p '#{socket_path},0,0'")
            .ok()
            .stdout;
        let ask = |name: &str| format!("send-keys 'place >asked 2>&1; mv asked {name}' Enter");
        let answer = |name: &str| {
            eventually("the pane has answered", || sandbox.path(name).exists());
            sandbox.read(name).trim().to_owned()
        };
        let screen = in_shell(&sandbox, shell, |terminal| {
            let in_older = format!("env TMUX={} tmux split-window 2>refused", older.trim());
            run(terminal, &sandbox, &in_older);
            let refused = sandbox.read("refused");
            let (_, cure) = refused.trim().rsplit_once(": ").unwrap();
            run(
                terminal,
                &sandbox,
                &format!("{cure} new -d \\; {}", ask("inside")),
            );
            assert_eq!(answer("inside"), "old-1", "{shell}");
        });
        let panes = sandbox.command("tmux list-panes -a").ok().stdout;
        assert_eq!(panes.lines().count(), 1);
        sandbox.command("tmux kill-server").ok();

        // The shell's own server has outlived it.
        let (_, attach) = screen.rsplit_once("to attach: ").unwrap();
        let (tmux, _) = attach.split_once(" attach").unwrap();
        sandbox
            .sh(&format!("{tmux} new-window \\; {}", ask("after")))
            .ok();
        assert_eq!(answer("after"), "this-kubemoor-shell-has-ended", "{shell}");
        sandbox.sh(&format!("{tmux} kill-server")).ok();
    }
}

#[test]
fn a_tmux_that_a_start_up_file_starts_is_on_the_context_too() {
    for (shell, file) in SHELLS
        .into_iter()
        .zip([".bashrc", ".zshrc", ".config/fish/config.fish"])
    {
        let sandbox = machine();
        let pane = "send-keys 'place >asked; mv asked answer; exit' Enter";
        append(
            &sandbox,
            file,
            &format!("test -n \"$TMUX\" || tmux new -d \\; {pane}"),
        );
        in_shell(&sandbox, shell, |_| {
            eventually("the pane has answered", || sandbox.path("answer").exists());
        });
        assert_eq!(sandbox.read("answer"), "old-1\n", "{shell}");
    }
}

/// What macOS does in Terminal before it reads the user's .zshrc: the commands go into a file of the
/// window's own, which is added to the history at exit. Both are found through ZDOTDIR.
const ZSHRC_OF_MACOS: &str = r#"
SAVEHIST=100 HISTSIZE=100 HISTFILE=${ZDOTDIR:-$HOME}/.zsh_history
if (( ! ${SHELL_SESSIONS_DISABLE:-0} )); then
  for_all=$HISTFILE for_window=${HISTFILE:h}/window
  to_window() { HISTFILE=$for_window }
  to_all() { fc -AI $for_window; cat $for_window >>$for_all }
  precmd_functions+=(to_window) zshexit_functions+=(to_all)
fi
"#;

#[test]
fn zsh_keeps_its_history_under_the_session_script_of_macos() {
    let sandbox = machine();
    sandbox.write("system-zshrc", ZSHRC_OF_MACOS);
    let script = "mount --bind system-zshrc /etc/zsh/zshrc && exec kubemoor shell old-1";
    let command = sandbox.command("unshare --mount sh -c").arg(script);
    let terminal = Terminal::open();
    let session = terminal.spawn(command.env("SHELL", "/bin/zsh"));
    assert_eq!(run(&terminal, &sandbox, "echo $SAVEHIST"), "100");
    terminal.press("exit 3\n");
    session.finish().exits(3);
    assert!(sandbox.read(".zsh_history").contains("echo $SAVEHIST"));
}
