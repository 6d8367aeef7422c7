//! The cases that need privileges: mounts, and other users.

use crate::support::{files::*, sandbox::BINARY, *};
use std::os::unix::fs::MetadataExt;

const ADD: &str = "config add --cluster-name prod";
const OTHER: u32 = 1234;

fn owner(sandbox: &Sandbox, name: &str) -> (u32, u32) {
    sandbox
        .path(name)
        .metadata()
        .map(|metadata| (metadata.uid(), metadata.gid()))
        .unwrap()
}

/// A machine whose HOME belongs to another user, who can run kubemoor.
fn of_other_user() -> Sandbox {
    let sandbox = Sandbox::new().with_tools();
    sandbox
        .sh(&format!(
            "cp --remove-destination {BINARY} ../bin/kubemoor && chmod 755 .. && chown {OTHER}:{OTHER} ."
        ))
        .ok();
    sandbox
}

fn as_other_user(sandbox: &Sandbox, arguments: &str) -> Run {
    sandbox.command(&format!(
        "setpriv --reuid {OTHER} --regid {OTHER} --clear-groups kubemoor {arguments}"
    ))
}

#[test]
fn a_full_disk_changes_nothing() {
    for hard_link in [false, true] {
        let sandbox = Sandbox::new().with_tools();
        sandbox
            .sh("mkdir .kube && mount -t tmpfs -o size=256k none .kube")
            .ok();
        let path = sandbox.write(".kube/config", large(20));
        if hard_link {
            std::fs::hard_link(path, sandbox.path(".kube/twin")).unwrap();
        }
        sandbox.sh("cat /dev/zero >.kube/filler").run().exits(1);
        // Frees a page at a time, so that each file in turn is the one that does not fit.
        let mut refusals = 0;
        loop {
            let outcome = sandbox.kubemoor(ADD).run();
            assert!(sandbox.list(".kube").iter().all(|name| {
                [".config.kubemoor-lock", "config", "filler", "twin"].contains(&name.as_str())
            }));
            if outcome.code == 0 {
                break;
            }
            outcome.exits(73).says("No space left");
            assert_eq!(sandbox.read(".kube/config"), large(20));
            sandbox.command("truncate -s -4096 .kube/filler").ok();
            refusals += 1;
        }
        assert!(refusals > 5 && names(&sandbox.config(), "contexts").len() == 21);
        sandbox.command("umount .kube").ok();
    }
}

#[test]
fn a_bind_mounted_file_is_written_in_place() {
    let sandbox = Sandbox::new().with_tools();
    sandbox.write("on-the-host", large(2));
    sandbox.write(".kube/config", "");
    sandbox
        .command("mount --bind on-the-host .kube/config")
        .ok();
    sandbox
        .kubemoor(ADD)
        .ok()
        .says("in place, as it is a mount point");
    assert_eq!(
        (
            names(&parse(&sandbox.read("on-the-host")), "contexts").len(),
            sandbox.list(".kube").len()
        ),
        (3, 2)
    );
    sandbox
        .command("mount -o remount,ro,bind .kube/config")
        .ok();
    sandbox.kubemoor("config use old-1").fails(73, "read-only");
    sandbox.command("umount .kube/config").ok();
}

#[test]
fn under_sudo_everything_stays_the_users() {
    let sandbox = of_other_user();
    sandbox.kubemoor(ADD).ok();
    sandbox.kubemoor(&format!("{ADD} --alias again")).ok();
    for name in sandbox
        .files(".")
        .into_keys()
        .chain([".kube".to_owned(), ".local/state/kubemoor".to_owned()])
    {
        assert_eq!(owner(&sandbox, &name), (OTHER, OTHER), "{name}");
    }
    as_other_user(&sandbox, "config remove again")
        .ok()
        .without_warning();
}

#[test]
fn root_hands_the_owner_of_home_no_copy_of_a_file_that_only_root_can_read() {
    let sandbox = of_other_user();
    sandbox.write("roots", large(2));
    sandbox.kubemoor(&format!("{ADD} --kubeconfig roots")).ok();
    let files = sandbox.files(".");
    let copies: Vec<_> = files
        .iter()
        .filter(|(_, content)| content.contains("old-1"))
        .collect();
    assert_eq!(copies.len(), 3);
    for (name, _) in copies {
        assert_eq!(
            (owner(&sandbox, name), sandbox.mode(name)),
            ((0, 0), 0o600),
            "{name}"
        );
    }
}

