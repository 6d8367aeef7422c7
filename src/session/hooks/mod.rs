//! Keeps every bash, zsh and fish under `shell` or `exec` on the context, whatever its start-up files set.
//!
//! After its start-up files have run, a shell gets back the `KUBECONFIG` that it inherited, and the
//! variables that override it. So `KUBECONFIG=other zsh`, or a `kubemoor run` in between, still takes
//! effect. The scripts in this directory do that. Shells at any depth find them
//! through the environment:
//!
//! | Shell | Finds them through |
//! |---|---|
//! | zsh | `ZDOTDIR` |
//! | fish | `XDG_DATA_DIRS`, whose `fish/vendor_conf.d` it reads |
//! | bash, not interactive | `BASH_ENV` |
//! | bash, interactive | A shim on `PATH` and in `SHELL` that adds `--rcfile`; else `PROMPT_COMMAND` |
//!
//! The `prompt.*` scripts put the context and the namespace in front of an interactive shell's prompt.
//! They ask `kubemoor config current` each time, so they also follow a switch that kubectl has made.
//!
//! The hooks are the same for every shell and command, so they are written once and they stay.

mod bash;
pub(super) mod tmux;

use super::{
    search_path::{Shims, not_found},
    state,
    variables::{
        CONTEXT_VARIABLE, OVERRIDING_VARIABLES, Program, REAL_FILES_VARIABLE,
        SESSION_FILE_VARIABLE, SHELL_FILE_VARIABLE,
    },
};
use crate::{
    report::{IoContext, Result},
    sys::{
        digest::digest,
        environment::Environment,
        fs::{
            self,
            private::{self, Durability},
        },
        process,
    },
};
use std::{
    ffi::{OsStr, OsString},
    io,
    path::{Path, PathBuf},
    process::Command,
};

const DIRECTORY: &str = "shell-hooks";
const SHIM_DIRECTORY: &str = "bin";
const SHIM_NAMES: [&str; 2] = ["bash", "tmux"];
/// Matches the shims of any version of the hooks.
const SHIMS: Shims = Shims(|directory| {
    let hooks = directory.ancestors().nth(2).and_then(Path::file_name);
    directory.ends_with(SHIM_DIRECTORY)
        && hooks.is_some_and(|name| name.to_string_lossy().starts_with(DIRECTORY))
});
const HOOKS_VARIABLE: &str = "KUBEMOOR_SHELL_HOOKS";
/// Holds the inherited `KUBECONFIG` while a start-up file runs, for the programs that it starts.
const STARTING_VARIABLE: &str = "KUBEMOOR_SHELL_STARTING";
/// The user's `SHELL`, where that is a bash and our shim has taken its place.
const BASH_VARIABLE: &str = "KUBEMOOR_SHELL_BASH";
/// The kubemoor that the prompt asks, which may not be on the `PATH`.
const PROGRAM_VARIABLE: &str = "KUBEMOOR_SHELL_PROGRAM";
/// bash expands this value, so the path itself must not be in it.
const BASH_ENV: &str = "$KUBEMOOR_SHELL_HOOKS/bash_env";
const PROMPT_COMMAND: &str = r#". "$KUBEMOOR_SHELL_HOOKS/bash_prompt""#;

const ZSH_FILE: &str = include_str!("file.zsh");
const SCRIPTS: [(&str, &str); 14] = [
    ("prompt.sh", include_str!("prompt.sh")),
    ("prompt.bash", include_str!("prompt.bash")),
    ("prompt.zsh", include_str!("prompt.zsh")),
    (
        "fish/vendor_conf.d/kubemoor-prompt.fish",
        include_str!("prompt.fish"),
    ),
    ("functions.sh", include_str!("functions.sh")),
    ("bashrc", include_str!("bashrc")),
    ("bash_env", include_str!("bash_env")),
    ("bash_prompt", include_str!("bash_prompt")),
    (".zshenv", ZSH_FILE),
    (".zprofile", ZSH_FILE),
    (".zshrc", ZSH_FILE),
    (".zlogin", ZSH_FILE),
    (".zlogout", ZSH_FILE),
    (
        "fish/vendor_conf.d/kubemoor.fish",
        include_str!("kubemoor.fish"),
    ),
];

