# This file undoes what start-up files do to the variables that choose a cluster. fish reads it after
# the user's conf.d, and before config.fish.
set -q KUBEMOOR_SHELL_HOOKS; or exit

function kubemoor_note_inherited
    set -l environ /proc/$fish_pid/environ
    if test -n "$KUBEMOOR_SHELL_STARTING"
        # A start-up file has started this shell, as with `exec fish`, and may have set KUBECONFIG first.
        set -g kubemoor_inherited_KUBECONFIG $KUBEMOOR_SHELL_STARTING
        set -eg KUBEMOOR_SHELL_STARTING
    else if test -r $environ
        for entry in (string split0 <$environ)
            set -l name (string match -r '^(?:@PATTERN@)(?==)' -- $entry)
            and set -g kubemoor_inherited_$name (string replace -- $name= '' $entry | string collect)
        end
    else
        for name in @VARIABLES@
            set -g kubemoor_inherited_$name "$$name"
        end
        # If KUBECONFIG names one of the user's own files, a start-up file has set it already.
        if contains -- (string split : -- "$KUBECONFIG")[1] (string split : -- "$KUBEMOOR_SHELL_REAL_FILES")
            set -g kubemoor_inherited_KUBECONFIG
        end
    end
    test -n "$kubemoor_inherited_KUBECONFIG"
    or set -g kubemoor_inherited_KUBECONFIG $KUBEMOOR_SHELL_KUBECONFIG
end

function kubemoor_put_back -a name
    set -l inherited kubemoor_inherited_$name
    set inherited "$$inherited"
    if test $name = KUBE_CONFIG_PATH; and test -z "$inherited"; and test -n "$$name"
        set inherited $kubemoor_inherited_KUBECONFIG
    end
    if test "$$name" = "$inherited"
        return
    else if test -n "$inherited"; or set -qU $name
        # Erasing a universal variable would affect every other fish, so a global one hides it instead.
        set -gx $name $inherited
    else
        set -eg $name
    end
end

# Restores the variables through which an inner shell finds these hooks, which start-up files set too.
function kubemoor_keep_hooks
    set -l hooks $KUBEMOOR_SHELL_HOOKS
    if test -d $hooks/bin; and test "$PATH[1]" != $hooks/bin
        # During start-up, the shims move to the front again. After that, the user may reorder PATH.
        set -l others $PATH
        set -l place (contains -i -- $hooks/bin $others); and set -e others[$place]
        if test -z "$place"; or not set -q kubemoor_has_started
            set -gx PATH $hooks/bin $others
        end
    end
    if test -n "$KUBEMOOR_SHELL_TMUX"; and test "$TMUX_TMPDIR" != $KUBEMOOR_SHELL_TMUX
        set -gx TMUX_TMPDIR $KUBEMOOR_SHELL_TMUX
    end
    if test "$BASH_ENV" != '$KUBEMOOR_SHELL_HOOKS/bash_env'
        set -gx KUBEMOOR_SHELL_BASH_ENV "$BASH_ENV"
        set -gx BASH_ENV '$KUBEMOOR_SHELL_HOOKS/bash_env'
    end
    if test "$ZDOTDIR" != $hooks
        set -gx KUBEMOOR_SHELL_ZDOTDIR "$ZDOTDIR"
        set -gx ZDOTDIR $hooks
    end
    if not contains -- $hooks (string split : -- $XDG_DATA_DIRS)
        set -l others $XDG_DATA_DIRS
        test -n "$others"; or set others /usr/local/share /usr/share
        set -gx XDG_DATA_DIRS (string join : -- $hooks $others)
    end
end

function kubemoor_undo -a name
    set -l value "$$name"
    kubemoor_put_back $name
    test "$$name" = "$value"; or set -g kubemoor_start_up_$name $value
end

# fish has no event for the end of start-up, so each change is undone as it is made. Start-up is
# over once fish has set the global `argv` for a script or for `-c`, or has shown a prompt. A line
# of a script on stdin has neither, but unlike a line of a file it has no place in the stack trace.
function kubemoor_on_change -v{@LIST@,PATH,BASH_ENV,ZDOTDIR,XDG_DATA_DIRS,TMUX_TMPDIR}
    set -l name $argv[3]
    if set -qg argv; or set -q kubemoor_has_started; or set -ql $name
        return
    else if not string match -qr '^\t' -- (status stack-trace)[-1]
        return
    else if contains -- $name @VARIABLES@
        kubemoor_undo $name
    else
        kubemoor_keep_hooks
    end
end

# Runs before each prompt, in case the user has sourced config.fish again. A variable is put back
# only if it has the value that the start-up files gave it. The user has chosen any other value.
function kubemoor_before_prompt -e fish_prompt
    set -g kubemoor_has_started
    for name in @VARIABLES@
        set -l start_up kubemoor_start_up_$name
        if test -n "$$name"; and test "$$name" = "$$start_up"
            kubemoor_put_back $name
        end
    end
    kubemoor_keep_hooks
end

kubemoor_note_inherited
for kubemoor_name in @VARIABLES@
    kubemoor_undo $kubemoor_name
end
kubemoor_keep_hooks
