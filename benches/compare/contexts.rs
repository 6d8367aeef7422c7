//! What a prompt and a script run all day, on a kubeconfig of everyday size.

use crate::{
    measure::*,
    support::{files::large, *},
};

pub fn contexts(sandbox: &Sandbox) {
    sandbox.write(".kube/config", large(60));
    sandbox.kubemoor("config use old-1").ok();
    let timed = |(command, runs)| measure(sandbox, command, runs, None);

    let contenders = [
        ("kubemoor config current", 50),
        ("true", 50),
        ("empty", 50),
        ("kubectx --current", 2),
    ];
    let [ours, dynamic, empty, kubectx] = in_turns(9, contenders, timed);
    let peers = [
        ("`true`", dynamic),
        ("an empty static program", empty),
        ("kubectx (the shell version)", kubectx),
    ];
    rows("`config current`, 60 contexts", &ours, &peers);

    let contenders = [
        ("kubemoor exec old-30 -- true", 30),
        ("kubie exec old-30 default true", 30),
    ];
    let [ours, kubie] = in_turns(9, contenders, timed);
    let work = "`exec` of `true` in one of 60 contexts";
    rows(work, &ours, &[("`kubie exec`", kubie)]);
}
