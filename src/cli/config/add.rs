//! `config add`: all network work first, then one write.

use super::editor::{Editor, Writing};
use crate::{
    aws::{Session, target::IdentityFlags},
    cli::flags::{IdentityArgs, Naming, PluginArgs, TargetArgs, TokenTarget, Wait},
    eks::{
        lookup,
        plugin::{Plugin, PluginCommand, warn_if_keys_beat_the_profile},
        protection::is_protected,
        register::{Conflicts, EntryOptions, EntryState, Registration},
    },
    report::{Code, Result},
    sys::environment::Environment,
};
use clap::Args;

#[derive(Args)]
pub struct Add {
    /// Add every usable cluster in the region, and keep the current context
    #[arg(long, conflicts_with_all = ["cluster", "alias", "user_alias"])]
    all: bool,
    /// The context's namespace
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// Protect the context, as `config protect` does
    #[arg(long)]
    protect: bool,
    /// Leave the current context as it is
    #[arg(long)]
    keep_context: bool,
    /// Replace a context or user that has another cluster or identity
    #[arg(long)]
    overwrite: bool,
    /// Name no profile and no AWS file in the entry, so that it signs as whoever runs kubectl
    #[arg(long, conflicts_with_all = ["sso_session", "sso_account", "sso_role"])]
    no_pin_profile: bool,
    #[command(flatten)]
    plugin: PluginArgs,
    #[command(flatten)]
    naming: Naming,
    #[command(flatten)]
    wait: Wait,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    identity: IdentityArgs,
}

pub fn run(args: &Add, environment: &Environment, token_target: TokenTarget) -> Result<()> {
    let editor = Editor::new(&args.writing, environment)?;
    let options = EntryOptions {
        namespace: args.namespace.clone(),
        protects: args.protect,
        ..args.naming.options()
    };
    options.check()?;
    let command = PluginCommand::new(args.plugin.command.as_deref(), environment)?;
    let flags = args.identity.identity();
    let target = args.target.target(&flags)?;
    if target.is_none() && !args.all {
        return Err(Code::Usage
            .error("no cluster is named")
            .hint("pass --cluster-name NAME, or --all for every cluster of the region"));
    }
    let identity = target.as_ref().map_or(&flags, |target| &target.identity);
    let session = Session::open(environment, identity.options(environment)?)?;
    let (wait, proxy_url) = (args.wait.wait, options.proxy_url.as_deref());
    let clusters = match &target {
        Some(target) => vec![lookup::require(&session, target, wait, proxy_url)?],
        None => lookup::every_usable(&session, wait, proxy_url)?,
    };

    let pins_profile = !args.no_pin_profile;
    if pins_profile {
        warn_if_keys_beat_the_profile(&session.settings);
    }
    let identity = IdentityFlags {
        region: Some(session.region()?.to_owned()),
        profile: identity.profile.clone().filter(|_| pins_profile),
        ..identity.clone()
    };
    let registration = |cluster| {
        let mut plugin = Plugin::for_cluster(&cluster, &identity, command.clone(), environment)?;
        if !pins_profile {
            plugin.profile = None;
            plugin.file_variables.clear();
        }
        let options = options.clone();
        Ok(Registration {
            cluster,
            plugin,
            options,
        })
    };
    let registrations = clusters.into_iter().map(registration);
    let registrations: Vec<_> = registrations.collect::<Result<_>>()?;

    let switches = !args.keep_context && !args.all;
    let current = registrations
        .first()
        .filter(|_| switches)
        .map(Registration::context_name);
    let conflicts = if args.overwrite {
        Conflicts::Warn
    } else {
        Conflicts::Refuse
    };
    let outcome = editor.register(&registrations, current, conflicts, token_target)?;
    let place = editor.place(&outcome);
    for registered in &outcome.result.review {
        let name = &registered.context;
        let (changed, done) = match registered.state {
            EntryState::Added => (true, format!("added context `{name}`")),
            EntryState::Updated => (true, format!("updated context `{name}`")),
            EntryState::Unchanged => (
                outcome.changed() && !args.all,
                format!("context `{name}` is up to date"),
            ),
        };
        let suffix = match is_protected(&outcome.result.plan.after, name) {
            true => "; it is protected",
            false => "",
        };
        editor.announce_in(&place, changed, &format!("{done}{suffix}"));
    }
    Ok(())
}