/// Runs the `bash` or `tmux` shim, or returns `None` if kubemoor was not started under such a name.
/// A login shell's name starts with a dash.
pub fn run_shim(words: &[OsString], environment: &Environment) -> Option<Result<u8>> {
    let (called_as, arguments) = words.split_first()?;
    let command = match process::program_name(called_as).as_str() {
        "bash" | "-bash" => bash::command(called_as, arguments, environment),
        "tmux" => tmux::command(arguments, environment),
        _ => return None,
    };
    Some(command.and_then(|mut command| process::hand_over(&mut command)))
}

fn find_real(name: &str, environment: &Environment) -> Result<PathBuf> {
    which::which_in(name, SHIMS.real_path(environment), ".").map_err(|_| not_found(name))
}

/// What a shell, or a command of `exec`, is started on.
pub(super) struct Selection<'a> {
    pub kubeconfig: &'a Path,
    pub context: &'a str,
    pub namespace: Option<&'a str>,
    pub real_paths: &'a [PathBuf],
    /// Whether Terraform's providers are pointed at the kubeconfig too.
    pub includes_providers: bool,
}

pub(super) struct Hooks<'a> {
    directory: PathBuf,
    has_bash_shim: bool,
    own_program: Option<PathBuf>,
    environment: &'a Environment,
}

impl<'a> Hooks<'a> {
    /// Writes whichever of the hooks and shims are not there yet.
    pub fn install(environment: &'a Environment) -> Result<Self> {
        let own = std::env::current_exe().ok().filter(|_| cfg!(unix));
        // A shim for a program that is not installed would make `command -v` find it.
        let is_installed = |name: &&str| find_real(name, environment).is_ok();
        let shims: Vec<_> = SHIM_NAMES.into_iter().filter(is_installed).collect();
        let texts = SCRIPTS.iter().map(|(_, text)| text).chain(&shims);
        let texts = texts
            .chain(&OVERRIDING_VARIABLES)
            .map(|text| text.as_bytes());
        let version = digest(texts.chain(own.iter().map(|own| own.as_os_str().as_encoded_bytes())));
        let directory = state::in_first_usable(environment, |place| {
            let directory = state::directory(place, DIRECTORY)?.join(&version);
            // The last script is written last, so it shows that the rest are there. In the
            // temporary directory it does not, because a cleaner may have removed some.
            let [.., (last, _)] = SCRIPTS;
            if environment.state_directory().as_deref() == Some(place)
                && directory.join(last).exists()
            {
                return Ok(directory);
            }
            if let Some(own) = &own {
                for name in &shims {
                    link_shim(own, &directory.join(SHIM_DIRECTORY), name)?;
                }
            }
            for (name, template) in SCRIPTS {
                write_script(&directory, name, template)?;
            }
            Ok(directory)
        })?;
        Ok(Self {
            directory,
            has_bash_shim: own.is_some() && shims.contains(&"bash"),
            own_program: own,
            environment,
        })
    }

    /// The command that starts the user's shell.
    pub fn users_shell(&self, selection: &Selection) -> Result<Command> {
        let program = self.real_shell();
        let mut command = self.command(&program, selection)?;
        if process::program_name(&program) == "bash" {
            command.arg("--rcfile").arg(self.directory.join("bashrc"));
        }
        command.env(SHELL_FILE_VARIABLE, selection.kubeconfig);
        Ok(command)
    }

    fn real_shell(&self) -> OsString {
        let named = |name| self.environment.raw(name);
        match named("SHELL").or(named("COMSPEC")) {
            Some(shell) if SHIMS.contains(shell) => {
                named(BASH_VARIABLE).unwrap_or("bash".as_ref()).into()
            }
            Some(shell) => shell.into(),
            None => "sh".into(),
        }
    }

