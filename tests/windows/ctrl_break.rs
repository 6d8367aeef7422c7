//! Ctrl-Break, which CI runners send to cancel a job.
//!
//! Wine 8's console cannot send it. So the tests do what Windows's console does to deliver it:
//! they run the system's `CtrlRoutine` on a new thread of the process that they have started.

#![allow(unsafe_code, reason = "std cannot send a console event")]

use crate::{
    kubeconfig,
    support::{sandbox::Running, *},
};
use std::{
    ffi::{c_char, c_void},
    io::Write,
    os::windows::io::AsRawHandle,
    ptr::{null, null_mut, without_provenance},
};
use windows_sys::Win32::System::{Console::CTRL_BREAK_EVENT, Threading::*};

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetModuleHandleA(name: *const c_char) -> *mut c_void;
    fn GetProcAddress(module: *mut c_void, name: *const c_char) -> LPTHREAD_START_ROUTINE;
}

/// Returns once the process has dealt with the event, or has ended.
fn press_ctrl_break(running: &Running) {
    let event = without_provenance(CTRL_BREAK_EVENT as usize);
    let process = running.child.as_raw_handle();
    // SAFETY: the library lies at the same address in every process, and the routine takes a number.
    unsafe {
        let library = GetModuleHandleA(c"kernelbase".as_ptr());
        let routine = GetProcAddress(library, c"CtrlRoutine".as_ptr());
        assert!(routine.is_some());
        let thread = CreateRemoteThread(process, null(), 0, routine, event, 0, null_mut());
        assert!(!thread.is_null());
        WaitForSingleObject(thread, INFINITE);
    }
}

/// Runs a command under kubemoor, interrupts kubemoor, and then lets the command finish.
fn interrupted(sandbox: &Sandbox, arguments: &str, script: &str) -> Outcome {
    sandbox.script("tool", &format!("echo.>ready\nset /p line=\n{script}"));
    let mut run = sandbox.kubemoor(&format!("{arguments} -- tool.cmd"));
    let (input, mut stdin) = std::io::pipe().unwrap();
    run.command.stdin(input);
    let running = run.spawn();
    eventually("the command runs", || sandbox.path("ready").exists());
    press_ctrl_break(&running);
    stdin.write_all(b"go on\r\n").unwrap();
    running.finish()
}

#[test]
fn run_outlives_its_command_and_cleans_up() {
    let sandbox = Sandbox::new();
    let script = "if exist \"%KUBE_CONFIG_PATH%\" exit /b 7";
    interrupted(&sandbox, "run --cluster-name prod", script).exits(7);
    assert_eq!(sandbox.list("../tmp"), [""; 0]);
}

#[test]
fn an_interrupted_import_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("made", kubeconfig("made"));
    let outcome = interrupted(&sandbox, "config import", "type made");
    outcome.exits(72).says("exit code 130");
    assert!(!sandbox.path(".kube/config").exists());
    assert_eq!(sandbox.list("../tmp"), [""; 0]);
}

#[test]
fn a_waiting_writer_ends_and_leaves_no_file_of_ours() {
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", kubeconfig("old"));
    sandbox.write(".kube/config.lock", "");
    let running = sandbox.kubemoor("config add --cluster-name prod").spawn();
    let staged_marker = sandbox.path(".kube/.config.kubemoor-marker");
    eventually("the writer waits", || staged_marker.exists());
    press_ctrl_break(&running);
    running
        .finish()
        .exits(windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT);
    assert!(!staged_marker.exists());
    assert_eq!(sandbox.read(".kube/config"), kubeconfig("old"));
}
