//! Shows the commands that an import makes kubectl run, for the user to judge.

use crate::{
    kubeconfig::{
        edit::{EditPlan, Scope},
        model::{Section, User, paths},
    },
    report::text::safe_url,
    sys::process::paste::shell_word,
};

const MASK: &str = "***";

/// A line for each user that is about to run something which it did not run before.
pub fn new_commands(scope: &Scope, plan: &EditPlan) -> Vec<String> {
    let mut notes = Vec::new();
    for (index, changes) in plan.changes() {
        for (name, body) in changes.bodies(Section::User) {
            let old = scope
                .seen
                .find(Section::User, name)
                .and_then(|found| found.anchored().ok());
            let new = paths::anchored(body, &scope.files.members[*index].directory).ok();
            let program = |body: &Option<_>| body.as_ref().map(|body| User(body).program());
            if let Some(command) =
                command_line(User(body)).filter(|_| program(&old) != program(&new))
            {
                notes.push(format!(
                    "user `{name}` runs this on every kubectl call: {command}"
                ));
            }
        }
    }
    notes
}

/// Nobody can judge a command that is masked whole, so here a word is shown unless the word before it,
/// or its own name, says that it is a secret.
fn command_line(user: User) -> Option<String> {
    let exec = user.exec();
    let command = exec
        .and_then(|exec| exec.command())
        .or(user.auth_provider_setting("cmd-path"))?;
    let variables = exec.into_iter().flat_map(|exec| exec.variables());
    let mut line: Vec<_> = variables
        .map(|(name, _)| format!("{name}={MASK}"))
        .collect();
    let mut arguments = exec.map(|exec| exec.arguments()).unwrap_or_default();
    arguments.extend(user.auth_provider_setting("cmd-args").map(str::to_owned));
    arguments.insert(0, command.to_owned());
    let mut previous = "";
    for argument in &arguments {
        line.push(shell_word(&masked_argument(argument, previous)).into_owned());
        previous = argument.split_whitespace().last().unwrap_or_default();
    }
    Some(line.join(" "))
}

/// An argument may be a whole script, as after `sh -c`. Where a secret in it ends cannot be told, so it
/// is masked from the first secret on.
fn masked_argument(argument: &str, previous_word: &str) -> String {
    let (mut shown, mut previous) = (Vec::new(), previous_word);
    for word in argument.split_whitespace() {
        let is_label =
            previous.starts_with('-') && !previous.contains('=') || previous.ends_with(':');
        let follows_secret_label = is_label && names_a_secret(previous)
            || ["-e", "-p", "-u", "Bearer", "Basic"].contains(&previous);
        let is_bare_flag =
            word.starts_with("--") && word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
        let labelled_secret = word
            .match_indices(['=', ':'])
            .find(|(at, _)| names_a_secret(&word[..*at]));
        if follows_secret_label && !is_bare_flag {
            shown.push(MASK.to_owned());
            break;
        } else if let Some((at, _)) = labelled_secret {
            shown.push(format!("{}{MASK}", safe_url(&word[..=at])));
            break;
        } else if word.contains("://") {
            shown.push(safe_url(word));
        } else {
            shown.push(word.to_owned());
        }
        previous = word;
    }
    shown.join(" ")
}

fn names_a_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    ["secret", "token", "pass", "key", "credential", "external"]
        .iter()
        .any(|word| name.contains(word))
}
