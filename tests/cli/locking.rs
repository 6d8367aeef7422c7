//! Many writers, other writers, kills, and files that are not plain.

use crate::{
    support::{files::*, *},
    transcript::*,
};
use rustix::process::Signal;
use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::{MetadataExt, symlink},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::{Duration, Instant},
};

const ADD: &str = "config add --cluster-name prod";
const CLEAN: [&str; 2] = [".config.kubemoor-lock", "config"];

fn with_file() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", large(20));
    sandbox
}

fn contexts(sandbox: &Sandbox) -> usize {
    names(&sandbox.config(), "contexts").len()
}

/// Records the error without the lock's age, which grows while the test runs. Returns that age, and
/// the command that the hint suggests.
fn refused_by_a_lock(run: Run) -> (Duration, String) {
    let mut outcome = run.fails_with(74);
    let stderr = outcome.stderr.clone();
    let (before, rest) = stderr.split_once("it is ").unwrap();
    let (age, after) = rest.split_once(" old").unwrap();
    outcome.stderr = format!("{before}it is AGE old{after}");
    outcome.recorded();
    let (_, cure) = stderr.rsplit_once(": ").unwrap();
    (humantime::parse_duration(age).unwrap(), cure.to_owned())
}

fn crowd(writers: usize) {
    let (sandbox, done) = (with_file(), AtomicBool::new(false));
    (0..writers).for_each(|n| sandbox.aws.add(&format!("c{n}")));
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            let (mut most, mut previous) = (20, String::new());
            while !done.load(Relaxed) {
                let text = sandbox.read(".kube/config");
                if text != previous {
                    let config = parse(&text);
                    let counts =
                        ["contexts", "clusters", "users"].map(|list| names(&config, list).len());
                    assert!(
                        counts[0] >= most && counts == [counts[0]; 3],
                        "a partial file: {counts:?}"
                    );
                    (most, previous) = (counts[0], text);
                }
            }
        });
        // In a shell, so that the test holds no pipes of its own for them.
        let script = format!(
            "for n in $(seq 0 {}); do (kubemoor config add --cluster-name c$n || touch failed) & done; wait",
            writers - 1
        );
        let outcome = sandbox.sh(&script).run();
        done.store(true, Relaxed);
        reader.join().unwrap();
        outcome.exits(0);
        assert!(!sandbox.path("failed").exists());
    });
    let landed = names(&sandbox.config(), "contexts");
    assert!(
        (0..writers).all(|n| landed.contains(&arn(&format!("c{n}"))))
            && landed.len() == writers + 20
    );
    assert_eq!(sandbox.list(".kube"), CLEAN);
}

