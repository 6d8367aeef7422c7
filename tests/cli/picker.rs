//! The picker of contexts, and `use --unset`.

use crate::{
    support::{files::*, terminal::Terminal, *},
    transcript::*,
};

fn with_contexts(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", large(count));
    sandbox
}

fn current(sandbox: &Sandbox) -> String {
    let current = sandbox.kubemoor("config current").run();
    current.stdout.trim().to_owned()
}

/// Opens the picker, presses the keys, and returns what the terminal showed before them.
fn pick(run: Run, keys: &str, code: i32) -> String {
    let terminal = Terminal::open();
    let picker = terminal.spawn(run.env("TERM", "xterm"));
    terminal.wait_for("to cancel");
    let screen = terminal.screen();
    terminal.press(keys);
    picker.finish().exits(code);
    terminal.wait_for("\x1b[?25h");
    screen
}

#[test]
fn a_context_is_picked_by_typing_parts_of_its_name_in_any_order() {
    let sandbox = with_contexts(30);
    sandbox.kubemoor("config rename old-2 team-b-prod").ok();
    for (keys, code, expected) in [
        ("\x03", -2, "old-0"),
        ("\x1b", 64, "old-0"),
        ("d27\r", 0, "old-27"),
        ("old-1\r", 0, "old-1"),
        ("prod team\r", 0, "team-b-prod"),
        ("\x1b[B\r", 0, "old-1"),
    ] {
        pick(sandbox.kubemoor("use"), keys, code);
        assert_eq!(current(&sandbox), expected, "{keys:?}");
    }
}

#[test]
fn ctrl_n_does_not_leave_the_terminal_in_its_other_character_set() {
    let sandbox = with_contexts(2);
    let terminal = Terminal::open();
    let picker = terminal.spawn(sandbox.kubemoor("use").env("TERM", "linux"));
    terminal.wait_for("to cancel");
    terminal.press("\x0eold-1\r");
    picker.finish().exits(0);
    terminal.wait_for("current context");
    let screen = terminal.screen();
    assert!(screen.rfind('\x0f') > screen.rfind('\x0e'), "{screen:?}");
}

#[test]
fn recent_contexts_come_first_whether_they_were_used_in_a_shell_or_renamed() {
    let sandbox = with_contexts(6);
    for command in [
        "use old-4",
        "shell old-5",
        "use old-2",
        "config rename old-5 new",
    ] {
        sandbox.kubemoor(command).env("SHELL", "true").ok();
    }
    let screen = pick(sandbox.kubemoor("use"), "\x1b", 64);
    let positions = ["old-2", "old-4", "new", "old-0", "old-1", "old-3"]
        .map(|name| screen.find(name).unwrap_or_else(|| panic!("{screen}")));
    assert!(positions.is_sorted(), "{screen}");
}

#[test]
fn a_row_shows_account_region_and_protection_in_colour_unless_that_is_turned_off() {
    let sandbox = with_contexts(2);
    sandbox.kubemoor("config migrate").ok();
    sandbox.kubemoor("config protect old-1").ok();
    let screen = pick(sandbox.kubemoor("use"), "\x1b", 64);
    assert!(screen.contains("\x1b[31mprotected"), "{screen:?}");
    let screen = pick(sandbox.kubemoor("use").env("NO_COLOR", 1), "protected\r", 0);
    assert!(
        screen.contains("old-1  111122223333  us-east-1  protected"),
        "{screen:?}"
    );
    assert!(!screen.contains("\x1b[0m"), "{screen:?}");
    assert_eq!(current(&sandbox), "old-1");

    let listed = sandbox.kubemoor("config list -o json").ok().json();
    assert_eq!(
        [0, 1].map(|index| &listed["contexts"][index]["protected"]),
        [false, true]
    );
    let terminal = Terminal::open();
    let list = sandbox.sh("stty cols 100 rows 24; kubemoor config list");
    terminal.spawn(list).finish().exits(0);
    terminal.wait_for("\x1b[31mold-1");
    terminal.wait_for("PROTECTED");
}

#[test]
fn a_bare_shell_opens_the_picker_on_a_terminal_and_takes_the_current_context_elsewhere() {
    let sandbox = with_contexts(3);
    sandbox.script("report", "kubemoor config current >seen");
    let shell = || sandbox.kubemoor("shell").env("SHELL", "report");
    pick(shell(), "old-2\r", 0);
    assert_eq!(sandbox.read("seen"), "old-2\n");
    shell().ok();
    assert_eq!(sandbox.read("seen"), "old-0\n");
}

#[test]
fn unset_leaves_no_file_with_a_current_context_and_a_dash_goes_back() {
    let _transcript = Transcript::start();
    let mut sandbox = with_contexts(2);
    sandbox.write(
        "second",
        yaml(&single("lab", cluster("https://lab"), json!({}))),
    );
    sandbox.set("KUBECONFIG", ".kube/config:second");
    sandbox.kubemoor("use old-1").ok();
    sandbox.kubemoor("use --unset --dry-run").ok();
    sandbox.kubemoor("use --unset old-0").refused(64);
    assert_eq!(current(&sandbox), "old-1");

    let script =
        "kubemoor use -u; kubemoor config current || kubemoor use -; kubemoor config current";
    let in_shell = sandbox.kubemoor("shell old-0").env("SHELL", "sh");
    assert_eq!(in_shell.stdin(script).ok().stdout, "old-0\n");
    assert_eq!(current(&sandbox), "old-1");

    let unset = sandbox.kubemoor("config use --unset").ok();
    sandbox.kubemoor("config current").refused(72);
    let (_, way_back) = unset.stderr.split_once("to go back: ").unwrap();
    sandbox.sh(way_back.lines().next().unwrap()).ok();
    assert_eq!(current(&sandbox), "old-1");
    for command in ["use --unset", "use --unset", "use -"] {
        sandbox.kubemoor(command).ok();
    }
    assert_eq!(current(&sandbox), "old-1");
}
