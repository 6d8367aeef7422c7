//! Completions and man pages, both generated from the command line's definition.

use crate::{
    args::Cli,
    error::{IoContext, Result},
    report,
};
use clap::CommandFactory;
use std::path::Path;

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "kubemoor", &mut script);
    report::output(script)
}

pub fn manual(directory: &Path) -> Result<()> {
    clap_mangen::generate_to(Cli::command(), directory).writing(directory)
}
