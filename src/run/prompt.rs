//! The questions before an apply. Like Terraform's own, they go to stdout and are answered on stdin.

use crate::{
    error::Result,
    process::{self, supervisor::Supervisor},
    report,
    terraform::{Loss, hcl::Dialect, invocation::Invocation},
    text::{count, printable},
};
use std::{
    io::Read,
    sync::mpsc::{self, RecvTimeoutError},
    time::Duration,
};

const LISTED_RESOURCES: usize = 20;
const ANSWER_LIMIT: usize = 4096;

/// Terraform's own words, since scripts wait for them.
pub fn approve(invocation: &Invocation, supervisor: &mut Supervisor) -> Result<bool> {
    let product = match invocation.dialect {
        Dialect::Terraform => "Terraform",
        Dialect::OpenTofu => "OpenTofu",
    };
    let question = if invocation.is_destroy() {
        format!(
            "Do you really want to destroy all resources?\n  \
             {product} will destroy all your managed infrastructure, as shown above.\n  \
             There is no undo. Only 'yes' will be accepted to confirm."
        )
    } else {
        format!(
            "Do you want to perform these actions?\n  \
             {product} will perform the actions described above.\n  \
             Only 'yes' will be accepted to approve."
        )
    };
    is_answered_with("yes", &question, supervisor)
}

pub fn confirm(loss: &Loss, supervisor: &mut Supervisor) -> Result<bool> {
    let verb = if loss.is_replacement {
        "REPLACES"
    } else {
        "DELETES"
    };
    let mut question = format!(
        "This plan {verb} the cluster {}.\n  \
         Everything on it will be lost, also what Terraform does not manage.\n",
        loss.address
    );
    if !loss.resources.is_empty() {
        let managed = count(loss.resources.len(), "resource");
        question += &format!("  Terraform manages {managed} on it:\n");
    }
    for address in loss.resources.iter().take(LISTED_RESOURCES) {
        question += &format!("    {address}\n");
    }
    if loss.resources.len() > LISTED_RESOURCES {
        question += "    ...\n";
    }
    question += &format!("  To go on, type the cluster's name: {}", loss.name);
    is_answered_with(&loss.name, &question, supervisor)
}

fn is_answered_with(wanted: &str, question: &str, supervisor: &mut Supervisor) -> Result<bool> {
    report::output(format!("\n{}\n\n  Enter a value: ", printable(question)))?;
    // The read cannot be interrupted, so it gets a thread, and this one watches for Ctrl-C.
    let (sender, receiver) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || sender.send(read_line()));
    let answer = loop {
        match receiver.recv_timeout(Duration::from_millis(50)) {
            Err(RecvTimeoutError::Timeout) if supervisor.interrupted().is_none() => {}
            result => break result.unwrap_or_default(),
        }
    };
    report::output("\n")?;
    Ok(answer.trim() == wanted)
}

/// Takes no more than one line, as the rest of stdin may be meant for the next command.
fn read_line() -> String {
    let (mut line, mut byte) = (Vec::new(), [0]);
    if let Ok(mut stdin) = process::unbuffered_stdin() {
        while line.len() < ANSWER_LIMIT && stdin.read_exact(&mut byte).is_ok() && byte != *b"\n" {
            line.extend(byte);
        }
    }
    String::from_utf8_lossy(&line).into_owned()
}
