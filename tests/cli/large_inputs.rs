//! `explain` gives a result or a clear refusal for every input, within 1 GiB of memory.

use crate::{explain::sample, support::*};

fn explain_within_the_cap(sandbox: &Sandbox, input: &str) -> Outcome {
    // macOS refuses or ignores this limit, so there the tests check only the result.
    let cap = if cfg!(target_os = "linux") {
        "ulimit -d 1048576 &&"
    } else {
        ""
    };
    let script = format!("{cap} exec kubemoor explain {input} --chdir .");
    sandbox.sh(&script).run().never_says("permissions")
}

#[test]
fn terraform_files_at_and_over_the_limit_and_a_module_that_calls_itself() {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", sample("cluster-replaced.txt"));
    let cluster = "resource \"aws_eks_cluster\" \"this\" {}\n";
    let calls = "module \"a\" { source = \"./\" }\nmodule \"b\" { source = \"./.\" }\n";
    sandbox.write("main.tf", [cluster, calls].concat());
    let items = |count: usize| "1,".repeat(count);
    // Unoptimised, the reader takes too long over 16 MiB of such items, so spaces fill the file.
    let mut text = format!("locals {{ a = [{}] }}\n", items(1 << 18));
    text += &format!("#{}", " ".repeat((32 << 20) - text.len() - 1));
    sandbox.write("at_the_limit.tf", &text);
    sandbox.write("over_it.tf", text + " ");
    let report = explain_within_the_cap(&sandbox, "job.log").exits(75);
    report.says("over_it.tf").never_says("at_the_limit.tf");
}

#[test]
fn a_file_of_more_elements_than_fit_in_memory_is_named_with_that_reason() {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", sample("cluster-replaced.txt"));
    sandbox.write("main.tf", "resource \"aws_eks_cluster\" \"this\" {}\n");
    sandbox.write("blocks.tf", "a{}\n".repeat(4 << 20));
    let report = explain_within_the_cap(&sandbox, "job.log").exits(75);
    report.says("blocks.tf").says("512 MiB");
}
