//! kubemoor's release binary beside its peers. Run it with `benches/run`.

#[path = "../tests/support/mod.rs"]
mod support;

use std::{path::Path, time::Instant};
use support::{aws::*, files::*, *};

const TOKEN: &str = "kubemoor token --cluster-name prod";
const ADD: &str = "kubemoor config add --cluster-name prod";

struct Measured {
    milliseconds: f64,
    mebibytes: f64,
}

/// Median time and peak memory. `prepare` runs before every run, and is not timed.
fn measure(sandbox: &Sandbox, command: &str, runs: usize, prepare: Option<&str>) -> Measured {
    let hyperfine = sandbox.command(&format!(
        "hyperfine --shell=none --export-json result --runs {runs} --warmup {}",
        runs / 10
    ));
    prepare
        .into_iter()
        .flat_map(|prepare| ["--prepare", prepare])
        .chain([command])
        .fold(hyperfine, Run::arg)
        .ok();
    let result = &serde_json::from_str::<Value>(&sandbox.read("result")).unwrap()["results"][0];
    let peak = result["memory_usage_byte"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(Value::as_f64)
        .fold(0.0, f64::max);
    Measured {
        milliseconds: result["median"].as_f64().unwrap() * 1e3,
        mebibytes: peak / f64::from(1 << 20),
    }
}

/// Measures a pair several times, so that a change in the machine's speed falls on both. Gives the
/// round with the median ratio of their times, and that ratio.
fn in_turns(rounds: usize, pair: impl Fn() -> (Measured, Measured)) -> (Measured, Measured, f64) {
    let with_ratio = |(first, second): (Measured, Measured)| {
        let ratio = first.milliseconds / second.milliseconds;
        (first, second, ratio)
    };
    let mut measured: Vec<_> = (0..rounds).map(|_| with_ratio(pair())).collect();
    measured.sort_by(|a, b| a.2.total_cmp(&b.2));
    measured.swap_remove(rounds / 2)
}

fn row(work: &str, ours: String, peers: String, result: String, target: &str, met: bool) {
    println!(
        "| {work} | {ours} | {peers} | {result} | {target}: {} |",
        if met { "met" } else { "MISSED" }
    );
}

fn time(measured: &Measured) -> String {
    format!(
        "{:.1$} ms",
        measured.milliseconds,
        if measured.milliseconds < 10.0 { 2 } else { 0 }
    )
}

fn tokens(sandbox: &Sandbox) {
    let role = format!(
        "[profile role]\nrole_arn = {}\nsource_profile = role\n{}",
        role("a"),
        keys("bob")
    );
    let against_true = |work: &str, command: &str, peers: &str, limit: f64| {
        let (ours, floor, ratio) = in_turns(9, || {
            (
                measure(sandbox, command, 300, None),
                measure(sandbox, "true", 300, None),
            )
        });
        row(
            work,
            time(&ours),
            format!("`true` {}{peers}", time(&floor)),
            format!("{ratio:.2} x `true`"),
            &format!("at most {limit} x"),
            ratio <= limit,
        );
    };
    let cli = measure(sandbox, "aws eks get-token --cluster-name prod", 10, None);
    let authenticator = measure(sandbox, "aws-iam-authenticator token -i prod", 30, None);
    against_true(
        "`token`, keys in the environment",
        TOKEN,
        &format!(
            ", aws-iam-authenticator {}, AWS CLI {}",
            time(&authenticator),
            time(&cli)
        ),
        2.0,
    );
    sandbox.write(
        ".aws/config",
        format!("{role}[profile sso]\n{}", setups::sso_profile("")),
    );
    sandbox.sso_login("corp", "sam", 3600, true);
    against_true(
        "`token`, cached role",
        &format!("{TOKEN} --profile role"),
        "",
        2.5,
    );
    against_true(
        "`token`, cached SSO",
        &format!("{TOKEN} --profile sso"),
        "",
        2.5,
    );
    let peak = measure(sandbox, TOKEN, 30, None).mebibytes;
    row(
        "Peak memory of `token`",
        format!("{peak:.1} MiB"),
        format!("AWS CLI {:.0} MiB", cli.mebibytes),
        format!("{:.0} x less", cli.mebibytes / peak),
        "8 MiB",
        peak <= 8.0,
    );
}

/// After another writer, kubemoor also compares the file with its history and records it.
fn edits(sandbox: &Sandbox) {
    let foreign = "cp original .kube/config";
    let ours = "cp original .kube/config && kubemoor config use old-1";
    let after = |reset: &str, contexts: usize, command: &str, runs: usize| {
        sandbox.write("original", large(contexts));
        sandbox.kubemoor("config restore --purge").ok();
        measure(
            sandbox,
            command,
            runs,
            Some(&format!("sh -c 'mkdir -p .kube && {reset} && sync'")),
        )
    };
    let on = |contexts, command: &str, runs| after(ours, contexts, command, runs);
    let (switch, size) = (
        "kubemoor config use old-500",
        large(1000).len() as f64 / 1e6,
    );
    for (name, command, peer_name, peer_command, runs, factor) in [
        (
            "use",
            switch,
            "kubectl",
            "kubectl config use-context old-500",
            2,
            15.0,
        ),
        (
            "add",
            ADD,
            "AWS CLI",
            "aws eks update-kubeconfig --name prod",
            1,
            100.0,
        ),
    ] {
        let (peer, ours, ratio) =
            in_turns(5, || (on(1000, peer_command, runs), on(1000, command, 15)));
        let (work, peer) = (
            format!("`config {name}`, 1,000 contexts ({size:.1} MB)"),
            format!("{peer_name} {}", time(&peer)),
        );
        row(
            &work,
            time(&ours),
            peer,
            format!("{ratio:.0} x faster"),
            &format!("{factor} x"),
            ratio >= factor,
        );
        println!(
            "| The same, just after another writer | {} | | | |",
            time(&after(foreign, 1000, command, 30))
        );

        let (big, small, slower) = in_turns(5, || (on(10_000, command, 2), on(1000, command, 15)));
        let larger = big.mebibytes / small.mebibytes;
        let (ours, result) = (
            format!("{}, {:.0} MiB", time(&big), big.mebibytes),
            format!("{slower:.1} x the time, {larger:.1} x the memory"),
        );
        row(
            "The same on 10,000 contexts",
            ours,
            String::new(),
            result,
            "at most 12 x",
            slower <= 12.0 && larger <= 12.0,
        );
    }
}

fn crowd(sandbox: &Sandbox) {
    (0..1024).for_each(|n| sandbox.aws.add(&format!("c{n}")));
    let landed = |count: usize, command: &str| {
        sandbox.write(".kube/config", large(20));
        let outcome = sandbox
            .sh(&format!(
                "for n in $(seq 0 {}); do ({command} >/dev/null 2>&1 || echo failed) & done; wait",
                count - 1
            ))
            .ok();
        let contexts = try_parse(&sandbox.read(".kube/config"))
            .ok()
            .and_then(|config| Some(config["contexts"].as_array()?.len()));
        (contexts, outcome.stdout.lines().count())
    };
    let peer = landed(32, "aws eks update-kubeconfig --name c$n")
        .0
        .map_or("an unparseable file".to_owned(), |left| {
            format!("{left} of 52 contexts")
        });
    let started = Instant::now();
    let (contexts, failed) = landed(1024, "kubemoor config add --cluster-name c$n");
    let result = format!(
        "{} land, {failed} fail",
        contexts.unwrap_or(0).saturating_sub(20)
    );
    row(
        "1,024 `config add` at once",
        format!("{:.0} s", started.elapsed().as_secs_f64()),
        format!("32 AWS CLIs leave {peer}"),
        result,
        "all land",
        (contexts, failed) == (Some(1044), 0),
    );
}

/// Many small resources, which leave the least to skip.
fn explain(sandbox: &Sandbox) {
    let mut plan: Value =
        serde_json::from_str(include_str!("../tests/plans/healthy.json")).unwrap();
    let lists = [
        "/resource_changes",
        "/prior_state/values/root_module/child_modules/0/resources",
        "/planned_values/root_module/child_modules/0/resources",
    ];
    let models = lists.map(|list| plan.pointer(list).unwrap()[0].to_string());
    let count = 100_000_000 / models.iter().map(String::len).sum::<usize>() + 1;
    lists.iter().for_each(|list| {
        plan.pointer_mut(list)
            .unwrap()
            .as_array_mut()
            .unwrap()
            .push(json!(list))
    });
    let text = lists
        .iter()
        .zip(models)
        .fold(plan.to_string(), |text, (list, model)| {
            let copies: Vec<_> = (0..count)
                .map(|n| model.replacen("aws_auth\"", &format!("aws_auth[{n}]\""), 1))
                .collect();
            text.replace(&json!(list).to_string(), &copies.join(","))
        });
    sandbox.write("plan.json", &text);
    let (measured, size) = (
        measure(sandbox, "kubemoor explain plan.json", 3, None),
        text.len() as f64 / f64::from(1 << 20),
    );
    let (ours, share) = (
        format!("{}, {:.0} MiB", time(&measured), measured.mebibytes),
        measured.mebibytes / size,
    );
    row(
        &format!("`explain`, {} MB plan", text.len() / 1_000_000),
        ours,
        String::new(),
        format!("{:.0} % of its size", share * 100.0),
        "below its size",
        share < 1.0,
    );
}

fn main() {
    let binary = std::env::args()
        .nth(1)
        .expect("run this through benches/run");
    println!("| Work | kubemoor | Peers | Result | Target |\n|---|---|---|---|---|");
    for part in [tokens, edits, crowd, explain] {
        let sandbox = Sandbox::new().with_tools();
        sandbox.use_binary(Path::new(&binary));
        part(&sandbox);
    }
}
