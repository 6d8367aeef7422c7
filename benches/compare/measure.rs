//! Timing commands in turns, and printing a row of the table.

use crate::support::*;

/// Times are in milliseconds.
#[derive(Clone, Copy)]
pub struct Measured {
    /// The median of the runs.
    pub elapsed: f64,
    /// The mean user and system time, with that of the command's children.
    pub cpu: f64,
    /// The peak, which takes in what prepares a run.
    pub mebibytes: f64,
}

impl Measured {
    /// How many times as long this takes as `other`.
    pub fn over(&self, other: &Self) -> String {
        let ratio = |ratio: f64| format!("{ratio:.*} x", if ratio < 10.0 { 2 } else { 0 });
        let (elapsed, cpu) = (self.elapsed / other.elapsed, self.cpu / other.cpu);
        format!("{} ({})", ratio(elapsed), ratio(cpu))
    }

    fn of_rounds(rounds: &[Self]) -> Self {
        let sorted = |part: fn(&Self) -> f64| {
            let mut values: Vec<_> = rounds.iter().map(part).collect();
            values.sort_by(f64::total_cmp);
            values
        };
        let last = rounds.len() - 1;
        let median = |values: Vec<f64>| values[last / 2].midpoint(values[last.div_ceil(2)]);
        Self {
            elapsed: median(sorted(|round| round.elapsed)),
            cpu: median(sorted(|round| round.cpu)),
            mebibytes: sorted(|round| round.mebibytes)[last],
        }
    }
}

impl std::fmt::Display for Measured {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.elapsed {
            ..10.0 => write!(formatter, "{:.2} ms", self.elapsed),
            ..2000.0 => write!(formatter, "{:.0} ms", self.elapsed),
            _ => write!(formatter, "{:.1} s", self.elapsed / 1e3),
        }
    }
}

/// `prepare` runs before every run, and is not timed.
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
    let milliseconds = |name: &str| result[name].as_f64().unwrap() * 1e3;
    let peak = result["memory_usage_byte"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(Value::as_f64)
        .fold(0.0, f64::max);
    Measured {
        elapsed: milliseconds("median"),
        cpu: milliseconds("user") + milliseconds("system"),
        mebibytes: peak / f64::from(1 << 20),
    }
}

/// Measures the contenders one after another, several times over, so that a change in the machine's
/// speed falls on all of them. Gives the median of the rounds.
pub fn in_turns<T: Copy, const N: usize>(
    rounds: usize,
    contenders: [T; N],
    measure: impl Fn(T) -> Measured,
) -> [Measured; N] {
    let rounds: Vec<_> = (0..rounds).map(|_| contenders.map(&measure)).collect();
    std::array::from_fn(|index| {
        Measured::of_rounds(&Vec::from_iter(rounds.iter().map(|round| round[index])))
    })
}

pub fn row(work: &str, ours: &str, beside: &str, result: &str) {
    println!("| {work} | {ours} | {beside} | {result} |");
}

/// A row for each peer. The ratio is the slower one's time over the faster one's.
pub fn rows(work: &str, ours: &Measured, peers: &[(&str, Measured)]) {
    let mut first = Some((work, ours.to_string()));
    for (name, peer) in peers {
        let result = match ours.elapsed < peer.elapsed {
            true => format!("{} as fast", peer.over(ours)),
            false => format!("{} as long", ours.over(peer)),
        };
        let (work, ours) = first.take().unwrap_or_default();
        row(work, &ours, &format!("{name}, {peer}"), &result);
    }
}

/// How long a piece of work takes, in seconds.
pub fn seconds(work: impl FnOnce()) -> f64 {
    let started = std::time::Instant::now();
    work();
    started.elapsed().as_secs_f64()
}