#[test]
fn root_in_another_users_home_has_a_cache_and_a_path_and_spoils_neither_for_that_user() {
    let sandbox = of_other_user();
    let path = format!("path --cluster-name prod --role-arn {}", aws::role("a"));
    for _ in 0..2 {
        let [roots, users] =
            [sandbox.kubemoor(&path), as_other_user(&sandbox, &path)].map(|run| run.ok().stdout);
        assert!(
            roots != users
                && [roots, users]
                    .iter()
                    .all(|path| path.contains("/.local/state/"))
        );
    }
    assert_eq!(sandbox.aws.calls("AssumeRole").len(), 2);
}

#[test]
fn another_owners_file_keeps_its_owner_and_an_unwritable_one_is_refused() {
    let sandbox = of_other_user();
    sandbox.write("shared/config", large(2));
    let switch = || as_other_user(&sandbox, "config use old-1 --kubeconfig shared/config");
    for (directory, file, cause) in [
        (0o777, 0o644, "read-only"),
        (0o755, 0o666, "directory is read-only"),
    ] {
        sandbox.chmod("shared", directory);
        sandbox.chmod("shared/config", file);
        switch().fails(73, cause);
        assert_eq!(
            (sandbox.read("shared/config"), sandbox.list("shared").len()),
            (large(2), 1)
        );
    }
    sandbox.chmod("shared", 0o777);
    switch().ok().says("in place");
    assert_eq!(
        (
            owner(&sandbox, "shared/config"),
            sandbox.mode("shared/config")
        ),
        ((0, 0), 0o666)
    );
}

#[test]
fn a_member_in_a_read_only_directory_is_refused_before_another_is_written() {
    let (mut sandbox, mut config) = (
        of_other_user(),
        single("k", cluster("https://k"), json!({})),
    );
    sandbox.write(
        "shared/users",
        yaml(&json!({"users": config["users"].take()})),
    );
    sandbox.write("mine", yaml(&config));
    sandbox
        .sh(&format!(
            "chown {OTHER}:{OTHER} mine shared/users && chmod 755 shared"
        ))
        .ok();
    sandbox.set("KUBECONFIG", "mine:shared/users");
    as_other_user(&sandbox, "config remove k").fails(73, "directory is read-only");
    assert_eq!(sandbox.read("mine"), yaml(&config));
    as_other_user(&sandbox, "config migrate").ok();
}

/// As `setfacl -m u:OTHER:rw` stores it: a version, then a tag, permissions and id for each entry.
fn acl_for_other_user() -> Vec<u8> {
    let entries: [(u16, u16, u32); 5] = [
        (1, 6, !0),
        (2, 6, OTHER),
        (4, 0, !0),
        (16, 6, !0),
        (32, 0, !0),
    ];
    let entries = entries.map(|(tag, may, id)| {
        [
            &tag.to_le_bytes()[..],
            &may.to_le_bytes(),
            &id.to_le_bytes(),
        ]
        .concat()
    });
    [2_u32.to_le_bytes().to_vec(), entries.concat()].concat()
}

#[test]
fn an_acl_is_kept_and_none_is_gained_from_the_directory() {
    const ACL: &str = "system.posix_acl_access";
    let sandbox = of_other_user();
    let path = sandbox.write("shared/config", large(2));
    sandbox.chmod("shared", 0o777);
    xattr::set(&path, ACL, &acl_for_other_user()).unwrap();
    xattr::set(&path, "user.note", b"mine").unwrap();
    sandbox
        .kubemoor("config use old-1 --kubeconfig shared/config")
        .ok()
        .never_says("in place");
    assert_eq!(xattr::get(&path, ACL).unwrap(), Some(acl_for_other_user()));
    assert_eq!(xattr::get(&path, "user.note").unwrap().unwrap(), b"mine");
    as_other_user(&sandbox, "config use old-0 --kubeconfig shared/config").ok();

    xattr::remove(&path, ACL).unwrap();
    xattr::set(
        sandbox.path("shared"),
        "system.posix_acl_default",
        &acl_for_other_user(),
    )
    .unwrap();
    sandbox
        .kubemoor("config use old-1 --kubeconfig shared/config")
        .ok();
    assert_eq!(xattr::get(&path, ACL).unwrap(), None);
}

