//! kubemoor's release binary beside its peers. Run it with `benches/run`.

#[path = "../../tests/support/mod.rs"]
mod support;

mod edits;
mod fleet;
mod measure;
mod terraform;
mod tokens;

use std::path::Path;
use support::Sandbox;

/// The first release's binary, on PATH.
const EARLIER: &str = "kubemoor-earlier";

struct Part {
    name: &'static str,
    machine: fn() -> Sandbox,
    run: fn(&Sandbox),
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [binary, earlier, chosen @ ..] = &arguments[..] else {
        panic!("run this through benches/run");
    };
    let part = |name, run| Part {
        name,
        machine: Sandbox::new,
        run,
    };
    let parts = [
        part("tokens", tokens::tokens),
        part("edits", edits::edits),
        part("bulk", edits::bulk),
        part("crowd", edits::crowd),
        Part {
            machine: Sandbox::with_sixty_clusters,
            ..part("fleet", fleet::fleet)
        },
        part("terraform", terraform::healthy_plan),
        part("explain", terraform::explain),
    ];
    println!("| Work | kubemoor | Beside | Result |\n|---|---|---|---|");
    for part in parts
        .iter()
        .filter(|part| chosen.is_empty() || chosen.iter().any(|name| name == part.name))
    {
        let sandbox = (part.machine)().with_tools();
        sandbox.use_binary(Path::new(binary));
        std::os::unix::fs::symlink(earlier, sandbox.path("../bin").join(EARLIER)).unwrap();
        (part.run)(&sandbox);
    }
}
