//! kubemoor's release binary beside its peers. Run it with `benches/run`.

#[path = "../../tests/support/mod.rs"]
mod support;

mod contexts;
mod discovery;
mod edits;
mod fleet;
mod measure;
mod terraform;
mod tokens;

use std::path::Path;
use support::Sandbox;

struct Part {
    name: &'static str,
    machine: fn() -> Sandbox,
    run: fn(&Sandbox),
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [binary, peers, chosen @ ..] = &arguments[..] else {
        panic!("run this through benches/run");
    };
    // packaging/link-order passes the directory for its profiles in the place of the peers.
    if chosen == ["link-order"] {
        let sandbox = Sandbox::new();
        sandbox.use_binary(Path::new(binary));
        return tokens::record_profiles(&sandbox, peers);
    }
    let part = |name, run| Part {
        name,
        machine: Sandbox::new,
        run,
    };
    let parts = [
        part("tokens", tokens::tokens),
        part("contexts", contexts::contexts),
        Part {
            machine: edits::with_no_shell,
            ..part("switch", edits::switch)
        },
        part("add", edits::add),
        part("bulk", edits::bulk),
        part("crowd", edits::crowd),
        Part {
            machine: Sandbox::with_sixty_clusters,
            ..part("fleet", fleet::fleet)
        },
        Part {
            machine: discovery::organisation,
            ..part("discovery", discovery::discovery)
        },
        part("terraform", terraform::plans),
        part("explain", terraform::explain),
    ];
    println!("| Work | kubemoor | Beside | Result |\n|---|---|---|---|");
    for part in parts
        .iter()
        .filter(|part| chosen.is_empty() || chosen.iter().any(|name| name == part.name))
    {
        let mut sandbox = (part.machine)().with_tools();
        sandbox.use_binary(Path::new(binary));
        sandbox.set("PATH", format!("{peers}:{}", sandbox.variables["PATH"]));
        (part.run)(&sandbox);
    }
}
