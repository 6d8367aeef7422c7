//! `doctor`: walks the chain from the kubeconfig to the API server, and changes nothing on it.

mod aws;
mod files;
mod kuberc;
mod render;
mod server;
mod step;
mod terraform;
mod user;

use crate::{
    args::doctor::Doctor,
    aws::target::Target,
    environment::Environment,
    error::{Code, Result},
    failures,
    kubeconfig::resolved::Resolved,
    report,
};
use std::{
    path::PathBuf,
    sync::mpsc,
    time::{Duration, Instant},
};
use step::{NAMES, Step};

const DEADLINE: Duration = Duration::from_secs(60);
/// For one call to AWS, or one run of another program.
const CALL_DEADLINE: Duration = Duration::from_secs(10);

/// The context under examination.
struct Subject {
    name: String,
    bodies: Resolved,
    /// From `--kubeconfig`.
    named_file: Option<PathBuf>,
}

pub fn run(args: Doctor, environment: &Environment) -> Result<u8> {
    let recent = failures::recent(environment);
    let format = args.output;
    if let Some(code) = args.exit_code {
        return render::exit_code(code, recent, format).map(|()| 0);
    }
    let target = args.target.target(&args.identity.identity())?;
    if target.is_none()
        && [
            &args.identity.region,
            &args.identity.profile,
            &args.identity.role_arn,
        ]
        .iter()
        .any(|flag| flag.is_some())
    {
        return Err(Code::Usage
            .error("--region, --profile and --role-arn need --cluster-name")
            .hint("a context keeps the identity of its own user entry"));
    }
    let (sender, receiver) = mpsc::channel();
    let (environment, started) = (environment.clone(), Instant::now());
    // On a thread, so that not even a FIFO for a file can hold the report past its deadline.
    let walker = std::thread::Builder::new()
        .spawn(move || walk(&args, target, &environment, |step| drop(sender.send(step))));
    walker.map_err(|cause| Code::Bug.error(format!("cannot start a thread: {cause}")))?;
    let mut steps = Vec::new();
    while let Some(name) = NAMES.get(steps.len()) {
        report::progress(format!("checking: {name}"));
        match receiver.recv_timeout(DEADLINE.saturating_sub(started.elapsed())) {
            Ok(step) => steps.push(step),
            Err(_) => {
                steps.push(Step::failed(
                    Code::Unreachable.error("this step did not finish within doctor's deadline"),
                ));
                steps.resize_with(NAMES.len(), || {
                    Step::not_reached("an earlier step did not finish")
                });
            }
        }
    }
    let code = steps
        .iter()
        .find_map(Step::code)
        .map_or(0, |code| code as u8);
    render::report(&recent, &steps, code, format).map(|()| code)
}

/// Emits one step for each of [`NAMES`], in order.
fn walk(args: &Doctor, target: Option<Target>, environment: &Environment, emit: impl Fn(Step)) {
    let (mut step, subject) = if target.is_some() {
        (files::check_for_target(args, environment), None)
    } else {
        files::check(args, environment)
    };
    terraform::check(&mut step, subject.as_ref(), environment);
    emit(step);

    let (step, plan) = match (&subject, target) {
        (_, Some(target)) => (
            Step::not_reached("there is no user entry to check"),
            user::Plan::Eks {
                target: Box::new(target),
                environment: environment.clone(),
                in_process: true,
            },
        ),
        (Some(subject), _) => user::check(subject, environment),
        (None, None) => (Step::not_reached("no usable context"), user::Plan::Nothing),
    };
    emit(step);

    let (step, identity) = aws::identity(&plan, args);
    emit(step);
    let (step, facts) = aws::cluster(identity.as_ref(), subject.as_ref(), args.offline);
    emit(step);
    emit(if args.offline {
        Step::not_reached("--offline")
    } else {
        server::check(
            subject.as_ref(),
            &plan,
            identity.as_ref(),
            &facts,
            environment,
        )
    });
}
