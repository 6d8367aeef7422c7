//! SOURCE: the clusters that go into a generated kubeconfig.

use super::target::IdentityArgs;
use crate::{
    aws::target::Target,
    error::{Code, Result},
};
use clap::{ArgMatches, Args, ValueEnum};
use std::{path::PathBuf, time::Duration};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum IfAbsent {
    /// Exit 68
    Fail,
    /// Go on with a host that names the cause; for the first apply
    Placeholder,
}

#[derive(Args)]
pub struct Wait {
    /// Wait until the cluster is ACTIVE and its endpoint answers over verified TLS [default: 20m]
    #[arg(long, value_name = "DURATION", num_args = 0..=1, require_equals = true, default_missing_value = "20m", value_parser = super::duration::parse)]
    pub wait: Option<Duration>,
}

#[derive(Args)]
pub struct SourceArgs {
    /// An EKS cluster's name or ARN; may repeat
    #[arg(long, value_name = "NAME|ARN", display_order = 0)]
    cluster_name: Vec<String>,
    /// An Outposts local cluster's id; may repeat
    #[arg(long, value_name = "ID", display_order = 1)]
    cluster_id: Vec<String>,
    /// A context of an existing kubeconfig, of any cloud; may repeat
    #[arg(long, value_name = "NAME", display_order = 2)]
    context: Vec<String>,
    /// The context's name for the cluster or context before it [default: that one's own name]
    #[arg(long, value_name = "NAME", display_order = 3)]
    alias: Vec<String>,
    /// The file that --context reads [default: KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE", requires = "context")]
    pub kubeconfig: Option<PathBuf>,
    /// What to do when EKS says that the cluster does not exist
    #[arg(long, value_enum, default_value = "fail")]
    pub if_absent: IfAbsent,
    #[command(flatten)]
    pub wait: Wait,
    #[command(flatten)]
    identity: IdentityArgs,
    /// The flags above, in the order given.
    #[arg(skip)]
    pub sources: Vec<Source>,
}

pub struct Source {
    /// The context's name in the generated file.
    pub name: String,
    pub origin: Origin,
}

pub enum Origin {
    Eks(Box<Target>),
    Context(String),
}

impl SourceArgs {
    pub(super) fn put_in_order(&mut self, matches: &ArgMatches) -> Result<()> {
        let positions = |id| matches.indices_of(id).into_iter().flatten();
        let mut placed = Vec::new();
        for (id, names) in [
            ("cluster_name", &self.cluster_name),
            ("cluster_id", &self.cluster_id),
        ] {
            for (position, name) in positions(id).zip(names) {
                let target = Target::new(name, id == "cluster_id", &self.identity.identity())?;
                placed.push((
                    position,
                    Source {
                        name: target.name.clone(),
                        origin: Origin::Eks(Box::new(target)),
                    },
                ));
            }
        }
        let identity = &self.identity;
        if placed.is_empty()
            && !self.context.is_empty()
            && [&identity.region, &identity.profile, &identity.role_arn]
                .iter()
                .any(|flag| flag.is_some())
        {
            return Err(Code::Usage
                .error("--region, --profile and --role-arn do not apply to --context")
                .hint("a context keeps the identity of its own user entry"));
        }
        placed.extend(
            positions("context")
                .zip(&self.context)
                .map(|(position, name)| {
                    (
                        position,
                        Source {
                            name: name.clone(),
                            origin: Origin::Context(name.clone()),
                        },
                    )
                }),
        );
        placed.sort_by_key(|(position, _)| *position);
        let mut named = None;
        for (position, alias) in positions("alias").zip(&self.alias) {
            let index = placed
                .partition_point(|(source, _)| *source < position)
                .saturating_sub(1);
            match placed
                .get_mut(index)
                .filter(|_| named.replace(index) != Some(index))
            {
                Some((_, source)) => source.name.clone_from(alias),
                None => {
                    return Err(Code::Usage
                        .error(format!("--alias {alias} has no cluster of its own"))
                        .hint("put each --alias right after its --cluster-name or --context"));
                }
            }
        }
        self.sources = placed.into_iter().map(|(_, source)| source).collect();
        Ok(())
    }
}
