//! The line of progress that slow commands show on a terminal. `exec.rs` and `add.rs` have their own.

use crate::support::{terminal::Terminal, *};

#[test]
fn sync_doctor_and_wait_show_progress_on_a_terminal_and_nowhere_else() {
    let sandbox = Sandbox::new();
    for alias in ["a", "b"] {
        let add = format!("config add --cluster-name prod --alias {alias}");
        sandbox.kubemoor(&add).ok();
    }
    for (command, progress) in [
        ("config sync", "listed 1 of 1"),
        ("doctor --all --offline", "checked 1 of 2"),
        ("path --cluster-name absent --wait=1s", "waiting ("),
    ] {
        let run = || sandbox.kubemoor(command).env("TERM", "xterm");
        let code = run().run().never_says(progress).code;
        let terminal = Terminal::open();
        terminal.spawn(run()).finish().exits(code);
        terminal.wait_for(progress);
    }
}