#[test]
fn a_cache_of_another_owner_is_not_trusted() {
    let sandbox = Sandbox::new().with_tools();
    for (change, exchanges) in [
        ("true", 1),
        ("chown 1234 .cache/kubemoor/credentials/*.json", 2),
        ("true", 2),
        ("chown 1234 .cache/kubemoor/credentials", 3),
    ] {
        sandbox.sh(change).ok();
        sandbox.identity(&format!("--role-arn {}", aws::role("a")));
        assert_eq!(sandbox.aws.calls("AssumeRole").len(), exchanges);
    }
}

/// Runs kubemoor while strace makes system calls fail, and checks that one did.
fn with_faults(sandbox: &Sandbox, faults: &[&str], arguments: &str) -> Outcome {
    let faults = faults.iter().map(|fault| format!("-e inject={fault} "));
    let line = format!("strace -o trace {}kubemoor", String::from_iter(faults));
    let outcome = sandbox.command(&format!("{line} {arguments}")).run();
    assert!(sandbox.read("trace").contains("(INJECTED)"));
    outcome
}

/// As a share does on macOS. Linux has one kind of sync, so here each first attempt is refused.
#[test]
fn a_share_without_a_full_sync_or_an_exclusive_rename_is_written_under_kubectls_lock() {
    const SHARE: [&str; 3] = [
        "fsync:error=EOPNOTSUPP:when=1+2",
        "renameat2:error=EOPNOTSUPP",
        "linkat:error=EOPNOTSUPP",
    ];
    let sandbox = Sandbox::new().with_tools();
    sandbox.write(".kube/config", large(2));
    with_faults(&sandbox, &SHARE, "config use old-1").exits(0);
    assert_eq!(sandbox.list(".kube"), [".config.kubemoor-lock", "config"]);
    with_faults(&sandbox, &SHARE, "exec old-1 -- true").exits(0);

    with_faults(&sandbox, &["fsync:error=EIO:when=1"], "config use old-0").exits(73);
    sandbox.write(".kube/config.lock", "");
    with_faults(&sandbox, &SHARE, "config use old-0 --lock-timeout 0").exits(74);
    assert_eq!(sandbox.read(".kube/config.lock"), "");
    assert_eq!(sandbox.config()["current-context"], "old-1");
}

/// NFS refuses an exclusive lock on a file that is open only for reading.
#[test]
fn a_killed_writers_marker_and_a_hard_link_are_locked_as_nfs_requires() {
    let sandbox = Sandbox::new().with_tools();
    let path = sandbox.write(".kube/config", large(2));
    let kill = "strace -o trace -e inject=fsync:signal=KILL kubemoor config use old-1";
    sandbox.command(kill).run().exits(-9);
    let traced = "strace -o trace -e trace=openat,flock kubemoor config use old-1";
    sandbox.command(traced).ok();
    let trace = sandbox.read("trace");
    assert!(trace.contains("/config.lock\", O_RDWR"), "{trace}");

    // The third lock is the one on the file itself, after the queue lock and the marker.
    std::fs::hard_link(path, sandbox.path("twin")).unwrap();
    with_faults(&sandbox, &["flock:error=EBADF:when=3"], "config use old-0").exits(0);
    assert_eq!(parse(&sandbox.read("twin"))["current-context"], "old-0");
}

/// On macOS, a wait for a lock on an SMB share fails at once if the holder is on the same machine.
#[test]
fn a_writer_queues_on_a_share_that_refuses_to_wait_for_a_lock() {
    let sandbox = Sandbox::new().with_tools();
    sandbox.write(".kube/config", large(2));
    let holder = std::fs::File::create(sandbox.path(".kube/.config.kubemoor-lock")).unwrap();
    holder.lock().unwrap();
    sandbox.write("trace", "");
    // strace counts for each thread, so this refuses the first try, and then the waiting thread.
    let traced = "strace -f -o trace -e trace=flock -e inject=flock:error=EAGAIN:when=1";
    let writer = sandbox.command(&format!("{traced} kubemoor config use old-1"));
    let writer = writer.spawn();
    eventually("the wait is refused", || {
        sandbox.read("trace").matches("(INJECTED)").count() == 2
    });
    assert_eq!(sandbox.config()["current-context"], "old-0");
    holder.unlock().unwrap();
    writer.finish().exits(0);
    assert_eq!(sandbox.config()["current-context"], "old-1");
}
