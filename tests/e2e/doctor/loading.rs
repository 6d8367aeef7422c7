//! `doctor` and kubectl agree on whether a file loads.

use super::broken_files;
use crate::support::*;

/// Set KUBEMOOR_BROKEN_FILES to search further.
const FILES: u64 = 300;

/// kubemoor refuses these on purpose, though kubectl reads them.
const REFUSED_ON_PURPOSE: [&str; 1] = [
    // kubectl takes the stump for an entry without a name, and the rest of the file for absent.
    "the file is cut off",
];

#[test]
fn doctor_and_kubectl_agree_on_whether_a_broken_file_loads() {
    let files = std::env::var("KUBEMOOR_BROKEN_FILES").map_or(FILES, |n| n.parse().unwrap());
    let sandbox = Sandbox::without_keys().with_tools();
    let (mut loaded, mut disagreements) = (0, Vec::new());
    for seed in 0..files {
        let file = broken_files::generate(seed);
        sandbox.write(".kube/config", &file.text);
        let kubectl = sandbox.command("kubectl config get-clusters").spawn();
        let doctor = sandbox.kubemoor("doctor --offline").run();
        let kubectl = kubectl.finish();

        let (kubectl_loads, doctor_loads) = (kubectl.code == 0, doctor.mentions("kubectl loads"));
        assert!(doctor_loads || doctor.code == 72, "{doctor}");
        let is_on_purpose = kubectl_loads
            && REFUSED_ON_PURPOSE
                .iter()
                .any(|cause| doctor.mentions(cause));
        if kubectl_loads != doctor_loads && !is_on_purpose {
            let cause = doctor.stdout.lines().nth(2).filter(|_| kubectl_loads);
            let cause = cause.unwrap_or(kubectl.stderr.trim());
            disagreements.push(format!("seed {seed}: {:?}: {cause:.260}", file.damage));
        }
        loaded += u64::from(kubectl_loads);
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    let is_a_fair_mix = (files / 5..files * 4 / 5).contains(&loaded);
    assert!(is_a_fair_mix, "kubectl loaded {loaded} of {files}");
}
