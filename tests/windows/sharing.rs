//! Other programs that have the kubeconfig open, which on Windows keeps a rename from replacing it.

use crate::{
    contexts, kubeconfig,
    support::{sandbox::Running, *},
};
use std::{
    fs::{File, OpenOptions},
    io::{Read, Write},
    os::windows::fs::OpenOptionsExt,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    time::Duration,
};
use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_READ, FILE_SHARE_WRITE};

const CONFIG: &str = ".kube/config";
const AT_REST: [&str; 2] = [".config.kubemoor-lock", "config"];

fn with_config() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, kubeconfig("old"));
    sandbox
}

/// As Go and Python open a file: others may read and write it, but not replace it.
fn as_kubectl() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.share_mode(FILE_SHARE_READ | FILE_SHARE_WRITE);
    options
}

fn add(sandbox: &Sandbox, alias: &str) -> Run {
    sandbox.kubemoor(&format!("config add --cluster-name prod --alias {alias}"))
}

/// Starts a writer, and returns once it says that it is waiting.
fn waiting_writer(sandbox: &Sandbox) -> Running {
    let mut run = add(sandbox, "new");
    run.command
        .stderr(File::create(sandbox.path("stderr")).unwrap());
    let running = run.spawn();
    eventually("the writer waits", || {
        sandbox.read("stderr").contains("waiting for")
    });
    running
}

#[test]
fn thirty_two_writers_all_land_beside_a_reader_that_never_sees_half_a_file() {
    let sandbox = with_config();
    let is_over = AtomicBool::new(false);
    let path = sandbox.path(CONFIG);
    let read_until_over = || {
        let mut counts = Vec::new();
        while !is_over.load(SeqCst) {
            let mut text = String::new();
            // Windows may refuse an open in the instant of the rename.
            if let Ok(mut file) = as_kubectl().read(true).open(&path) {
                file.read_to_string(&mut text).unwrap();
                drop(file);
                counts.push(contexts(&files::parse(&text)).len());
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        counts
    };
    let (outcomes, counts) = std::thread::scope(|scope| {
        let reader = scope.spawn(read_until_over);
        let writers: Vec<_> = (0..32)
            .map(|n| add(&sandbox, &format!("w{n}")).spawn())
            .collect();
        let outcomes: Vec<_> = writers.into_iter().map(Running::finish).collect();
        is_over.store(true, SeqCst);
        (outcomes, reader.join().unwrap())
    });
    for outcome in outcomes {
        outcome.exits(0);
    }
    assert!(counts[0] >= 1 && counts.is_sorted(), "{counts:?}");
    assert_eq!(contexts(&sandbox.config()).len(), 33);
    assert_eq!(sandbox.list(".kube"), AT_REST);
}

#[test]
fn a_held_file_is_waited_for_and_then_named_as_the_cause() {
    for sharing in [FILE_SHARE_READ | FILE_SHARE_WRITE, 0] {
        let sandbox = with_config();
        let mut options = OpenOptions::new();
        let held = options
            .read(true)
            .share_mode(sharing)
            .open(sandbox.path(CONFIG))
            .unwrap();
        add(&sandbox, "new --lock-timeout 1").fails(74, "another program has");
        drop(held);
        assert_eq!(sandbox.read(CONFIG), kubeconfig("old"));
        assert_eq!(sandbox.list(".kube"), AT_REST);
    }
}

#[test]
fn a_change_made_while_we_wait_to_rename_is_kept() {
    let sandbox = with_config();
    let held = as_kubectl().read(true).open(sandbox.path(CONFIG)).unwrap();
    let writer = waiting_writer(&sandbox);
    let staged = sandbox.path(".kube/.config.kubemoor-new");
    let staged_has = |text| std::fs::read_to_string(&staged).is_ok_and(|new| new.contains(text));
    eventually("the change can be made", || {
        std::fs::write(sandbox.path(CONFIG), kubeconfig("theirs")).is_ok()
    });
    eventually("the writer has started again", || staged_has("theirs"));
    drop(held);
    writer.finish().exits(0);
    assert_eq!(contexts(&sandbox.config()), ["theirs", "new"]);
}

#[test]
fn a_program_that_is_half_way_through_its_write_is_waited_for() {
    let sandbox = with_config();
    let mut options = as_kubectl();
    let mut theirs = options
        .write(true)
        .truncate(true)
        .open(sandbox.path(CONFIG))
        .unwrap();
    let writer = waiting_writer(&sandbox);
    theirs.write_all(kubeconfig("theirs").as_bytes()).unwrap();
    drop(theirs);
    writer.finish().exits(0);
    assert_eq!(contexts(&sandbox.config()), ["theirs", "new"]);
}

#[test]
fn the_next_writer_clears_what_a_killed_one_left() {
    let sandbox = with_config();
    let held = as_kubectl().read(true).open(sandbox.path(CONFIG)).unwrap();
    let mut killed = waiting_writer(&sandbox);
    let staged = sandbox.path(".kube/.config.kubemoor-new");
    eventually("the writer waits to rename", || staged.exists());
    // It holds the queue lock, so another writer's deadline is tested too.
    add(&sandbox, "late --lock-timeout 1").fails(74, "another kubemoor holds");
    killed.child.kill().unwrap();
    killed.finish();
    drop(held);
    assert_eq!(sandbox.read(CONFIG), kubeconfig("old"));
    assert!(sandbox.path(".kube/config.lock").exists());
    assert!(staged.exists());

    add(&sandbox, "next").ok();
    assert_eq!(contexts(&sandbox.config()), ["old", "next"]);
    assert_eq!(sandbox.list(".kube"), AT_REST);
}
