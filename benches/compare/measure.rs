//! Timing a command, and printing a row of the table.

use crate::support::*;

pub struct Measured {
    pub milliseconds: f64,
    pub mebibytes: f64,
}

/// Median time and peak memory. `prepare` runs before every run, and is not timed.
pub fn measure(sandbox: &Sandbox, command: &str, runs: usize, prepare: Option<&str>) -> Measured {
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
pub fn in_turns(
    rounds: usize,
    pair: impl Fn() -> (Measured, Measured),
) -> (Measured, Measured, f64) {
    let with_ratio = |(first, second): (Measured, Measured)| {
        let ratio = first.milliseconds / second.milliseconds;
        (first, second, ratio)
    };
    let mut measured: Vec<_> = (0..rounds).map(|_| with_ratio(pair())).collect();
    measured.sort_by(|a, b| a.2.total_cmp(&b.2));
    measured.swap_remove(rounds / 2)
}

pub fn time(measured: &Measured) -> String {
    format!(
        "{:.1$} ms",
        measured.milliseconds,
        if measured.milliseconds < 10.0 { 2 } else { 0 }
    )
}

pub fn row(work: &str, ours: &str, beside: &str, result: &str) {
    println!("| {work} | {ours} | {beside} | {result} |");
}

/// How long a piece of work takes, in seconds.
pub fn seconds(work: impl FnOnce()) -> f64 {
    let started = std::time::Instant::now();
    work();
    started.elapsed().as_secs_f64()
}
