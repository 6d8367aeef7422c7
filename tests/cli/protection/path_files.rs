//! The files that `kubemoor path` made before a context's protection changed.

use super::*;

const REVOKED: &str = "run the same `kubemoor path` command again";

fn path(sandbox: &Sandbox, arguments: &str) -> String {
    let made = sandbox.kubemoor(&format!("path {arguments}")).ok();
    made.stdout.trim().to_owned()
}

fn client_of(sandbox: &Sandbox, file: &str, context: &str) -> Run {
    sandbox.command(&plugin_in(&parse(&sandbox.read(file)), context))
}

#[test]
fn each_copy_of_a_newly_protected_context_stops_and_nothing_else_does() {
    let sandbox = Sandbox::new();
    sandbox.write(".aws/credentials", format!("[ops]\n{}", aws::keys("ops")));
    sandbox.kubemoor(&add("open")).ok();
    sandbox.kubemoor(&add("prod")).ok();
    // Its variable puts this entry into a snapshot.
    sandbox
        .kubemoor(&format!("{} --profile ops", add("prod-ops")))
        .ok();
    let both = path(&sandbox, "--context open --context prod");
    let copies = [
        (both.clone(), "prod"),
        (path(&sandbox, "--context prod --alias main"), "main"),
        (path(&sandbox, "--context prod-ops"), "prod-ops"),
    ];
    let others = [
        (both, "open"),
        (path(&sandbox, "--cluster-name prod"), "prod"),
    ];

    sandbox.kubemoor("config protect 'prod*' --dry-run").ok();
    for (file, context) in &copies {
        client_of(&sandbox, file, context).ok();
    }
    let protect = sandbox.kubemoor("config protect 'prod*'").ok();
    for (file, context) in &copies {
        assert!(protect.mentions(file), "{protect}");
        client_of(&sandbox, file, context).fails(67, REVOKED);
    }
    for (file, context) in &others {
        client_of(&sandbox, file, context).ok();
    }

    sandbox.kubemoor("unlock prod-ops").ok();
    let (file, context) = &copies[2];
    assert_eq!(path(&sandbox, "--context prod-ops"), *file);
    assert_eq!(
        client_of(&sandbox, file, context).ok().identity(),
        aws::user("ops")
    );
}

#[test]
fn a_file_stops_at_each_change_of_the_protection_and_at_no_other_edit() {
    let mut sandbox = machine();
    // Without a usable state directory, `path` writes to the temporary directory.
    sandbox.set(
        "XDG_STATE_HOME",
        sandbox.write("no-directory", "").display(),
    );
    let file = path(&sandbox, "--context prod");
    let first = sandbox.read(&file);
    for edit in [
        &add("prod"),
        "config rename prod live",
        "config rename live prod",
    ] {
        sandbox.kubemoor(edit).ok();
        assert_eq!(sandbox.read(&file), first, "{edit}");
    }
    for edit in [
        format!("config protect prod --viewer-role {}", aws::role("viewer")),
        "config unprotect prod".to_owned(),
        format!("{} --protect", add("prod")),
    ] {
        path(&sandbox, "--context prod");
        sandbox.kubemoor(&edit).ok();
        client_of(&sandbox, &file, "prod").fails(67, REVOKED);
    }
}

#[test]
fn a_restore_that_brings_the_protection_back_stops_the_file() {
    let sandbox = machine();
    sandbox.kubemoor("config unprotect prod").ok();
    let file = path(&sandbox, "--context prod");
    sandbox.kubemoor("config restore").ok();
    client_of(&sandbox, &file, "prod").fails(67, REVOKED);
}