    /// A command that runs on the selected context, as does every shell that it starts.
    pub fn command(&self, name: &OsStr, selection: &Selection) -> Result<Command> {
        let Selection {
            kubeconfig,
            context,
            ..
        } = *selection;
        let mut program = Program::new(name);
        let for_providers = selection.includes_providers.then_some(kubeconfig);
        program.use_kubeconfig(kubeconfig, for_providers, self.environment);
        if cfg!(unix)
            && let Some(path) =
                SHIMS.path_with(self.directory.join(SHIM_DIRECTORY), self.environment)?
        {
            // std uses fork, and not the faster posix_spawn, if it has to search a changed PATH.
            if Path::new(name).file_name() == Some(name)
                && let Ok(found) = which::which_in(name, Some(&path), ".")
            {
                program.path = found.into();
            }
            program.set("PATH", Some(path));
        }
        let mut command = program.command();
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, name);
        let real_list = std::env::join_paths(selection.real_paths).map_err(io::Error::other);
        command
            .env(CONTEXT_VARIABLE, context)
            .env(SESSION_FILE_VARIABLE, kubeconfig)
            .env(REAL_FILES_VARIABLE, real_list.writing(kubeconfig)?)
            .env(HOOKS_VARIABLE, &self.directory)
            .envs(self.own_program.iter().map(|own| (PROGRAM_VARIABLE, own)))
            .env_remove(SHELL_FILE_VARIABLE)
            .env_remove(STARTING_VARIABLE);
        if selection.namespace.is_some() {
            command.env_remove("HELM_NAMESPACE");
        }
        hook_zsh(&mut command, &self.directory, self.environment);
        self.hook_bash(&mut command);
        if cfg!(unix) {
            self.hook_fish(&mut command);
            tmux::give_own_server(&mut command, kubeconfig, self.environment)?;
        }
        Ok(command)
    }

    fn hook_bash(&self, command: &mut Command) {
        if let Some(theirs) = self
            .environment
            .raw("BASH_ENV")
            .filter(|file| *file != BASH_ENV)
        {
            command.env("KUBEMOOR_SHELL_BASH_ENV", theirs);
        }
        command.env("BASH_ENV", BASH_ENV);
        let prompt_command = match self.environment.get("PROMPT_COMMAND") {
            Some(theirs) if theirs.contains(PROMPT_COMMAND) => theirs,
            Some(theirs) => format!("{PROMPT_COMMAND}\n{theirs}"),
            None => PROMPT_COMMAND.to_owned(),
        };
        command.env("PROMPT_COMMAND", prompt_command);
        // tmux, editors and file managers start `$SHELL`.
        let (shell, shim) = (
            self.real_shell(),
            self.directory.join(SHIM_DIRECTORY).join("bash"),
        );
        if process::program_name(&shell) == "bash" && self.has_bash_shim {
            command.env("SHELL", shim).env(BASH_VARIABLE, shell);
        }
    }

    fn hook_fish(&self, command: &mut Command) {
        let theirs = self.environment.raw("XDG_DATA_DIRS");
        let mut directories = self.directory.clone().into_os_string();
        directories.push(":");
        directories.push(theirs.unwrap_or("/usr/local/share:/usr/share".as_ref()));
        command.env("XDG_DATA_DIRS", directories);
    }
}

fn hook_zsh(command: &mut Command, hooks: &Path, environment: &Environment) {
    let theirs = environment.raw("ZDOTDIR");
    if theirs != environment.raw(HOOKS_VARIABLE) {
        command.env("KUBEMOOR_SHELL_ZDOTDIR", theirs.unwrap_or_default());
    }
    command.env("ZDOTDIR", hooks);
}

fn write_script(directory: &Path, name: &str, template: &str) -> io::Result<()> {
    let path = directory.join(name);
    if path.exists() {
        return Ok(());
    }
    let variables = [
        &["KUBECONFIG", "KUBE_CONFIG_PATH", "HELM_NAMESPACE"],
        &OVERRIDING_VARIABLES[..],
    ]
    .concat();
    let text = template
        .replace("@VARIABLES@", &variables.join(" "))
        .replace("@PATTERN@", &variables.join("|"))
        .replace("@LIST@", &variables.join(","))
        .replace("@FILE@", name);
    private::create_directories(path.parent().unwrap_or(directory))?;
    private::replace(&path, text.as_bytes(), Durability::Synced)?;
    if cfg!(unix) {
        // An installer that appends to `$ZDOTDIR/.zshrc` must fail, and not write to ours.
        let mut permissions = path.metadata()?.permissions();
        permissions.set_readonly(true);
        std::fs::set_permissions(&path, permissions)?;
    }
    Ok(())
}

fn link_shim(own: &Path, directory: &Path, name: &str) -> io::Result<()> {
    private::create_directories(directory)?;
    match fs::links::link_program(own, directory, name) {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => Err(cause),
        _ => Ok(()),
    }
}
