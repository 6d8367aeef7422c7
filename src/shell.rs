//! A shell whose current context and namespaces are its own.

use crate::{
    environment::Environment,
    error::{IoContext, Result},
    fs::private,
    kubeconfig::{
        files::Files,
        locate::locate,
        overlay::{OVERLAY_VARIABLE, Overlay},
    },
    process::paste::operand,
    process::{self, supervisor::Supervisor},
    report,
};
use std::{path::Path, process::Command};

/// For prompts: the context that the shell was started with.
const CONTEXT_VARIABLE: &str = "KUBEMOOR_CONTEXT";
/// Carries `KUBECONFIG` past the user's start-up files, which often set it.
const CARRIER_VARIABLE: &str = "KUBEMOOR_SHELL_KUBECONFIG";

const BASH_START: &str = r#"[ -f ~/.bashrc ] && . ~/.bashrc
export KUBECONFIG="$KUBEMOOR_SHELL_KUBECONFIG"
"#;
const ZSH_ENVIRONMENT: &str = r#"kubemoor_own=$ZDOTDIR
ZDOTDIR=${KUBEMOOR_SHELL_ZDOTDIR:-$HOME}
[ -f "$ZDOTDIR/.zshenv" ] && . "$ZDOTDIR/.zshenv"
export KUBECONFIG="$KUBEMOOR_SHELL_KUBECONFIG"
if [[ -o interactive ]]; then
  KUBEMOOR_SHELL_ZDOTDIR=$ZDOTDIR
  ZDOTDIR=$kubemoor_own
fi
unset kubemoor_own
"#;
const ZSH_START: &str = r#"ZDOTDIR=$KUBEMOOR_SHELL_ZDOTDIR
[[ $HISTFILE == ${KUBEMOOR_SHELL:h}/* ]] && HISTFILE=$ZDOTDIR/${HISTFILE:t}
[ -f "$ZDOTDIR/.zshrc" ] && . "$ZDOTDIR/.zshrc"
export KUBECONFIG="$KUBEMOOR_SHELL_KUBECONFIG"
"#;
const FISH_START: &str = "set -gx KUBECONFIG $KUBEMOOR_SHELL_KUBECONFIG";

/// Runs the user's shell on `context`, else on the current one, and gives its exit code.
pub fn run(
    context: Option<&str>,
    kubeconfig: Option<&Path>,
    environment: &Environment,
) -> Result<u8> {
    let mut paths = locate(kubeconfig, environment)?;
    let files = Files::load(&paths)?;
    let context = context.map_or_else(|| files.require_current(), Ok)?;
    files.resolve(context)?;
    // A shell inside a shell starts with the namespaces that the outer one has, and then goes its own way.
    if let Some(outer) = Overlay::of(environment) {
        paths.retain(|path| path != outer.path());
    }

    let mut supervisor = Supervisor::new();
    let scratch = private::scratch_directory().writing(&std::env::temp_dir())?;
    let path = scratch.path().join("shell.yaml");
    // Absolute, so that a `cd` in the shell changes nothing.
    let paths = paths
        .iter()
        .map(std::path::absolute)
        .collect::<Result<Vec<_>, _>>()
        .writing(&path)?;
    let list = std::env::join_paths([&path].into_iter().chain(&paths))
        .map_err(std::io::Error::other)
        .writing(&path)?;
    let overlay = Overlay::open(path, paths, &files, context, environment)?;
    let mut command = shell_command(scratch.path(), environment).writing(scratch.path())?;
    command
        .env("KUBECONFIG", &list)
        .env(CARRIER_VARIABLE, &list)
        .env(OVERLAY_VARIABLE, overlay.path())
        .env(CONTEXT_VARIABLE, context);
    report::note(format!(
        "this shell is on context `{context}`; `exit` leaves it"
    ));
    let code = supervisor.run(&mut command);
    if let Some(content) = overlay.own_entries() {
        rescue(&content);
    }
    overlay.close(environment);
    code
}

/// The user's shell, set up to run their start-up files and then put our `KUBECONFIG` back.
fn shell_command(scratch: &Path, environment: &Environment) -> std::io::Result<Command> {
    let program = environment
        .first_of(&["SHELL", "COMSPEC"])
        .unwrap_or("sh".to_owned());
    let mut command = process::command(&program);
    match process::program_name(program.as_ref()).as_str() {
        "bash" => {
            let start = scratch.join("bashrc");
            private::create(&start, BASH_START.as_bytes())?;
            command.arg("--rcfile").arg(start);
        }
        "zsh" => {
            private::create(&scratch.join(".zshenv"), ZSH_ENVIRONMENT.as_bytes())?;
            private::create(&scratch.join(".zshrc"), ZSH_START.as_bytes())?;
            let theirs = environment.raw("ZDOTDIR").unwrap_or_default();
            command
                .env("ZDOTDIR", scratch)
                .env("KUBEMOOR_SHELL_ZDOTDIR", theirs);
        }
        "fish" => {
            command.args(["--init-command", FISH_START]);
        }
        _ => {}
    }
    Ok(command)
}

/// A tool such as `gcloud` writes new clusters to the first file of `KUBECONFIG`, which is about to go.
fn rescue(content: &[u8]) {
    let mut builder = tempfile::Builder::new();
    builder.prefix("kubemoor-shell-").suffix(".yaml");
    let file = builder.make(|path| private::create(path, content));
    let saved = file
        .and_then(|file| Ok(file.into_temp_path().keep()?))
        .writing(&std::env::temp_dir());
    report::warn(match saved {
        Ok(path) => format!(
            "a tool wrote clusters or users into this shell's own file; to keep them: kubemoor config import --keep-context {}",
            operand(&path.to_string_lossy())
        ),
        Err(error) => format!(
            "what a tool wrote into this shell's own file is lost: {}",
            error.message
        ),
    });
}
