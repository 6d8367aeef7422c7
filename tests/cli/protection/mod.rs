//! Protected contexts: who gets a token, and what edits do to the protection.

mod access;
mod edits;
mod path_files;
mod switching;

use crate::support::{files::*, *};

/// `prod` is protected, and `open` is not. Both are for the same cluster and identity.
fn machine() -> Sandbox {
    let sandbox = Sandbox::new();
    for alias in ["open", "prod"] {
        sandbox.kubemoor(&add(alias)).ok();
    }
    sandbox.kubemoor("config protect prod").ok();
    sandbox
}

fn add(alias: &str) -> String {
    format!("config add --cluster-name prod --alias={}", quoted(alias))
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap().into_owned()
}

/// The command line that a client runs for a context of this kubeconfig.
fn plugin_in(config: &Value, context: &str) -> String {
    let user = entry(config, "context", context)["user"].as_str().unwrap();
    let exec = &entry(config, "user", user)["exec"];
    let words = [&exec["command"]]
        .into_iter()
        .chain(exec["args"].as_array().unwrap());
    shlex::try_join(words.map(|word| word.as_str().unwrap())).unwrap()
}

fn plugin(sandbox: &Sandbox, context: &str) -> String {
    plugin_in(&sandbox.config(), context)
}

fn client(sandbox: &Sandbox, context: &str) -> Run {
    sandbox.command(&plugin(sandbox, context))
}

/// The contexts whose plugin refuses a client. All others must give a token.
#[track_caller]
fn refusing(sandbox: &Sandbox) -> Vec<String> {
    let mut contexts = names(&sandbox.config(), "contexts");
    contexts.retain(|name| {
        let outcome = client(sandbox, name).run();
        assert!([0, 67].contains(&outcome.code), "{outcome}");
        outcome.code == 67
    });
    contexts
}
