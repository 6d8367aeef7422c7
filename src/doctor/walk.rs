//! Runs the steps in order, for one context or for all of them, within a deadline.

use super::{
    cluster, context, files, identity, server,
    step::{AllContexts, Checkup, STEP_NAMES, StepReport},
    subject::{Inquiry, Subject},
    terraform,
    user::{self, CredentialOrigin},
};
use crate::{
    kubeconfig::model::Section,
    report::{self, Code, Result},
};
use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    time::Instant,
};

/// The threads mostly wait, for five seconds if a server is silent. Each may also run a plugin.
const AT_A_TIME: usize = 32;

pub fn check_one(inquiry: Inquiry) -> Result<Checkup> {
    let deadline = Instant::now() + inquiry.deadline;
    let mut checkups = check_each(inquiry, vec![None], deadline, |inquiry, _| {
        first_step(inquiry)
    })?;
    Ok(checkups.pop().unwrap_or_default())
}

/// Checks the files once, and then every context.
pub fn check_every_context(inquiry: Inquiry) -> Result<AllContexts> {
    let deadline = Instant::now() + inquiry.deadline;
    let (sender, receiver) = mpsc::channel();
    let for_loading = inquiry.clone();
    in_background(move || {
        let mut step = StepReport::default();
        let files = files::load(&mut step, &for_loading);
        if let Some(files) = &files {
            context::check_current(&mut step, files, &for_loading);
        }
        let _ = sender.send((step, files.unwrap_or_default()));
    })?;
    let loaded = receiver.recv_timeout(inquiry.deadline);
    let (step, files) = loaded.unwrap_or_else(|_| (StepReport::late(), Default::default()));

    let names = files
        .names(Section::Context)
        .map(|name| Some(name.to_owned()))
        .collect();
    let contexts = check_each(inquiry, names, deadline, move |inquiry, name| {
        let mut step = StepReport::default();
        let subject = name.and_then(|name| context::resolve(&mut step, &files, name, inquiry));
        (step, subject)
    })?;
    Ok(AllContexts {
        files: step,
        contexts,
    })
}

/// Runs `first_step` and the later steps for each context, many at a time. A name is `None` if
/// `first_step` chooses the context.
fn check_each(
    inquiry: Inquiry,
    names: Vec<Option<String>>,
    deadline: Instant,
    first_step: impl Fn(&Inquiry, Option<&str>) -> (StepReport, Option<Subject>) + Send + Sync + 'static,
) -> Result<Vec<Checkup>> {
    let unchecked = |context| Checkup {
        context,
        steps: Vec::new(),
    };
    let mut checkups: Vec<_> = names.iter().cloned().map(unchecked).collect();
    let (sender, receiver) = mpsc::channel();
    let next = AtomicUsize::new(0);
    let work = Arc::new(move || {
        loop {
            let index = next.fetch_add(1, Relaxed);
            let Some(name) = names.get(index) else { return };
            let (step, subject) = first_step(&inquiry, name.as_deref());
            let name = subject.as_ref().map(|found| &found.name).or(name.as_ref());
            // Sending fails only after the deadline, when nobody listens.
            let emit = |step| drop(sender.send((index, name.cloned(), step)));
            emit(step);
            later_steps(&inquiry, subject.as_ref(), emit);
        }
    });
    let total = checkups.len();
    // The channel closes when the last thread drops `work`.
    for work in std::iter::repeat_n(work, total.min(AT_A_TIME)) {
        in_background(move || work())?;
    }

    let time_left = || deadline.saturating_duration_since(Instant::now());
    let mut done = 0;
    let show_count =
        |done| report::progress_of(done, total, format!("checked {done} of {total} contexts"));
    match total {
        1 => report::progress(format!("checking: {}", STEP_NAMES[0])),
        _ => show_count(0),
    }
    while let Ok((index, context, step)) = receiver.recv_timeout(time_left()) {
        let checkup = &mut checkups[index];
        checkup.context = context;
        checkup.steps.push(step);
        match STEP_NAMES.get(checkup.steps.len()) {
            Some(next) if total == 1 => report::progress(format!("checking: {next}")),
            Some(_) => {}
            None => {
                done += 1;
                show_count(done);
            }
        }
    }
    checkups.iter_mut().for_each(Checkup::end_at_deadline);
    Ok(checkups)
}

/// Nobody joins these threads, so that not even a FIFO in place of a file can delay the report past
/// its deadline.
fn in_background(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let started = std::thread::Builder::new().spawn(work).map(drop);
    started.map_err(|cause| Code::Bug.error(format!("cannot start a thread: {cause}")))
}

fn first_step(inquiry: &Inquiry) -> (StepReport, Option<Subject>) {
    let mut step = StepReport::default();
    let subject = if inquiry.target.is_some() {
        step.fact("no kubeconfig is needed for --cluster-name");
        if inquiry.kubeconfig.is_some() {
            files::load(&mut step, inquiry);
        }
        None
    } else if terraform::is_terraform_directory() && files::needs_no_kubeconfig(&mut step, inquiry)
    {
        None
    } else {
        files::load(&mut step, inquiry)
            .and_then(|files| context::choose(&mut step, &files, inquiry))
    };
    terraform::check(&mut step, subject.as_ref(), &inquiry.environment);
    (step, subject)
}

/// Emits one report for each step after `files`.
fn later_steps(inquiry: &Inquiry, subject: Option<&Subject>, emit: impl Fn(StepReport)) {
    let (step, plan) = match (subject, &inquiry.target) {
        (_, Some(target)) => (
            StepReport::not_reached("there is no user entry to check"),
            CredentialOrigin::for_target(target, &inquiry.environment),
        ),
        (Some(subject), None) => user::check(subject, inquiry),
        (None, None) => (
            StepReport::not_reached("no usable context"),
            CredentialOrigin::Nothing,
        ),
    };
    emit(step);

    let (step, principal) = identity::check(&plan, inquiry);
    emit(step);

    let (step, eks) = cluster::check(principal.as_ref(), subject, inquiry);
    emit(step);

    emit(if inquiry.offline {
        StepReport::not_reached("--offline")
    } else {
        server::check(&server::EarlierSteps {
            subject,
            plan: &plan,
            principal: principal.as_ref(),
            eks: &eks,
            environment: &inquiry.environment,
        })
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{report::Code, sys::environment::Environment};
    use serde_json::json;
    use std::{net::TcpListener, time::Duration};

    #[test]
    fn a_server_that_never_answers_does_not_outlast_the_deadline() {
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = format!("http://{}", silent.local_addr().unwrap());
        let config = json!({
            "clusters": [{"name": "a", "cluster": {"server": server}}],
            "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        });
        let directory = tempfile::tempdir().unwrap();
        let file = directory.path().join("config");
        std::fs::write(&file, config.to_string()).unwrap();
        let all = check_every_context(Inquiry {
            context: None,
            target: None,
            kubeconfig: Some(file),
            offline: false,
            flags: Default::default(),
            deadline: Duration::from_millis(300),
            parse: |_| Err(Code::Usage.error("no entry has arguments")),
            environment: Environment::empty(),
        })
        .unwrap();
        // On a busy machine, the deadline may come before the file is read.
        let worst = match all.contexts.first() {
            Some(checkup) => checkup.worst(),
            None => all.files.diagnostics().first(),
        };
        assert_eq!(
            worst.unwrap().headline,
            StepReport::late().diagnostics()[0].headline
        );
        assert_eq!(all.exit_code(), 71);
    }
}
