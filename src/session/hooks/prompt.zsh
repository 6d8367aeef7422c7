# Shows the current context and namespace in front of zsh's prompt.
. "$KUBEMOOR_SHELL_HOOKS/prompt.sh"

# The context's name goes into psvar and never into PROMPT, because zsh shows psvar as plain text.
# The positions are high so that they do not collide with those of a theme.
kubemoor_add_to_prompt() {
  emulate -L zsh
  local text colour escapes='%(98V.%F{%98v}%99v%f.%99v)'
  kubemoor_read_context
  psvar[98]=$colour psvar[99]=$text
  [[ -z $text || $PROMPT == *"$escapes"* ]] || PROMPT=$escapes$PROMPT
}

# Makes that function run after the user's own, which may set PROMPT. This also runs before each
# command. If the command removes our functions, the prompt then shows no context instead of an old one.
kubemoor_keep_prompt() {
  emulate -L zsh
  psvar[99]=
  typeset -ga precmd_functions preexec_functions
  precmd_functions=(${precmd_functions:#kubemoor_add_to_prompt} kubemoor_add_to_prompt)
  preexec_functions=(${preexec_functions:#kubemoor_keep_prompt} kubemoor_keep_prompt)
}
