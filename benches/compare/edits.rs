//! One edit of a large file, bulk edits, and a crowd of writers.

use crate::{
    measure::*,
    support::{files::*, *},
};

const SWITCH: &str = "kubemoor config use old-500";
/// Leaves the file as kubemoor wrote it last.
const OUR_WRITE: &str = "kubemoor config use old-1";

/// Times a command on `original`, as `reset` leaves it before each run.
fn timed(sandbox: &Sandbox, original: &str, reset: &str, command: &str, runs: usize) -> Measured {
    sandbox.write("original", original);
    sandbox.kubemoor("config restore --purge").ok();
    let prepare = format!(
        "sh -c 'mkdir -p .kube && cp original .kube/config && {reset} && sync .kube/config'"
    );
    measure(sandbox, command, runs, Some(&prepare))
}

/// Its shell ends at once.
pub fn with_no_shell() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("SHELL", "/bin/true");
    sandbox
}

pub fn switch(sandbox: &Sandbox) {
    let file = large(1000);
    let copy = "dd if=.kube/config of=copy bs=4M conv=fsync status=none";
    let contenders = [
        (OUR_WRITE, SWITCH, 8),
        (OUR_WRITE, copy, 8),
        (OUR_WRITE, "kubectl config use-context old-500", 1),
        (OUR_WRITE, "kubectx old-500", 1),
        ("true", SWITCH, 8),
        (OUR_WRITE, "kubemoor shell old-500", 8),
    ];
    let [ours, copy, kubectl, kubectx, after_another, shell] =
        in_turns(5, contenders, |(reset, command, runs)| {
            timed(sandbox, &file, reset, command, runs)
        });
    let peers = [
        ("a synced copy by `dd`", copy),
        ("kubectl", kubectl),
        ("kubectx (the shell version)", kubectx),
    ];
    let megabytes = file.len() as f64 / 1e6;
    let work = format!("`config use`, 1,000 contexts ({megabytes:.1} MB)");
    rows(&work, &ours, &peers);
    let work = "The same, just after another writer";
    row(work, &after_another.to_string(), "", "");

    let big = large(10_000);
    let on_big = timed(sandbox, &big, OUR_WRITE, SWITCH, 5);
    // hyperfine's peak takes in what prepares a run, so memory gets a run of its own.
    let peak = measure(sandbox, OUR_WRITE, 1, None).mebibytes;
    let on_big = format!("{on_big}, {peak:.0} MiB");
    row("The same on 10,000 contexts", &on_big, "", "");
    let work = "Starting and leaving `shell`, 1,000 contexts";
    rows(work, &shell, &[("`config use`", ours)]);
}

pub fn add(sandbox: &Sandbox) {
    let file = large(1000);
    let contenders = [
        ("kubemoor config add --cluster-name prod", 10),
        ("aws eks update-kubeconfig --name prod", 1),
    ];
    let [ours, cli] = in_turns(3, contenders, |(command, runs)| {
        timed(sandbox, &file, OUR_WRITE, command, runs)
    });
    rows("`config add`, 1,000 contexts", &ours, &[("AWS CLI", cli)]);
}

/// Ten times the input should cost ten times as much.
pub fn bulk(sandbox: &Sandbox) {
    sandbox.aws.state().page_size = Some(100);
    for (work, command) in [
        (
            "`config import`, 2,000 contexts into 2,000",
            "kubemoor config import other",
        ),
        (
            "`config add --all`, 2,000 clusters into 2,000 contexts",
            "kubemoor config add --all",
        ),
        ("`config migrate`, 2,000 users", "kubemoor config migrate"),
    ] {
        let of_size = |(size, runs): (usize, usize)| {
            sandbox.write("other", large(size).replace("old-", "other-"));
            sandbox.aws.state().clusters.clear();
            (0..size).for_each(|n| sandbox.aws.add(&format!("c{n}")));
            timed(sandbox, &large(size), "rm -rf .local", command, runs)
        };
        let [big, small] = in_turns(3, [(2000, 2), (200, 5)], of_size);
        rows(work, &big, &[("a tenth of the input", small)]);
    }
}

pub fn crowd(sandbox: &Sandbox) {
    (0..1024).for_each(|n| sandbox.aws.add(&format!("c{n}")));
    let at_once = |count: usize, command: &str| {
        sandbox.write(".kube/config", large(20));
        sandbox.command("rm -rf .local").ok();
        let last = count - 1;
        let script = format!("for n in $(seq 0 {last}); do {command} & done; wait");
        let measured = measure(sandbox, &format!("sh -c '{script}'"), 1, None);
        let config = try_parse(&sandbox.read(".kube/config")).ok();
        (
            measured,
            config.and_then(|config| Some(config["contexts"].as_array()?.len())),
        )
    };
    let [ours, baseline] = in_turns(3, ["kubemoor", "kubemoor-baseline"], |program| {
        let (measured, contexts) =
            at_once(1024, &format!("{program} config add --cluster-name c$n"));
        assert_eq!(contexts, Some(1044), "{program} lost a write");
        measured
    });
    let work = "1,024 `config add` at once, which all land";
    rows(work, &ours, &[("commit 20093ac", baseline)]);
    let (_, contexts) = at_once(32, "aws eks update-kubeconfig --name c$n");
    let left = contexts.map_or("a file that does not parse".to_owned(), |left| {
        format!("{left} of 52 contexts")
    });
    row(
        "32 writers at once",
        "",
        "AWS CLI",
        &format!("leaves {left}"),
    );
}
