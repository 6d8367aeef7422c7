# Shows the current context and namespace in front of bash's prompt.
# shellcheck shell=bash disable=SC2016,SC2128,SC2154,SC2178,SC2179
# shellcheck source=/dev/null
. "$KUBEMOOR_SHELL_HOOKS/prompt.sh"

# Prints our part of the prompt. The bytes 1 and 2 tell readline that a colour takes no space. The
# exit status of the user's last command is passed on, because the rest of the prompt may show it.
kubemoor_print_prompt() {
  local last_status=$? text colour
  kubemoor_read_context
  if [[ -n $colour ]]; then
    printf '\001\033[3%sm\002%s\001\033[0m\002' "$colour" "$text"
  else
    printf %s "$text"
  fi
  return "$last_status"
}

# Runs before each prompt, after the user's own commands, which may have set PS1.
# PS1 holds a call and never the context's name, because bash runs the text of PS1 as code, but not
# the output of a command in it. The condition keeps the call from other shells, if PS1 is exported.
kubemoor_add_to_prompt() {
  local last_status=$? call='${kubemoor_has_started:+$(kubemoor_print_prompt)}' text colour
  if shopt -q promptvars; then
    [[ ${PS1-} == *"$call"* ]] || PS1=$call${PS1-}
    kubemoor_run_last_again
  else
    # This bash would show the call instead of making it, so the context gets a line of its own.
    PS1=${PS1//"$call"/}
    kubemoor_read_context
    [[ -z $text ]] || printf '%s\n' "$text" >&2
  fi
  return "$last_status"
}

# If the user sources ~/.bashrc again, it may append a command that sets PS1 after ours has run. This
# appends ours once more, which takes effect from the next prompt on. bash-preexec needs its own command
# to be last, and the count ends a contest with any other tool that does.
kubemoor_run_last_again() {
  if [[ ${PROMPT_COMMAND-} == *kubemoor_add_to_prompt* && $PROMPT_COMMAND != *kubemoor_add_to_prompt &&
    ${PROMPT_COMMAND[*]} != *__bp_interactive_mode ]] && ((${kubemoor_appends:=0} < 20)); then
    kubemoor_appends=$((kubemoor_appends + 1))
    PROMPT_COMMAND+=$'\nkubemoor_add_to_prompt'
  fi
}