#[test]
fn sixty_four_writers_all_land() {
    crowd(64);
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn stress_two_hundred_and_fifty_six_writers_all_land_and_no_reader_sees_half_a_file() {
    crowd(256);
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn stress_five_hundred_kills_at_random_moments_leave_the_old_file_or_the_new() {
    let sandbox = with_file();
    let version = |n: usize| {
        large(20).replace(
            "current-context: old-0",
            &format!("current-context: old-{n}"),
        )
    };
    let (old, new, mut random, mut killed) =
        (version(0), version(1), fastrand::Rng::with_seed(3), 0);
    let mut usual = Duration::from_millis(10);
    for _ in 0..500 {
        let writer = sandbox.kubemoor("config use old-1").spawn();
        std::thread::sleep(usual.mul_f64(random.f64()));
        writer.signal(Signal::KILL);
        killed += usize::from(writer.finish().code == -9);
        assert!([&old, &new].contains(&&sandbox.read(".kube/config")));
        let started = Instant::now();
        sandbox.kubemoor("config use old-0 --lock-timeout 0").ok();
        usual = (usual * 3 + started.elapsed()) / 4;
        assert!(sandbox.read(".kube/config") == old && sandbox.list(".kube") == CLEAN);
    }
    assert!(killed > 100, "only {killed} writers were still running");
}

#[test]
fn a_foreign_lock_is_waited_for_and_never_removed() {
    let _transcript = Transcript::start();
    let sandbox = with_file();
    let mut cure = String::new();
    for content in ["", "kubemoor-lock 1 another-host\n"] {
        let lock = sandbox.write(".kube/config.lock", content);
        File::open(&lock)
            .unwrap()
            .set_modified(in_seconds(-7200))
            .unwrap();
        sandbox
            .kubemoor(&format!("{ADD} --lock-timeout 1.5"))
            .run()
            .exits(74);
        let age;
        (age, cure) = refused_by_a_lock(sandbox.kubemoor(&format!("{ADD} --lock-timeout 0")));
        assert_eq!(age.as_secs() / 3600, 2);
        assert!(lock.exists() && contexts(&sandbox) == 20);
    }
    let waiting = sandbox.kubemoor(ADD).spawn();
    eventually("it waits", || {
        sandbox.path(".kube/.config.kubemoor-marker").exists()
    });
    sandbox.sh(&cure).ok();
    waiting.finish().exits(0);
    assert_eq!(contexts(&sandbox), 21);
}

#[test]
fn the_deadline_runs_from_the_last_write_by_anyone() {
    let _transcript = Transcript::start();
    let sandbox = with_file();
    let guard = File::create(sandbox.path(".kube/.config.kubemoor-lock")).unwrap();
    guard.lock().unwrap();
    sandbox
        .kubemoor(&format!("{ADD} --lock-timeout 0.2"))
        .refused(74);
    let waiting = sandbox.kubemoor(&format!("{ADD} --lock-timeout 2")).spawn();
    for _ in 0..40 {
        guard.set_modified(in_seconds(0)).unwrap();
        std::thread::sleep(Duration::from_millis(100));
    }
    guard.unlock().unwrap();
    waiting.finish().exits(0).recorded();
}

#[test]
#[cfg(target_os = "linux")]
fn a_writer_that_truncates_and_stalls_loses_nothing_and_a_signal_ends_the_wait() {
    let _transcript = Transcript::start();
    let (sandbox, whole) = (with_file(), large(20));
    let (first, second) = whole.split_at(whole.find("contexts:").unwrap());
    let mut stalled = File::create(sandbox.path(".kube/config")).unwrap();
    sandbox
        .kubemoor(&format!("{ADD} --lock-timeout 0.2"))
        .refused(74);

    let interrupted = sandbox.kubemoor(ADD).spawn();
    eventually("it holds the marker", || {
        sandbox.path(".kube/config.lock").exists()
    });
    interrupted.signal(Signal::TERM);
    interrupted.finish().exits(-15);
    assert_eq!(sandbox.list(".kube"), CLEAN);

    let patient = sandbox.kubemoor(ADD).spawn();
    for half in [first, second] {
        std::thread::sleep(Duration::from_secs(2));
        stalled.write_all(half.as_bytes()).unwrap();
    }
    drop(stalled);
    patient.finish().exits(0);
    assert_eq!(contexts(&sandbox), 21);
}

#[test]
fn symlinks_stay_and_both_names_are_protected() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path(".kube")).unwrap();
    symlink("../hop", sandbox.path(".kube/config")).unwrap();
    symlink("dotfiles/kube", sandbox.path("hop")).unwrap();
    sandbox.kubemoor(ADD).ok();
    assert!(sandbox.path(".kube/config").is_symlink() && sandbox.path("hop").is_symlink());
    assert_eq!(
        (contexts(&sandbox), sandbox.list("dotfiles")),
        (1, vec![".kube.kubemoor-lock".to_owned(), "kube".to_owned()])
    );
    for lock in [".kube/config.lock", "dotfiles/kube.lock"] {
        let path = sandbox.write(lock, "");
        refused_by_a_lock(sandbox.kubemoor(&format!("{ADD} --alias b --lock-timeout 0")));
        fs::remove_file(path).unwrap();
    }
    symlink("loop", sandbox.path("loop")).unwrap();
    sandbox
        .kubemoor(&format!("{ADD} --kubeconfig loop"))
        .refused(73);
}

#[test]
fn a_hard_link_is_written_in_place_under_a_lock_that_both_names_share() {
    let _transcript = Transcript::start();
    let sandbox = with_file();
    fs::hard_link(sandbox.path(".kube/config"), sandbox.path("twin")).unwrap();
    let writers: Vec<_> = (0..16)
        .map(|n| {
            sandbox
                .kubemoor(&format!(
                    "{ADD} --alias a{n} --kubeconfig {}",
                    ["twin", ".kube/config"][n % 2]
                ))
                .spawn()
        })
        .collect();
    for writer in writers {
        writer.finish().exits(0);
    }
    assert_eq!(
        (
            contexts(&sandbox),
            sandbox.path("twin").metadata().unwrap().nlink()
        ),
        (36, 2)
    );
    assert_eq!(sandbox.list(".kube"), CLEAN);
    sandbox.kubemoor("config remove old-5").ok().recorded();
    assert_eq!(sandbox.read("twin"), sandbox.read(".kube/config"));
}

#[test]
fn the_mode_is_kept_and_what_is_no_writable_file_is_refused() {
    let _transcript = Transcript::start();
    let sandbox = with_file();
    sandbox.chmod(".kube/config", 0o640);
    sandbox.kubemoor(ADD).ok();
    assert_eq!(sandbox.mode(".kube/config"), 0o640);
    sandbox.chmod(".kube/config", 0o400);
    sandbox.kubemoor("config use old-1").refused(73);
    sandbox.command("mkfifo pipe").ok();
    for name in ["pipe", "/dev/null", ".kube"] {
        sandbox
            .kubemoor(&format!("{ADD} --kubeconfig {name}"))
            .refused(73);
    }
    assert_eq!(sandbox.config()["current-context"], arn("prod"));
}
