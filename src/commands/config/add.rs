//! `config add`: all network work first, then one write.

use super::Editor;
use crate::{
    args::config::Add,
    aws::{Session, cluster::Cluster},
    entries::{
        lookup,
        plugin::Plugin,
        register::{Conflicts, Registration},
    },
    environment::Environment,
    error::{Code, Result},
    kubeconfig::view,
    report,
};

pub fn run(args: &Add, environment: &Environment) -> Result<()> {
    let mut editor = Editor::new(&args.writing, environment)?;
    args.naming.check()?;
    let flags = args.identity.identity();
    let target = args.target.target(&flags)?;
    if target.is_none() && !args.all {
        return Err(Code::Usage
            .error("no cluster is named")
            .hint("pass --cluster-name NAME, or --all for every cluster of the region"));
    }
    let identity = target.as_ref().map_or(&flags, |target| &target.identity);
    let session = Session::open(environment, identity.options(environment)?)?;
    let clusters = match &target {
        Some(target) => {
            vec![lookup::require(
                &session,
                target,
                args.wait.wait,
                args.naming.proxy_url.as_deref(),
            )?]
        }
        None => every_cluster(&session, args)?,
    };

    if let Some(profile) = session.settings.profile_beaten_by_keys() {
        report::warn(format!(
            "keys in the environment described the cluster; without them, the entry uses AWS_PROFILE `{profile}`"
        ));
    }
    let mut registrations = Vec::new();
    for cluster in &clusters {
        registrations.push(Registration {
            cluster,
            plugin: Plugin::for_cluster(&session, identity, &cluster.name, Some(cluster))?,
            naming: &args.naming,
            environment,
            namespace: args.namespace.as_deref(),
            conflicts: if args.overwrite {
                Conflicts::Warn
            } else {
                Conflicts::Refuse
            },
        });
    }
    let current = registrations
        .first()
        .filter(|_| !args.keep_context && !args.all)
        .map(Registration::context_name);
    let (view, default) = editor.survey(view::default_file)?;
    let arns: Vec<_> = clusters
        .iter()
        .map(|cluster| cluster.arn.as_str())
        .collect();
    let merged = editor.merge(&view, &default, current, &arns, |config| {
        registrations
            .iter()
            .map(|registration| registration.apply(config))
            .collect::<Result<Vec<_>>>()
    })?;
    for registered in &merged.result {
        registered.warnings.iter().for_each(report::warn);
        editor.announce(
            merged.changed,
            &format!("set context `{}`", registered.context),
            &merged.place,
        );
    }
    Ok(())
}

fn every_cluster(session: &Session, args: &Add) -> Result<Vec<Cluster>> {
    let names = session.cluster_names()?;
    let mut clusters = Vec::new();
    for description in session.describe_each(&names, |done| {
        report::progress(format!("described {done} of {} clusters", names.len()))
    })? {
        match lookup::settle(
            session,
            description,
            args.wait.wait,
            args.naming.proxy_url.as_deref(),
        ) {
            Ok(cluster) => clusters.push(cluster),
            Err(error) if error.code == Code::NotUsable => {
                report::warn(format!("skipped: {}", error.message))
            }
            Err(error) => return Err(error),
        }
    }
    match (clusters.is_empty(), names.is_empty()) {
        (false, _) => Ok(clusters),
        (_, true) => Err(Code::NotFound.error(format!(
            "there is no cluster in {}; the caller is {}",
            session.region()?,
            session.source
        ))),
        _ => Err(Code::NotUsable.error(format!("no cluster in {} is usable", session.region()?))),
    }
}
