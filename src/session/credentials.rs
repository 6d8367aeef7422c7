//! Keeps tokens and keys out of the kubeconfigs that kubemoor writes for a child process.
//!
//! The user entry runs a hidden kubemoor command as its exec plugin, which prints the credential.
//! The two commands differ in where they find it:
//!
//! - `user-credential REFERENCE`, for `shell` and `exec`, reads the user's own files on each call. So
//!   a kill leaves no secret behind, and a new login in another terminal takes effect at once.
//! - `snapshot-credential FILE`, for `path` and `run`, reads a private copy, so that it does not
//!   depend on the user's files. It answers only for the server that the credential belongs to.

use super::unguarded;
use crate::{
    eks::{
        client, failures,
        plugin::{self, PluginCommand, SNAPSHOT_COMMAND, USER_COMMAND, is_kubemoor},
        protection::Protection,
    },
    kubeconfig::{
        files::Files,
        kuberc::Kuberc,
        model::{Resolved, Section, User, paths},
    },
    kubernetes::exec::{Credential, Request, V1_BETA},
    report::{
        self, Code, Error, IoContext, Result,
        text::{safe_url, server_identity},
    },
    sys::{
        environment::Environment,
        fs::private::{self, Durability},
        process,
    },
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{
    cell::OnceCell,
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

const FORMAT: u32 = 1;

/// Replaces a user's credentials by an exec section that runs kubemoor with these arguments.
fn run_kubemoor(user: &mut Value, command: &PluginCommand, arguments: &[String]) {
    User::remove_static_credentials(user);
    let mut exec = User::exec_mut(user);
    *exec.0 = Value::Null;
    plugin::take_over(&mut exec, command, arguments, V1_BETA);
}

fn print_credential(
    environment: &Environment,
    find: impl FnOnce(&Request) -> Result<Credential>,
) -> Result<()> {
    let request = Request::read(environment)?;
    report::output(format!("{}\n", request.answer(&find(&request)?)))
}

/// The argument of `user-credential`, as JSON. It holds no secret.
#[derive(Serialize, Deserialize)]
struct UserReference {
    version: u32,
    files: Vec<PathBuf>,
    user: String,
    /// The servers of the user's contexts. If one is missing later, the name may now belong to
    /// another cluster's user.
    servers: BTreeSet<String>,
}

impl UserReference {
    fn parse(text: &str) -> Option<Self> {
        let reference: Self = serde_json::from_str(text).ok()?;
        (reference.version == FORMAT).then_some(reference)
    }

    fn in_user(body: &Value) -> Option<Self> {
        match &User(body).exec()?.arguments()[..] {
            [command, reference] if command == USER_COMMAND => Self::parse(reference),
            _ => None,
        }
    }

    /// The body of the user entry in the user's own files.
    fn resolve(&self) -> Result<Value> {
        let files = Files::load(&self.files)?;
        let servers = servers_by_user(&files).remove(self.user.as_str());
        let is_the_same = self.servers.is_subset(&servers.unwrap_or_default());
        let user = files
            .find(Section::User, &self.user)
            .filter(|_| is_the_same);
        user.ok_or_else(|| self.outdated())?.anchored()
    }

    fn outdated(&self) -> Error {
        Code::Kubeconfig
            .error(format!(
                "user `{}` has been removed or changed since this kubeconfig was made",
                self.user
            ))
            .hint("in `kubemoor shell`, choose the context again with `kubemoor config use`")
    }
}

fn servers_by_user(files: &Files) -> HashMap<&str, BTreeSet<String>> {
    let mut servers: HashMap<_, BTreeSet<_>> = HashMap::new();
    for (_, context) in files.entries(Section::Context) {
        if let Some(user) = context.entry.reference(Section::User) {
            let server = files.server_of(context.entry).map(server_identity);
            servers.entry(user).or_default().extend(server);
        }
    }
    servers
}

/// How a copy runs kubemoor, and the files that `user-credential` reads.
type UserPlugin = (PluginCommand, Vec<PathBuf>);

/// Copies user entries out of the user's own files, with references in place of their secrets.
pub struct UserCopier<'a> {
    pub files: &'a Files,
    kuberc: &'a Kuberc,
    environment: &'a Environment,
    // These two are worked out on first use, because most users have no inline secret.
    plugin: OnceCell<Result<Option<UserPlugin>>>,
    servers: OnceCell<HashMap<&'a str, BTreeSet<String>>>,
}

impl<'a> UserCopier<'a> {
    pub fn new(files: &'a Files, kuberc: &'a Kuberc, environment: &'a Environment) -> Self {
        Self {
            files,
            kuberc,
            environment,
            plugin: OnceCell::new(),
            servers: OnceCell::new(),
        }
    }

    /// Returns `None` if secrets have to be copied, because kuberc forbids the command or because a
    /// file cannot be read twice, like a pipe.
    fn find_plugin(&self) -> Result<Option<UserPlugin>> {
        let paths = self.files.members.iter().map(|member| {
            let is_lasting = !member.exists || member.path.is_file();
            let path = std::path::absolute(&member.path).ok()?;
            (is_lasting && !path.starts_with("/dev/fd") && path != *"/dev/stdin").then_some(path)
        });
        let command = PluginCommand::of_this_binary(self.environment)?;
        let is_allowed = self.kuberc.check(&command.text, self.environment).is_none();
        Ok(is_allowed.then_some(command).zip(paths.collect()))
    }

    pub fn copy(&self, name: &str, mut body: Value) -> Result<Value> {
        let user = User(&body);
        let holds_a_secret = user.token().is_some() || user.has_inline_key();
        // An exec plugin can provide neither a password nor an auth-provider.
        if !holds_a_secret
            || !user.bypasses_exec()
            || user.has_password()
            || user.has_auth_provider()
        {
            return Ok(body);
        }
        if let Some((command, files)) = self.plugin.get_or_init(|| self.find_plugin()).clone()? {
            let servers = self.servers.get_or_init(|| servers_by_user(self.files));
            let reference = UserReference {
                version: FORMAT,
                files,
                user: name.to_owned(),
                servers: servers.get(name).cloned().unwrap_or_default(),
            };
            if let Ok(reference) = serde_json::to_string(&reference) {
                run_kubemoor(&mut body, &command, &[USER_COMMAND.to_owned(), reference]);
            }
        }
        Ok(body)
    }
}

/// Refuses to import a copy. If it replaced the original user, it would refer to itself.
pub fn refuse_copy(name: &str, body: &Value) -> Result<()> {
    if UserReference::in_user(body).is_none() {
        return Ok(());
    }
    Err(Code::Kubeconfig
        .error(format!(
            "user `{name}` was copied from inside `kubemoor shell` or `exec`, where it has no credential of its own"
        ))
        .hint("nothing was imported; export it again from outside"))
}

/// Puts the original user's credential back into a copy. Any other body stays as it is.
pub(super) fn embed(body: &mut Value) -> Result<()> {
    if let Some(reference) = UserReference::in_user(body).filter(|_| !User(body).bypasses_exec()) {
        let mut original = reference.resolve()?;
        for (key, value) in User(body).impersonation() {
            original[key] = value;
        }
        *body = original;
    }
    Ok(())
}

/// Prepares a copy that was changed in a session for being saved outside it.
pub(super) fn without_reference(mut body: Value) -> Value {
    let _ = embed(&mut body);
    if UserReference::in_user(&body).is_some()
        && let Some(fields) = body.as_object_mut()
    {
        fields.shift_remove("exec");
    }
    body
}

/// The `user-credential` command.
pub fn serve_user(reference: &str, environment: &Environment) -> Result<()> {
    print_credential(environment, |_| {
        let reference = UserReference::parse(reference).ok_or_else(|| {
            Code::Usage
                .error("this kubeconfig was not made by this version of kubemoor")
                .hint("start `kubemoor shell` again")
        })?;
        client::static_credential(User(&reference.resolve()?))?.ok_or_else(|| reference.outdated())
    })
}

/// The file that `snapshot-credential` reads.
#[derive(Serialize, Deserialize)]
struct Snapshot {
    version: u32,
    #[serde(flatten)]
    content: SnapshotContent,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    requires_guard: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum SnapshotContent {
    /// kubemoor starts this exec plugin itself, either to check who is asking, or to hide the
    /// variables from a provider, which would merge them into those of its own `exec` block.
    Plugin {
        command: String,
        arguments: Vec<String>,
        variables: Vec<(String, String)>,
    },
    /// A token file is read on each use, because it may rotate.
    Static {
        server: String,
        credential: Credential,
        token_file: Option<PathBuf>,
    },
    /// The protection of the original context has changed since the copy was made.
    Revoked { revoked_context: String },
}

/// Writes the snapshot, and returns the command and the arguments that serve it.
fn store_snapshot(
    file: &Path,
    content: SnapshotContent,
    requires_guard: bool,
    durability: Durability,
    environment: &Environment,
) -> Result<(PluginCommand, [String; 2])> {
    let snapshot = Snapshot {
        version: FORMAT,
        content,
        requires_guard,
    };
    let json = serde_json::to_vec(&snapshot).map_err(Into::into);
    json.and_then(|json| private::replace(file, &json, durability))
        .writing(file)?;
    let arguments = [
        SNAPSHOT_COMMAND.to_owned(),
        file.to_string_lossy().into_owned(),
    ];
    Ok((PluginCommand::new(None, environment)?, arguments))
}

/// Makes the user of a generated kubeconfig fail, with an error that says how to get a new one.
pub(super) fn revoke(
    user: &mut Value,
    context: &str,
    file: &Path,
    environment: &Environment,
) -> Result<()> {
    let content = SnapshotContent::Revoked {
        revoked_context: context.to_owned(),
    };
    let (command, arguments) =
        store_snapshot(file, content, false, Durability::Synced, environment)?;
    run_kubemoor(user, &command, &arguments);
    Ok(())
}

/// Moves whatever a provider must not see into `file`, and returns the user entry that remains.
pub(super) fn user_for_providers(
    bodies: &Resolved,
    file: &Path,
    requires_guard: bool,
    durability: Durability,
    environment: &Environment,
) -> Result<Value> {
    let mut user = bodies.user.clone();
    let store = |content| store_snapshot(file, content, requires_guard, durability, environment);
    if let Some(mut credential) = client::static_credential(bodies.user())? {
        let token_file = bodies.user().token_file().map(PathBuf::from);
        credential.token.take_if(|_| token_file.is_some());
        let server = server_identity(bodies.server());
        let (command, arguments) = store(SnapshotContent::Static {
            server,
            credential,
            token_file,
        })?;
        run_kubemoor(&mut user, &command, &arguments);
        User::exec_mut(&mut user).provide_cluster_info();
        return Ok(user);
    }
    User::remove_static_credentials(&mut user);
    let _ = std::fs::remove_file(file);
    let Some(original) = bodies.user().exec() else {
        return Ok(user);
    };
    let mut exec = User::exec_mut(&mut user);
    if is_kubemoor(original) {
        // Older kubectl providers know no other version.
        exec.set_api_version(V1_BETA);
    }
    let variables: Vec<_> = original.variables().collect();
    if !variables.is_empty() || requires_guard {
        exec.remove_variables(&Vec::from_iter(
            variables.iter().map(|(name, _)| name.as_str()),
        ));
        let (command, arguments) = store(SnapshotContent::Plugin {
            command: original.command().unwrap_or_default().to_owned(),
            arguments: original.arguments(),
            variables,
        })?;
        exec.set_command(&command.text, &arguments);
    }
    Ok(user)
}

/// The `snapshot-credential` command. It records its failures, because Terraform hides them.
pub fn serve_snapshot(file: &Path, environment: &Environment) -> Result<()> {
    let record =
        |error: &Error| failures::record(environment, None, Some("a --context snapshot"), error);
    let snapshot = read_snapshot(file).inspect_err(record)?;
    if let Some(scratch) = file.parent().filter(|_| snapshot.requires_guard) {
        unguarded::require_guard(scratch, environment)
            .inspect_err(|error| failures::record(environment, None, None, error))?;
    }
    match snapshot.content {
        SnapshotContent::Plugin {
            command,
            arguments,
            variables,
        } => {
            let code =
                process::hand_over(process::command(command).args(arguments).envs(variables))?;
            std::process::exit(code.into())
        }
        SnapshotContent::Static {
            server,
            mut credential,
            token_file,
        } => print_credential(environment, |request| {
            require_server(request, &server)?;
            if let Some(path) = token_file {
                credential.token = Some(paths::read_token(&path)?);
            }
            Ok(credential)
        })
        .inspect_err(record),
        SnapshotContent::Revoked { revoked_context } => Err(Code::Denied
            .error(format!(
                "the protection of context `{revoked_context}` has changed since `kubemoor path` made this kubeconfig"
            ))
            .hint("run the same `kubemoor path` command again"))
        .inspect_err(record),
    }
}

/// The protection of a context, also in a kubeconfig of `path` or `run`, where a snapshot may hold it.
pub fn protection_of(files: &Files, context: &str) -> Option<Protection> {
    let context = files.find(Section::Context, context)?;
    let user = files.referenced(context.entry, Section::User)?;
    protection_of_user(User(user.entry.body()))
}

pub(super) fn protection_of_user(user: User) -> Option<Protection> {
    /// A `run` inside another one makes a snapshot of a snapshot.
    const DEEPEST: usize = 16;
    let in_snapshot = |arguments: &Vec<String>| match &arguments[..] {
        [command, file] if command == SNAPSHOT_COMMAND => {
            match read_snapshot(file.as_ref()).ok()?.content {
                SnapshotContent::Plugin { arguments, .. } => Some(arguments),
                SnapshotContent::Static { .. } | SnapshotContent::Revoked { .. } => None,
            }
        }
        _ => None,
    };
    Protection::of_user(user).or_else(|| {
        let levels = std::iter::successors(in_snapshot(&user.exec()?.arguments()), in_snapshot);
        Protection::parse(&levels.take(DEEPEST).last()?)
    })
}

fn read_snapshot(file: &Path) -> Result<Snapshot> {
    let bytes = private::read_trusted(file).reading(file, Code::Kubeconfig)?;
    match serde_json::from_slice::<Snapshot>(&bytes) {
        Ok(snapshot) if snapshot.version == FORMAT => Ok(snapshot),
        _ => Err(Code::Kubeconfig
            .error(format!(
                "{} is not a credential that this kubemoor wrote",
                file.display()
            ))
            .hint("run `kubemoor path` again")),
    }
}

fn require_server(request: &Request, server: &str) -> Result<()> {
    let asked = request.server.as_deref();
    if asked.is_some_and(|asked| server_identity(asked) == server) {
        return Ok(());
    }
    let target = asked.map_or("a server that it did not name".to_owned(), safe_url);
    Err(Code::Denied
        .error(format!("the credential for {server} was withheld, because the client wanted to send it to {target}"))
        .hint("a provider that sets its own host needs its own credentials, or the config_context of that host"))
}
