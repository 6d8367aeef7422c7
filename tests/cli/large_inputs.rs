//! `explain` gives a result or a clear refusal for every input, within 1 GiB of memory.

use crate::{explain::sample, support::*};

fn explain_within_the_cap(sandbox: &Sandbox, input: &str) -> Outcome {
    let script = format!("ulimit -d 1048576 && exec kubemoor explain {input} --chdir .");
    sandbox.sh(&script).run().never_says("permissions")
}

#[test]
fn terraform_files_at_and_over_the_limit_and_a_module_that_calls_itself() {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", sample("cluster-replaced.txt"));
    let cluster = "resource \"aws_eks_cluster\" \"this\" {}\n";
    let calls = "module \"a\" { source = \"./\" }\nmodule \"b\" { source = \"./.\" }\n";
    sandbox.write("main.tf", [cluster, calls].concat());
    let dense = |name: &str, bytes: usize| {
        let text = format!("locals {{ {name} = [{}] }}\n", "a.b,".repeat(bytes / 4 - 8));
        sandbox.write(&format!("{name}.tf"), text);
    };
    dense("at_the_limit", 1 << 20);
    dense("over_it", 14 << 20);
    let report = explain_within_the_cap(&sandbox, "job.log").exits(75);
    report.says("over_it.tf").never_says("at_the_limit.tf");
}
