# zsh reads this file because ZDOTDIR names our directory. It reads the user's own @FILE@, with
# their own ZDOTDIR, and then undoes what that did to the variables that choose a cluster.
if [[ @FILE@ == .zshenv ]]; then
  . "$KUBEMOOR_SHELL_HOOKS/functions.sh"
  kubemoor_note_inherited
  if [[ -o interactive ]]; then . "$KUBEMOOR_SHELL_HOOKS/prompt.zsh"; fi
fi
if [[ -n ${KUBEMOOR_SHELL_ZDOTDIR-} ]]; then ZDOTDIR=$KUBEMOOR_SHELL_ZDOTDIR; else unset ZDOTDIR; fi
# The /etc/zshrc of macOS puts the history file into ZDOTDIR, but it belongs in the user's directory.
if [[ ${HISTFILE-} == "$KUBEMOOR_SHELL_HOOKS"/* ]]; then HISTFILE=${ZDOTDIR:-$HOME}/${HISTFILE:t}; fi
# If the user's file starts tmux, that must go through the shim, which gives its panes our ZDOTDIR.
if [[ -e $KUBEMOOR_SHELL_HOOKS/bin/tmux && -z ${functions[tmux]-} ]]; then
  function tmux { "$KUBEMOOR_SHELL_HOOKS/bin/tmux" "$@"; }
fi
kubemoor_before_start_up
if [[ -r ${ZDOTDIR:-${HOME-}}/@FILE@ ]]; then . "${ZDOTDIR:-${HOME-}}/@FILE@"; fi
kubemoor_after_start_up
if [[ ${functions[tmux]-} == *KUBEMOOR_SHELL_HOOKS* ]]; then unfunction "tmux"; fi
if [[ -o interactive && " ${precmd_functions[*]-} " != *" kubemoor_before_prompt "* ]]; then
  typeset -ga precmd_functions
  precmd_functions=(kubemoor_before_prompt "${precmd_functions[@]}")
fi
if [[ -o interactive ]]; then kubemoor_keep_prompt; fi
