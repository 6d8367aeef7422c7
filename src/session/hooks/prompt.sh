# The part of the prompt that bash and zsh share.
# shellcheck shell=bash disable=SC2034

# Sets the caller's variables `text` and `colour`. The colour is a terminal's number for it, or empty.
kubemoor_read_context() {
  text='' colour=''
  [[ ${KUBEMOOR_PROMPT-} != off ]] || return 0
  text=$("${KUBEMOOR_SHELL_PROGRAM:-kubemoor}" config current \
    --format '{context}:{namespace} {protected}' 2>/dev/null </dev/null) || text='no context '
  if [[ -z ${NO_COLOR-} && ${TERM-} != dumb ]]; then
    # Unless the context is protected, the text ends with a space.
    if [[ $text == *protected ]]; then colour=1; else colour=6; fi
  fi
  text="[${text% }] "
}
