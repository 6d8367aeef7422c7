# shellcheck shell=bash
# Completes kubemoor's commands and flags, and the names of contexts, namespaces and AWS profiles.
_kubemoor() {
  local line=${COMP_LINE:0:COMP_POINT} candidate quoted alias
  # bash replaces only what follows the last `:` or `=` of a word, and an ARN has several.
  local kept=${line%"$2"}
  kept=${kept##*[[:space:]]}
  # For an alias that was given this function with `complete -F _kubemoor NAME`.
  # The bash 3.2 of macOS has no BASH_ALIASES, but `alias` prints the value quoted for eval.
  alias=$(builtin alias -- "$1" 2>/dev/null) && eval "alias=${alias#*=}"
  [[ $alias == kubemoor* ]] && line=$alias${line#*"$1"}
  COMPREPLY=()
  while IFS= read -r candidate; do
    [[ $candidate == */ ]] && compopt -o nospace 2>/dev/null
    printf -v quoted %q "${candidate#"${kept//[\'\"]/}"}"
    # Inside an open quote, only a name that needs no quoting of its own is safe to insert.
    [[ $kept == *[\'\"] && $quoted == *\\* ]] || COMPREPLY+=("$quoted")
  done < <(kubemoor complete -- "$line" 2>/dev/null)
}
complete -F _kubemoor kubemoor
