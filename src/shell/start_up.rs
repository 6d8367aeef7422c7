//! Starts the user's shell so that their start-up files cannot take `KUBECONFIG` away.
//!
//! Ours is put back after those files, and again before any prompt at which it has the value that they
//! gave it, as it does after `source ~/.bashrc`. A `KUBE_CONFIG_PATH` that names one of the user's own
//! files gets ours too. A shell or script that is started from there is out of our reach, hence the warning.

use crate::{environment::Environment, fs::private, process};
use std::{path::Path, process::Command};

/// Takes the place of `WARNING` in each script. Single quotes keep it text in all three shells.
const WARNING: &str = "'warning: your start-up files set KUBECONFIG, so a shell or script that reads them again \
will leave this context; have them set it only if it is unset'";

/// From bash 5.1 on the hook is an element of its own, which a plain `PROMPT_COMMAND=` leaves alone.
const BASH_START: &str = r#"[ -f ~/.bashrc ] && . ~/.bashrc
[ "${KUBECONFIG-}" = "$KUBEMOOR_SHELL_KUBECONFIG" ] || echo WARNING >&2
kubemoor_start_up=${KUBECONFIG-}
kubemoor_keep() {
  [ "${KUBECONFIG-}" != "$kubemoor_start_up" ] || export KUBECONFIG="$KUBEMOOR_SHELL_KUBECONFIG"
  [[ :$KUBEMOOR_SHELL_REAL_FILES: != *:"${KUBE_CONFIG_PATH-}":* ]] || export KUBE_CONFIG_PATH="$KUBEMOOR_SHELL_KUBECONFIG"
}
kubemoor_keep
if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
  PROMPT_COMMAND[100]=kubemoor_keep
else
  PROMPT_COMMAND=${PROMPT_COMMAND-}$'\n'kubemoor_keep
fi
"#;
const ZSH_ENVIRONMENT: &str = r#"kubemoor_own=$ZDOTDIR
ZDOTDIR=${KUBEMOOR_SHELL_ZDOTDIR:-$HOME}
[ -f "$ZDOTDIR/.zshenv" ] && . "$ZDOTDIR/.zshenv"
[ "${KUBECONFIG-}" = "$KUBEMOOR_SHELL_KUBECONFIG" ] || echo WARNING >&2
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
[ "${KUBECONFIG-}" = "$KUBEMOOR_SHELL_KUBECONFIG" ] || echo WARNING >&2
kubemoor_start_up=${KUBECONFIG-}
kubemoor_keep() {
  [ "${KUBECONFIG-}" != "$kubemoor_start_up" ] || export KUBECONFIG="$KUBEMOOR_SHELL_KUBECONFIG"
  [[ :$KUBEMOOR_SHELL_REAL_FILES: != *:"${KUBE_CONFIG_PATH-}":* ]] || export KUBE_CONFIG_PATH="$KUBEMOOR_SHELL_KUBECONFIG"
}
kubemoor_keep
precmd_functions=(kubemoor_keep $precmd_functions)
"#;
const FISH_START: &str = r#"test "$KUBECONFIG" = "$KUBEMOOR_SHELL_KUBECONFIG"; or echo WARNING >&2
set -g kubemoor_start_up "$KUBECONFIG"
function kubemoor_keep --on-event fish_prompt
  test "$KUBECONFIG" != "$kubemoor_start_up"; or set -gx KUBECONFIG $KUBEMOOR_SHELL_KUBECONFIG
  not contains -- "$KUBE_CONFIG_PATH" (string split : $KUBEMOOR_SHELL_REAL_FILES); or set -gx KUBE_CONFIG_PATH $KUBEMOOR_SHELL_KUBECONFIG
end
kubemoor_keep"#;

/// `directory` takes the start-up files that bash and zsh need.
pub fn shell_command(directory: &Path, environment: &Environment) -> std::io::Result<Command> {
    let program = environment
        .first_of(&["SHELL", "COMSPEC"])
        .unwrap_or("sh".to_owned());
    let mut command = process::command(&program);
    let script = |template: &str| template.replace("WARNING", WARNING);
    match process::program_name(program.as_ref()).as_str() {
        "bash" => {
            let start = directory.join("bashrc");
            private::create(&start, script(BASH_START).as_bytes())?;
            command.arg("--rcfile").arg(start);
        }
        "zsh" => {
            private::create(
                &directory.join(".zshenv"),
                script(ZSH_ENVIRONMENT).as_bytes(),
            )?;
            private::create(&directory.join(".zshrc"), script(ZSH_START).as_bytes())?;
            let theirs = environment.raw("ZDOTDIR").unwrap_or_default();
            command
                .env("ZDOTDIR", directory)
                .env("KUBEMOOR_SHELL_ZDOTDIR", theirs);
        }
        "fish" => {
            command.arg("--init-command").arg(script(FISH_START));
        }
        _ => {}
    }
    Ok(command)
}
