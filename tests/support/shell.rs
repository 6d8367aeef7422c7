//! An open `kubemoor shell`, in whose environment a test can run commands, also after it has ended.

#![cfg(unix)]

use super::{Outcome, Run, Sandbox, sandbox::Running};
use std::io::{BufRead, BufReader, PipeWriter, Write};

/// The variables that a shell has set.
#[derive(Clone)]
pub struct Inside(Vec<(String, String)>);

impl Inside {
    pub fn run(&self, run: Run) -> Run {
        self.0
            .iter()
            .fold(run, |run, (name, value)| run.env(name, value))
    }

    pub fn file(&self) -> &str {
        let mut variables = self.0.iter();
        &variables
            .find(|(name, _)| name == "KUBEMOOR_SHELL")
            .unwrap()
            .1
    }
}

pub struct Shell {
    pub inside: Inside,
    running: Running,
    /// The shell exits when this closes.
    keyboard: PipeWriter,
}

impl Shell {
    /// `run` is a `kubemoor shell` command.
    #[track_caller]
    pub fn open(run: Run) -> Self {
        Self::try_open(run).unwrap_or_else(|outcome| panic!("{outcome}"))
    }

    pub fn try_open(run: Run) -> Result<Self, Outcome> {
        let mut run = run.env("SHELL", "sh");
        let (input, mut keyboard) = std::io::pipe().unwrap();
        writeln!(keyboard, "env | grep ^KUBE; echo").unwrap();
        run.command.stdin(input);
        let mut running = run.spawn();
        let lines = BufReader::new(running.child.stdout.as_mut().unwrap()).lines();
        let variable = |line: std::io::Result<String>| {
            let line = line.ok()?;
            let (name, value) = line.split_once('=')?;
            Some((name.to_owned(), value.to_owned()))
        };
        let variables: Vec<_> = lines.map_while(variable).collect();
        if variables.is_empty() {
            return Err(running.finish());
        }
        let inside = Inside(variables);
        Ok(Self {
            inside,
            running,
            keyboard,
        })
    }

    pub fn kubemoor(&self, sandbox: &Sandbox, arguments: &str) -> Run {
        self.inside.run(sandbox.kubemoor(arguments))
    }

    pub fn exit(self) -> Outcome {
        drop(self.keyboard);
        self.running.finish().exits(0)
    }

    pub fn kill(self) {
        self.running.signal(rustix::process::Signal::KILL);
        drop(self.keyboard);
        self.running.finish();
    }
}
