//! One call of Terraform that plans: its arguments, its plan file, and how much of its output is shown.

use super::{
    calls::{Ended, PLANNING_DEADLINE},
    output::Passing,
    real::RealTerraform,
    rewrite::Rewrite,
};
use crate::{
    report::{self, Result},
    terraform::{
        command_line::{CommandLine, Subcommand, TARGETING, VARIABLES, targeting, with_path},
        plan::Plan,
        workflow::{Finished, Output, PlanKind, PlanRequest},
    },
};
use std::{
    ffi::OsString,
    io::IsTerminal,
    path::{Path, PathBuf},
    process::Stdio,
    sync::mpsc::{self, RecvTimeoutError},
    time::{Duration, SystemTime},
};

/// CI systems end a job that prints nothing for some minutes.
const SIGN_OF_LIFE: Duration = Duration::from_secs(60);

impl RealTerraform<'_> {
    /// `more` are arguments of ours, which follow the user's flags.
    pub(super) fn run_plan(
        &mut self,
        request: &PlanRequest,
        more: Vec<OsString>,
    ) -> Result<Finished> {
        let command_line = &self.options.command_line;
        let is_visible = request.output != Output::Hidden;
        let saves_a_plan = *request.kind != PlanKind::ImportOrRefresh;
        let users_file = (command_line.value_of("out"))
            .filter(|_| is_visible && command_line.subcommand == Subcommand::Plan);
        let own_name = if is_visible { "checked" } else { "unseen" };
        let own_file = self.caller.scratch.file(&format!("{own_name}.tfplan"));
        let _ = std::fs::remove_file(&own_file);
        let arguments = arguments(command_line, request.kind, more);
        let mut command = self.caller.command(&arguments);
        let saves_for_us = saves_a_plan && users_file.is_none();
        if saves_for_us {
            // The variable keeps Terraform from suggesting that this file be applied.
            command.env("TF_IN_AUTOMATION", "1");
            command.arg(with_path("-out", &own_file));
        }
        if is_visible {
            self.buffered = None;
            for path in self.superseded.drain(..) {
                let _ = std::fs::remove_file(path);
            }
        }
        let file = users_file.map_or(own_file, PathBuf::from);
        let generated = command_line.value_of("generate-config-out");
        let outputs = [file.clone()].into_iter().chain(generated.map(Into::into));
        let outputs = outputs.map(|path| self.location.directory.join(path));
        let mut versions: Vec<_> = outputs.map(|path| (version_on_disk(&path), path)).collect();

        let rewrite = Rewrite {
            omits_version: self.has_begun_stream && command_line.is_on("json"),
            ..Rewrite::default()
        };
        let (streams, caller) = (self.streams(request.output), &mut self.caller);
        let ended = with_signs_of_life(request.output != Output::Shown, || match is_visible {
            true => caller.run(command, streams, rewrite, None),
            false => caller.run_hidden(command, Stdio::null(), PLANNING_DEADLINE),
        })?;
        versions.retain(|(before, path)| version_on_disk(path) != *before);
        let written: Vec<_> = versions.into_iter().map(|(_, path)| path).collect();
        let has_failed = ![0, 2].contains(&ended.code);
        // A wrapper may have saved the plan where we cannot look.
        let is_saved =
            written.contains(&self.location.directory.join(&file)) || saves_a_plan && !has_failed;
        let finished = Finished {
            code: ended.code,
            printed: read_printed(&ended),
            file: is_saved.then_some(file),
            error: (has_failed && !is_visible).then(|| ended.reason()),
        };
        if is_visible {
            (self.buffered, self.superseded) = (Some(ended), written);
        }
        if has_failed && saves_for_us {
            self.caller.scratch.require_room()?;
        }
        Ok(finished)
    }

    /// Errors are always read, and so is stdout unless a terminal shows it as it is.
    fn streams(&self, output: Output) -> [Option<Passing>; 2] {
        let is_watched = std::io::stdout().is_terminal() && output != Output::AlwaysBuffered;
        let stdout = match output {
            _ if is_watched && !self.caller.command_line.is_on("json") => None,
            Output::Shown => Some(Passing::Everything),
            _ => Some(Passing::Progress),
        };
        let stderr = match is_watched || self.environment.raw("TF_LOG").is_some() {
            true => Passing::Everything,
            false => Passing::Nothing,
        };
        [stdout, Some(stderr)]
    }
}

fn arguments(command_line: &CommandLine, kind: &PlanKind, more: Vec<OsString>) -> Vec<OsString> {
    let hidden_plan = |kept: &[&str]| {
        let subcommand = ["plan", "-input=false", "-no-color", "-lock=false"];
        command_line.helper(&subcommand, &[&VARIABLES, &["state", "parallelism"], kept])
    };

    let flag_if = |is_wanted: bool, flag: &str| Vec::from_iter(is_wanted.then(|| flag.into()));
    let parts = match kind {
        PlanKind::ImportOrRefresh => return command_line.forward_arguments(more),
        PlanKind::Requested {
            targets,
            already_created,
            is_destroy,
            detailed_exit_code,
            skips_refresh,
        } => vec![
            command_line.plan_arguments(already_created, targets, *is_destroy),
            flag_if(*detailed_exit_code, "-detailed-exitcode"),
            flag_if(*skips_refresh, "-refresh=false"),
        ],
        PlanKind::Trial => vec![hidden_plan(&TARGETING)],
        PlanKind::Targeted(targets) => vec![hidden_plan(&["replace"]), targeting(targets)],
        PlanKind::RefreshOnly(targets) => vec![
            hidden_plan(&[]),
            vec!["-refresh-only".into()],
            targeting(targets),
        ],
    };
    [parts.concat(), more].concat()
}

fn version_on_disk(path: &Path) -> Option<(Option<SystemTime>, u64)> {
    let metadata = path.metadata().ok().filter(|found| found.is_file())?;
    Some((metadata.modified().ok(), metadata.len()))
}

/// Leaves out the lines of a `TF_LOG`, which start with their time.
pub(super) fn read_printed(ended: &Ended) -> Plan {
    let mut text = Vec::new();
    for stream in ended.stdout.iter().chain(&ended.stderr) {
        stream.read(|bytes| {
            let lines = bytes.split_inclusive(|byte| *byte == b'\n');
            let own = lines.filter(|line| !line.first().is_some_and(u8::is_ascii_digit));
            own.for_each(|line| text.extend_from_slice(line));
        });
        text.push(b'\n');
    }
    Plan::of_output(&text)
}

fn with_signs_of_life<T>(are_wanted: bool, work: impl FnOnce() -> T) -> T {
    let (running, ended) = mpsc::channel::<()>();
    if are_wanted && !std::io::stdout().is_terminal() {
        let _ = std::thread::Builder::new().spawn(move || {
            while ended.recv_timeout(SIGN_OF_LIFE) == Err(RecvTimeoutError::Timeout) {
                report::note("kubemoor: still planning; the plan follows at the end");
            }
        });
    }
    let result = work();
    drop(running);
    result
}
