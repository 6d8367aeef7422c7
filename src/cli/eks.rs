//! `eks get-token` and `eks update-kubeconfig`: the AWS CLI's flags, output and habits.

use super::{
    config::editor::{Editor, Writing},
    flags::{Naming, TargetArgs, TokenTarget, parse_duration},
    token,
};
use crate::{
    aws::{
        Options, Session, file_variables,
        settings::profile_variable,
        target::{IdentityFlags, Target},
    },
    eks::{
        lookup,
        plugin::{Plugin, PluginCommand},
        protection::Gate,
        register::{Conflicts, Registration},
    },
    kubeconfig::{store::transaction::WriteMode, yaml},
    kubernetes::exec::V1_BETA,
    report::{self, Code, Result, text::printable},
    sys::environment::Environment,
};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::{Value, json};
use std::{collections::BTreeMap, ffi::OsString, path::PathBuf, time::Duration};

// Like the AWS CLI, takes unambiguous prefixes of flags, and the last of a repeated one.
#[derive(Args)]
#[command(infer_long_args = true, args_override_self = true)]
pub struct Eks {
    #[command(subcommand)]
    pub command: EksCommand,
    #[command(flatten)]
    pub globals: Globals,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum EksCommand {
    /// Print an ExecCredential, as `aws eks get-token` does
    GetToken(GetToken),
    /// Add a cluster to the kubeconfig, as `aws eks update-kubeconfig` does
    ///
    /// As in the AWS CLI, and unlike in `config add`, the profile is written as AWS_PROFILE, a new cluster
    /// goes into the first file of KUBECONFIG even if that does not exist yet, and a context with another
    /// identity is replaced.
    ///
    /// Unlike the AWS CLI, this warns of such a replacement and changes no other context. It also records
    /// the AWS files in the entry, and --profile if you passed that. --verbose prints a summary in
    /// kubemoor's own layout. No client can use the output of --dry-run, so to get a file, pass
    /// --kubeconfig instead.
    UpdateKubeconfig(UpdateKubeconfig),
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Output {
    Json,
    Text,
    Yaml,
}

#[derive(Args)]
#[command(next_help_heading = "Global AWS CLI options")]
pub struct Globals {
    /// The AWS region
    #[arg(long, global = true)]
    pub region: Option<String>,
    /// The AWS profile
    #[arg(long, global = true, value_name = "NAME")]
    pub profile: Option<String>,
    /// The output format of get-token
    #[arg(long, global = true, value_enum)]
    pub output: Option<Output>,
    /// A dotted path into get-token's result, such as status.token
    #[arg(long, global = true, value_name = "PATH")]
    pub query: Option<String>,
    /// The address of EKS, for update-kubeconfig
    #[arg(long, global = true, value_name = "URL")]
    pub endpoint_url: Option<String>,
    /// The certificates to trust for AWS
    #[arg(long, global = true, value_name = "FILE")]
    pub ca_bundle: Option<PathBuf>,
    /// How long to wait for a connection
    #[arg(long, global = true, value_name = "SECONDS", value_parser = timeout)]
    pub cli_connect_timeout: Option<Duration>,
    /// How long to wait for a reply
    #[arg(long, global = true, value_name = "SECONDS", value_parser = timeout)]
    pub cli_read_timeout: Option<Duration>,
    /// Has no effect: kubemoor never uses a pager or an auto-prompt
    #[arg(long, global = true, visible_aliases = ["no-paginate", "no-cli-auto-prompt"])]
    no_cli_pager: bool,
    /// Has no effect: this output is never coloured
    #[arg(long, global = true, value_parser = ["off", "auto"])]
    color: Option<String>,
}

#[derive(Args)]
#[command(mut_group("cluster", |group| group.required(true)))]
pub struct GetToken {
    #[command(flatten)]
    pub target: TargetArgs,
    /// Assume this role first
    #[arg(long, value_name = "ARN", visible_alias = "role")]
    pub role_arn: Option<String>,
    /// An MFA code, in place of a prompt
    #[arg(long, value_name = "CODE")]
    pub mfa_code: Option<String>,
}

#[derive(Args)]
pub struct UpdateKubeconfig {
    /// The cluster's name
    #[arg(long)]
    pub name: String,
    /// The kubeconfig file [default: the file in KUBECONFIG that has this cluster, or else the first one]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The role that the entry's tokens are for
    #[arg(long, value_name = "ARN", visible_alias = "role")]
    pub role_arn: Option<String>,
    /// The role to describe the cluster with
    #[arg(long, value_name = "ARN")]
    pub assume_role_arn: Option<String>,
    /// An MFA code, in place of a prompt
    #[arg(long, value_name = "CODE")]
    pub mfa_code: Option<String>,
    /// Print the whole new file with secrets masked, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Stop waiting for the file's lock when no other writer has finished for this long [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = parse_duration)]
    pub lock_timeout: Option<Duration>,
    #[command(flatten)]
    pub naming: Naming,
}

fn timeout(text: &str) -> Result<Duration, &'static str> {
    Some(parse_duration(text)?)
        .filter(|time| !time.is_zero())
        .ok_or("a timeout of 0 (no limit) is not supported, because every call has a deadline")
}

impl Globals {
    pub fn identity(&self, role_arn: Option<&String>) -> IdentityFlags {
        IdentityFlags {
            region: self.region.clone(),
            profile: self.profile.clone(),
            role_arn: role_arn.cloned(),
            ..IdentityFlags::default()
        }
    }
}

/// `--region R eks get-token` becomes `eks --region R get-token`, so no other command takes these flags.
pub(super) fn move_subcommand_first(words: &mut [OsString]) {
    let mut at = 1;
    while let Some(flag) = words
        .get(at)
        .and_then(|word| word.to_str())
        .filter(|word| word.starts_with('-'))
    {
        let is_switch = flag.contains('=')
            || flag.starts_with("--no-")
            || ["-v", "--verbose", "--debug"].contains(&flag);
        at += if is_switch { 1 } else { 2 };
    }
    if words.get(at).is_some_and(|word| word == "eks") {
        words[1..=at].rotate_right(1);
    }
}

impl GetToken {
    pub fn target(&self, globals: &Globals) -> Result<Target> {
        if globals.endpoint_url.is_some() {
            return Err(Code::Usage
                .error("--endpoint-url does not apply to get-token")
                .hint("for an emulator, use `kubemoor token --token-endpoint URL`"));
        }
        self.target.required(&IdentityFlags {
            mfa_code: self.mfa_code.clone(),
            ..globals.identity(self.role_arn.as_ref())
        })
    }
}

pub fn run(
    args: Eks,
    verbose: bool,
    environment: &Environment,
    token_target: TokenTarget,
) -> Result<()> {
    match &args.command {
        EksCommand::GetToken(command) => get_token(command, &args.globals, None, environment),
        EksCommand::UpdateKubeconfig(command) => {
            update_kubeconfig(command, &args.globals, verbose, environment, token_target)
        }
    }
}

fn apply_globals(globals: &Globals, options: &mut Options) {
    options.ca_bundle.clone_from(&globals.ca_bundle);
    options.eks_endpoint.clone_from(&globals.endpoint_url);
    options.connect_timeout = globals.cli_connect_timeout;
    options.read_timeout = globals.cli_read_timeout;
}

pub fn get_token(
    args: &GetToken,
    globals: &Globals,
    gate: Option<Gate>,
    environment: &Environment,
) -> Result<()> {
    let (answer, session) = token::issue(
        args.target(globals),
        gate,
        |options| apply_globals(globals, options),
        environment,
    )?;
    let Some(query) = &globals.query else {
        return print(&answer, globals.output.unwrap_or(Output::Json));
    };
    let selected = query
        .trim()
        .split('.')
        .try_fold(&answer, |value, key| value.get(key.trim_matches('"')))
        .ok_or_else(|| {
            Code::Usage
                .error("--query matches nothing, or is not a simple dotted path")
                .hint("status.token and status.expirationTimestamp are supported")
        })?;
    // Only scripts pass --query, and they expect the configured format. A Kubernetes client needs JSON.
    let configured = environment
        .get("AWS_DEFAULT_OUTPUT")
        .or_else(|| session.settings.in_profile("output"))
        .and_then(|name| Output::from_str(&name, true).ok());
    print(
        selected,
        globals.output.or(configured).unwrap_or(Output::Json),
    )
}

fn print(value: &Value, output: Output) -> Result<()> {
    report::output(match (output, value) {
        (Output::Json, _) => format!("{value:#}\n"),
        (Output::Yaml, Value::Object(fields)) if !fields.is_empty() => yaml::to_text(value),
        (Output::Yaml, _) => format!("{value}\n"),
        (Output::Text, _) => text_rows("", value),
    })
}

/// The AWS CLI's text format: an object's strings on one line in the order of their keys, then its objects.
fn text_rows(label: &str, value: &Value) -> String {
    let Some(fields) = value.as_object() else {
        return format!("{}\n", value.as_str().unwrap_or_default());
    };
    let (mut strings, mut nested) = (Vec::new(), String::new());
    for (key, value) in BTreeMap::from_iter(fields) {
        match value {
            Value::String(text) => strings.push(text.as_str()),
            Value::Object(_) => nested += &text_rows(&format!("{}\t", key.to_uppercase()), value),
            _ => {}
        }
    }
    if strings.is_empty() {
        return nested;
    }
    format!("{label}{}\n{nested}", strings.join("\t"))
}

fn update_kubeconfig(
    args: &UpdateKubeconfig,
    globals: &Globals,
    verbose: bool,
    environment: &Environment,
    token_target: TokenTarget,
) -> Result<()> {
    if globals.query.is_some() {
        return Err(Code::Usage
            .error("--query does not apply to update-kubeconfig")
            .hint("remove --query"));
    }
    let writing = Writing {
        kubeconfig: args.kubeconfig.clone(),
        dry_run: false,
        lock_timeout: args.lock_timeout,
    };
    let mut editor = Editor::new(&writing, environment)?;
    editor.transaction.members.prefers_first = true;
    if args.dry_run {
        editor.transaction.mode = WriteMode::WholeFile;
    }
    let mut entry_options = args.naming.options();
    // The AWS CLI names the context after its user.
    entry_options.alias = entry_options.alias.or(args.naming.user_alias.clone());
    entry_options.check()?;
    let target = Target::new(&args.name, false, &globals.identity(args.role_arn.as_ref()))?;
    // Checks the entry's role, which only tokens use; another one describes the cluster.
    target.identity.options(environment)?;
    let describer = IdentityFlags {
        role_arn: args.assume_role_arn.clone(),
        mfa_code: args.mfa_code.clone(),
        role_session_name: Some("EKSDescribeClusterSession".to_owned()),
        ..target.identity.clone()
    };
    let mut options = describer.options(environment)?;
    apply_globals(globals, &mut options);
    let session = Session::open(environment, options)?;
    let cluster = lookup::require(&session, &target, None, None)?;

    let region = session.region()?;
    let (flag, name) = cluster
        .token_id
        .as_ref()
        .map_or(("--cluster-name", &cluster.name), |id| ("--cluster-id", id));
    let mut arguments = vec!["--region", region, "eks", "get-token", flag, name];
    arguments.extend(["--output", "json"]);
    arguments.extend(args.role_arn.iter().flat_map(|role| ["--role", role]));
    // The AWS CLI writes only AWS_PROFILE, which keys in the environment override. The flag always applies.
    let profile = globals.profile.as_deref();
    let profile_flag = profile.map(|name| format!("--profile={name}"));
    arguments.extend(profile_flag.as_deref());
    let plugin = Plugin {
        arguments: arguments.into_iter().map(str::to_owned).collect(),
        profile: profile
            .map(str::to_owned)
            .or_else(|| profile_variable(environment)),
        file_variables: file_variables::in_use(environment, profile)?,
        api_version: V1_BETA,
        command: PluginCommand::new(None, environment)?,
    };

    let registration = Registration {
        cluster,
        plugin,
        options: entry_options,
    };
    let current = Some(registration.context_name());
    let outcome = editor.register(
        std::slice::from_ref(&registration),
        current,
        Conflicts::Warn,
        token_target,
    )?;
    let [registered] = &outcome.result.review[..] else {
        return Err(Code::Bug.error("one cluster did not give one context"));
    };
    if args.dry_run {
        return Ok(());
    }
    let (verb, preposition) = if registered.cluster_existed {
        ("Updated", "in")
    } else {
        ("Added new", "to")
    };
    let mut said = printable(&format!(
        "{verb} context {} {preposition} {}\n",
        registered.context,
        editor.place(&outcome)
    ));
    if verbose {
        let entries = json!({"context": registered.context, "user": registered.user, "cluster": registered.cluster, "server": registration.cluster.endpoint, "args": registration.plugin.arguments});
        said += &format!("Entries:\n\n{}", yaml::to_text(&entries));
    }
    // The file has been written, so a failure to print must not make the command fail.
    if let Err(error) = report::output(said) {
        report::warn(error.message);
    }
    Ok(())
}
