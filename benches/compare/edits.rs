//! One edit of a large file, bulk edits, and a crowd of writers.

use crate::{
    EARLIER,
    measure::*,
    support::{files::*, *},
};

const SWITCH: &str = "config use old-500";
const ADD: &str = "config add --cluster-name prod";

/// Times a command on `original`, as `reset` leaves it before each run.
fn timed(sandbox: &Sandbox, original: &str, reset: &str, command: &str, runs: usize) -> Measured {
    sandbox.write("original", original);
    sandbox.kubemoor("config restore --purge").ok();
    let prepare = format!("sh -c 'mkdir -p .kube && cp original .kube/config && {reset} && sync'");
    measure(sandbox, command, runs, Some(&prepare))
}

pub fn edits(sandbox: &Sandbox) {
    let (small, big) = (large(1000), large(10_000));
    let after_our_write = |file: &str, command: &str, runs| {
        let program = command
            .split(' ')
            .next()
            .filter(|program| *program == EARLIER)
            .unwrap_or("kubemoor");
        timed(
            sandbox,
            file,
            &format!("{program} config use old-1"),
            command,
            runs,
        )
    };
    let copy = timed(
        sandbox,
        &small,
        "true",
        "dd if=.kube/config of=copy bs=4M conv=fsync status=none",
        30,
    );
    row(
        &format!(
            "A synced copy of 1,000 contexts ({:.1} MB)",
            small.len() as f64 / 1e6
        ),
        "",
        &format!("`dd` {}", time(&copy)),
        "the floor",
    );
    for (name, arguments, peer_name, peer_command, peer_runs) in [
        (
            "use",
            SWITCH,
            "kubectl",
            "kubectl config use-context old-500",
            2,
        ),
        (
            "add",
            ADD,
            "AWS CLI",
            "aws eks update-kubeconfig --name prod",
            1,
        ),
    ] {
        let command = format!("kubemoor {arguments}");
        let (peer, ours, ratio) = in_turns(3, || {
            (
                after_our_write(&small, peer_command, peer_runs),
                after_our_write(&small, &command, 15),
            )
        });
        let work = format!("`config {name}`, 1,000 contexts");
        row(
            &work,
            &time(&ours),
            &format!("{peer_name} {}", time(&peer)),
            &format!("{ratio:.0} x faster"),
        );
        row(
            "The same, just after another writer",
            &time(&timed(sandbox, &small, "true", &command, 15)),
            "",
            "",
        );

        let on_big = |program: &str| {
            let command = format!("{program} {arguments}");
            let milliseconds = after_our_write(&big, &command, 3).milliseconds;
            // hyperfine's peak takes in what prepares a run, so memory gets a run of its own.
            sandbox.write(".kube/config", &big);
            sandbox.command(&format!("{program} config use old-1")).ok();
            Measured {
                milliseconds,
                mebibytes: measure(sandbox, &command, 1, None).mebibytes,
            }
        };
        let (on_big, earlier) = (on_big("kubemoor"), on_big(EARLIER));
        let both =
            |measured: &Measured| format!("{}, {:.0} MiB", time(measured), measured.mebibytes);
        let share = format!(
            "{:.0} % of that memory",
            on_big.mebibytes / earlier.mebibytes * 100.0
        );
        row(
            "The same on 10,000 contexts",
            &both(&on_big),
            &format!("first release {}", both(&earlier)),
            &share,
        );
    }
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
        let of_size = |size: usize, runs| {
            sandbox.write("other", large(size).replace("old-", "other-"));
            sandbox.aws.state().clusters.clear();
            (0..size).for_each(|n| sandbox.aws.add(&format!("c{n}")));
            timed(sandbox, &large(size), "rm -rf .local", command, runs)
        };
        let (big, small, ratio) = in_turns(3, || (of_size(2000, 2), of_size(200, 5)));
        row(
            work,
            &time(&big),
            &format!("a tenth of that {}", time(&small)),
            &format!("{ratio:.1} x the time"),
        );
    }
}

pub fn crowd(sandbox: &Sandbox) {
    (0..1024).for_each(|n| sandbox.aws.add(&format!("c{n}")));
    let at_once = |count: usize, command: &str| {
        sandbox.write(".kube/config", large(20));
        sandbox.command("rm -rf .local").ok();
        let script = format!(
            "for n in $(seq 0 {}); do {command} >/dev/null 2>&1 & done; wait",
            count - 1
        );
        let elapsed = seconds(|| drop(sandbox.sh(&script).ok()));
        let config = try_parse(&sandbox.read(".kube/config")).ok();
        (
            elapsed,
            config.and_then(|config| Some(config["contexts"].as_array()?.len())),
        )
    };
    let [ours, earlier] = ["kubemoor", EARLIER].map(|program| {
        let (elapsed, contexts) =
            at_once(1024, &format!("{program} config add --cluster-name c$n"));
        assert_eq!(contexts, Some(1044), "{program} lost a write");
        elapsed
    });
    row(
        "1,024 `config add` at once, which all land",
        &format!("{ours:.0} s"),
        &format!("first release {earlier:.0} s"),
        &format!("{:.0} % of that time", ours / earlier * 100.0),
    );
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
