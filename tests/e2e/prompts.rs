//! The prompt of `kubemoor shell`, and its picker, in the real bash, zsh and fish on a terminal.

use crate::{
    shells::run,
    support::{files::*, terminal::Terminal, *},
};

/// Each shell, its start-up file, and a text for that file. It sets the prompt anew before each
/// command, as themes do, and shows the last exit status. The shell would run any code in the prompt.
const SHELLS: [(&str, &str, &str); 4] = [
    (
        "bash",
        ".bashrc",
        r#"set -u; theme() { PS1='mine$?> '; }; PROMPT_COMMAND="$PROMPT_COMMAND; theme""#,
    ),
    ("bash", ".bashrc", r#"PROMPT_COMMAND='PS1="mine$?> "'"#),
    (
        "zsh",
        ".zshrc",
        "setopt prompt_subst prompt_bang; theme() { PROMPT='mine%?> ' }; precmd_functions=(theme)",
    ),
    (
        "fish",
        ".config/fish/config.fish",
        "function fish_prompt; echo \"mine$status> \"; end",
    ),
];
const HOSTILE: &str = "$(touch ran)`touch ran`(touch ran)%n%F{red}\\u!!\x1b[2J\n";
const HOSTILE_SHOWN: &str = r"$(touch ran)`touch ran`(touch ran)%n%F{red}\u!!\u{1b}[2J\n";

fn machine(shell: &str, start_file: &str, start_up: &str) -> Sandbox {
    let mut sandbox = Sandbox::new().with_tools();
    sandbox.write(".kube/config", large(4));
    sandbox.write(start_file, format!("{start_up}\n"));
    // Without this, fish starts to build completions from every man page.
    sandbox.write(".local/share/fish/generated_completions/none", "");
    sandbox.set("SHELL", shell);
    sandbox.set("TERM", "xterm");
    sandbox
}

fn start(terminal: &Terminal, sandbox: &Sandbox, command: &str) -> sandbox::Running {
    terminal.spawn(sandbox.sh(&format!("stty cols 200 rows 24; exec {command}")))
}

/// Waits for a line that starts with this text, whatever its colours.
#[track_caller]
fn wait_for_prompt(terminal: &Terminal, text: &str) {
    eventually(&format!("a line starts with {text:?}"), || {
        let screen = terminal.screen().replace("\x1b(B", "");
        let plain = console::strip_ansi_codes(&screen);
        plain
            .split(['\r', '\n', '\x07'])
            .any(|line| line.starts_with(text))
    });
}

#[test]
fn the_prompt_follows_each_switch_and_shows_a_name_as_text() {
    for (shell, start_file, start_up) in SHELLS {
        let sandbox = machine(shell, start_file, start_up);
        sandbox.kubemoor("config migrate").ok();
        sandbox.kubemoor("config protect old-2").ok();
        sandbox.kubemoor("config rename old-3").arg(HOSTILE).ok();
        let terminal = Terminal::open();
        let session = start(&terminal, &sandbox, "kubemoor shell");
        terminal.wait_for("to cancel");
        terminal.press("old-1\r");
        wait_for_prompt(&terminal, "[old-1:default] mine0> ");

        terminal.press("kubemoor ns --force web; false\n");
        wait_for_prompt(&terminal, "[old-1:web] mine1> ");
        terminal.press("kubectl config use-context old-2\n");
        wait_for_prompt(&terminal, "[old-2:default protected] mine0> ");
        terminal.wait_for("\x1b[31m[old-2:default protected]");
        assert!(!terminal.screen().contains("\x1b[31m[old-1"), "{shell}");

        let help_rows = || terminal.screen().matches("to cancel").count();
        let earlier = help_rows();
        terminal.press("kubemoor use\n");
        eventually("the picker is open again", || help_rows() > earlier);
        terminal.press("touch\r");
        wait_for_prompt(&terminal, &format!("[{HOSTILE_SHOWN}:default] mine0> "));
        run(
            &terminal,
            &sandbox,
            &format!("source ~/{start_file}; kubemoor use old-0"),
        );
        // In bash and zsh, a theme that has just been installed again wins until the next command.
        terminal.press("true\n");
        wait_for_prompt(&terminal, "[old-0:default] mine0> ");
        terminal.press("kubemoor use --unset\n");
        wait_for_prompt(&terminal, "[no context] mine0> ");
        terminal.press("export KUBEMOOR_PROMPT=off; sh -c 'exit 7'\n");
        wait_for_prompt(&terminal, "mine7> ");

        terminal.press("exit 3\n");
        session.finish().exits(3);
        assert!(!sandbox.path("ran").exists(), "{shell}");
    }
}

#[test]
fn without_colour_a_protected_context_is_still_marked() {
    for (shell, start_file, start_up) in SHELLS {
        let sandbox = machine(shell, start_file, start_up);
        sandbox.kubemoor("config migrate").ok();
        sandbox.kubemoor("config protect old-2").ok();
        let terminal = Terminal::open();
        let session = start(&terminal, &sandbox, "env NO_COLOR=1 kubemoor shell old-2");
        terminal.wait_for("[old-2:default protected] ");
        assert!(!terminal.screen().contains("\x1b[31m"), "{shell}");
        terminal.press("exit 3\n");
        session.finish().exits(3);
    }
}
