# These functions undo what start-up files do to the variables that choose a cluster. Both bash and
# zsh read them. The two shells differ in arrays and word splitting, so the functions use neither.
# shellcheck shell=bash disable=SC2043,SC2154,SC2195

# Records the values that this shell was started with. Where /proc exists they are read from there,
# because a start-up file may have run before this function.
kubemoor_note_inherited() {
  [[ -z ${ZSH_VERSION-} ]] || emulate -L zsh
  local name entry environ=/proc/$$/environ
  for name in @VARIABLES@; do
    if [[ -n ${KUBEMOOR_SHELL_STARTING-} || -r $environ ]]; then
      eval "kubemoor_inherited_$name="
    else
      eval "kubemoor_inherited_$name=\${$name-}"
    fi
  done
  if [[ -n ${KUBEMOOR_SHELL_STARTING-} ]]; then
    # A start-up file has started this shell, as with `exec zsh`, and may have set KUBECONFIG first.
    kubemoor_inherited_KUBECONFIG=$KUBEMOOR_SHELL_STARTING
  elif [[ -r $environ && -n ${ZSH_VERSION-} ]]; then
    eval 'for entry in "${(@0)"$(<$environ)"}"; do kubemoor_note_entry "$entry"; done'
  elif [[ -r $environ ]]; then
    while IFS= read -r -d '' entry; do kubemoor_note_entry "$entry"; done <"$environ"
  else
    # If KUBECONFIG names one of the user's own files, a start-up file has set it already.
    case :${KUBEMOOR_SHELL_REAL_FILES-}: in
      *:"${kubemoor_inherited_KUBECONFIG%%:*}":*) kubemoor_inherited_KUBECONFIG= ;;
    esac
  fi
  kubemoor_inherited_KUBECONFIG=${kubemoor_inherited_KUBECONFIG:-${KUBEMOOR_SHELL_KUBECONFIG-}}
}

kubemoor_note_entry() {
  case ${1%%=*} in
    @PATTERN@) eval "kubemoor_inherited_${1%%=*}=\${1#*=}" ;;
  esac
}

kubemoor_before_start_up() {
  export KUBEMOOR_SHELL_STARTING="$kubemoor_inherited_KUBECONFIG"
}

kubemoor_after_start_up() {
  [[ -z ${ZSH_VERSION-} ]] || emulate -L zsh
  local name value inherited
  unset KUBEMOOR_SHELL_STARTING
  for name in @VARIABLES@; do
    eval "value=\${$name-} inherited=\$kubemoor_inherited_$name"
    if [[ $value != "$inherited" ]]; then
      eval "kubemoor_start_up_$name=\$value"
      kubemoor_put_back "$name"
    fi
  done
  # Take the shims out of PATH, so that kubemoor_keep_hooks puts them at its front again.
  value=:${PATH-}:
  value=${value//":$KUBEMOOR_SHELL_HOOKS/bin:"/:}
  value=${value#:}
  PATH=${value%:}
  kubemoor_keep_hooks
}

# Runs before each prompt, in case the user has sourced a start-up file again. A variable is put back
# only if it has the value that the start-up files gave it. The user has chosen any other value.
kubemoor_before_prompt() {
  [[ -z ${ZSH_VERSION-} ]] || emulate -L zsh
  local name value start_up
  for name in @VARIABLES@; do
    eval "value=\${$name-} start_up=\${kubemoor_start_up_$name-}"
    if [[ -n $value && $value == "$start_up" ]]; then kubemoor_put_back "$name"; fi
  done
  kubemoor_keep_hooks
}

# Gives a variable its inherited value. KUBE_CONFIG_PATH is never unset, because Terraform's providers
# would then connect to localhost.
kubemoor_put_back() {
  local inherited
  eval "inherited=\$kubemoor_inherited_$1"
  if [[ -n $inherited ]]; then
    export "$1=$inherited"
  elif [[ $1 == KUBE_CONFIG_PATH ]]; then
    export KUBE_CONFIG_PATH="$kubemoor_inherited_KUBECONFIG"
  else
    unset "$1"
  fi
}

# Restores the variables through which an inner shell finds these hooks, which start-up files set too.
kubemoor_keep_hooks() {
  local hooks=$KUBEMOOR_SHELL_HOOKS bash_env="\$KUBEMOOR_SHELL_HOOKS/bash_env"
  if [[ -d $hooks/bin && :${PATH-}: != *:"$hooks/bin":* ]]; then
    export PATH="$hooks/bin${PATH:+:$PATH}"
  fi
  if [[ -n ${KUBEMOOR_SHELL_TMUX-} ]]; then export TMUX_TMPDIR="$KUBEMOOR_SHELL_TMUX"; fi
  if [[ ${BASH_ENV-} != "$bash_env" ]]; then
    export KUBEMOOR_SHELL_BASH_ENV="${BASH_ENV-}" BASH_ENV="$bash_env"
  fi
  if [[ ${ZDOTDIR-} != "$hooks" ]]; then
    export KUBEMOOR_SHELL_ZDOTDIR="${ZDOTDIR-}" ZDOTDIR="$hooks"
  fi
  if [[ :${XDG_DATA_DIRS-}: != *:"$hooks":* ]]; then
    export XDG_DATA_DIRS="$hooks:${XDG_DATA_DIRS:-/usr/local/share:/usr/share}"
  fi
}
