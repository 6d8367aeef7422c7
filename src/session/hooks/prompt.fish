# Shows the current context and namespace in front of fish's prompt.
set -q KUBEMOOR_SHELL_HOOKS; and status is-interactive; or exit

function kubemoor_print_prompt
    test "$KUBEMOOR_PROMPT" != off; or return
    set -l program $KUBEMOOR_SHELL_PROGRAM kubemoor
    set -l text 'no context '
    if command -q $program[1]
        set text ($program[1] config current --format '{context}:{namespace} {protected}' 2>/dev/null </dev/null)
        or set text 'no context '
    end
    # Unless the context is protected, the text ends with a space.
    set -l colour 6
    string match -q -- '*protected' $text; and set colour 1
    set text (string replace -r -- ' $' '' $text)
    if test -z "$NO_COLOR"; and test "$TERM" != dumb
        printf '\e[3%sm[%s] \e[0m' $colour $text
    else
        printf '[%s] ' $text
    end
end

# Wraps fish_prompt before each prompt, unless that is our wrapper already. A tool such as a Python
# virtual environment may wrap ours in turn. So each copy gets a name of its own, and only the
# outermost wrapper prints the context.
function kubemoor_add_to_prompt -e fish_prompt
    test "$KUBEMOOR_PROMPT" != off; and functions -q fish_prompt; or return
    functions fish_prompt | string match -q '*kubemoor_print_prompt*'; and return
    set -g kubemoor_wrappers (math $kubemoor_wrappers + 1)
    set -l wrapped kubemoor_wrapped_prompt_$kubemoor_wrappers
    functions -c fish_prompt $wrapped
    function fish_prompt -V wrapped
        # The user's prompt runs first, so that it sees the exit status of their last command.
        set -l lines ($wrapped)
        test (status current-function) = fish_prompt; and kubemoor_print_prompt
        string join \n -- $lines
    end
end
