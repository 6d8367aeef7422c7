//! The questions before an apply. Like Terraform's own, they go to stdout and are answered on stdin.

use super::calls::Caller;
use crate::{
    report::{
        self, Result,
        text::{count, printable},
    },
    sys::process::{self, supervisor::Supervisor},
    terraform::{
        address::Address,
        analysis::losses::{Harm, Loss},
        config::Dialect,
        workflow::Question,
    },
};
use std::{
    io::{self, IsTerminal, Read},
    sync::mpsc::{self, RecvTimeoutError},
    time::Duration,
};

const LISTED_RESOURCES: usize = 20;
const ANSWER_LIMIT: usize = 1 << 16;

/// Returns whether the user agrees. If not, says that the command is cancelled.
pub fn agrees(question: Question, workspace: &str, caller: &mut Caller) -> Result<bool> {
    let dialect = caller.command_line.dialect;
    let (text, wanted) = match question {
        Question::Approve { is_destroy } => (approval(dialect, is_destroy, workspace), "yes"),
        Question::ConfirmLoss(loss) => (confirmation(loss), loss.name()),
        Question::RemoveFromState(objects) => (removal_from_state(objects), "yes"),
    };
    let answer = ask(&format!("\n{text}\n\n"), false, caller.supervisor)?;
    if answer.is_some_and(|answer| answer.trim() == wanted) {
        return Ok(true);
    }
    report::output(match caller.command_line.is_destroy() {
        true => "Destroy cancelled.\n",
        false => "Apply cancelled.\n",
    })?;
    Ok(false)
}

/// Terraform's own words, since scripts wait for them.
fn approval(dialect: Dialect, is_destroy: bool, workspace: &str) -> String {
    let place = match workspace {
        "" | "default" => String::new(),
        name => format!(" in workspace {name:?}"),
    };
    let product = match dialect {
        Dialect::Terraform => "Terraform",
        Dialect::OpenTofu => "OpenTofu",
    };
    if is_destroy {
        format!(
            "Do you really want to destroy all resources{place}?\n  \
             {product} will destroy all your managed infrastructure, as shown above.\n  \
             There is no undo. Only 'yes' will be accepted to confirm."
        )
    } else {
        format!(
            "Do you want to perform these actions{place}?\n  \
             {product} will perform the actions described above.\n  \
             Only 'yes' will be accepted to approve."
        )
    }
}

fn confirmation(loss: &Loss) -> String {
    let verb = loss.change.verb().to_uppercase();
    let address = &loss.change.address;
    let lost = "Everything on it will be lost, including what Terraform does not manage.";
    let mut question = match &loss.harm {
        Harm::Cluster => format!("This plan {verb} the cluster {address}.\n  {lost}\n"),
        Harm::Unproven => {
            format!("This plan {verb} {address}, which may be a cluster.\n  {lost}\n")
        }
        Harm::Encloses { cluster } => {
            format!("This plan {verb} {address}, and with it the cluster {cluster}.\n  {lost}\n")
        }
        Harm::Access => {
            format!("This stage {verb} {address}, which may lock someone out of the cluster.\n")
        }
        Harm::Held { cluster, .. } => {
            format!("This plan {verb} {address}, which the cluster {cluster} still uses.\n")
        }
    };
    if !loss.objects.is_empty() {
        let managed = count(loss.objects.len(), "resource");
        question += &format!("  Terraform manages {managed} on it:\n");
    }
    for address in loss.objects.iter().take(LISTED_RESOURCES) {
        question += &format!("    {address}\n");
    }
    if loss.objects.len() > LISTED_RESOURCES {
        question += "    ...\n";
    }
    let whose = match loss.harm {
        Harm::Cluster => "the cluster's name",
        _ => "its address",
    };
    question + &format!("  To go on, type {whose}: {}", loss.name())
}

fn removal_from_state(objects: &[Address]) -> String {
    format!(
        "Do you want to take the {} above out of the state?\n  \
         A copy of the state is saved first. Only 'yes' will be accepted to approve.",
        count(objects.len(), "resource")
    )
}

/// `None` if stdin has ended, or a signal has come. A terminal does not show a secret answer.
pub fn ask(question: &str, is_secret: bool, supervisor: &mut Supervisor) -> Result<Option<String>> {
    report::output(format!("{}  Enter a value: ", printable(question)))?;
    let read = move || match is_secret && io::stdin().is_terminal() && io::stderr().is_terminal() {
        true => console::Term::stderr().read_secure_line().ok(),
        false => read_line(),
    };
    // The read cannot be interrupted, so it gets a thread, and this one watches for Ctrl-C.
    let (sender, receiver) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || sender.send(read()));
    let answer = loop {
        match receiver.recv_timeout(Duration::from_millis(50)) {
            Err(RecvTimeoutError::Timeout) if supervisor.interrupted().is_none() => {}
            result => break result.ok().flatten(),
        }
    };
    report::output("\n")?;
    Ok(answer)
}

/// Takes no more than one line, as the rest of stdin may be meant for the next command.
fn read_line() -> Option<String> {
    let (mut stdin, mut line, mut byte) = (process::unbuffered_stdin().ok()?, Vec::new(), [0]);
    while line.len() < ANSWER_LIMIT && stdin.read_exact(&mut byte).is_ok() && byte != *b"\n" {
        line.extend(byte);
    }
    let has_ended = line.is_empty() && byte != *b"\n";
    let line = String::from_utf8_lossy(&line);
    (!has_ended).then(|| line.trim_end_matches('\r').to_owned())
}
