//! The flags of `path`, `run` and `external` that choose the clusters of a generated kubeconfig.

use super::flags::{IdentityArgs, Wait};
use crate::{
    aws::target::Target,
    report::{Code, Result},
    session::generate::{ClusterSelection, FoundIn, NamedCluster},
};
use clap::{ArgMatches, Args, ValueEnum};
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum IfAbsent {
    /// Fail with exit code 68
    Fail,
    /// Continue with a placeholder host, for the first apply, which creates the cluster
    Placeholder,
}

#[derive(Args)]
pub struct ClusterArgs {
    /// An EKS cluster's name or ARN; may repeat
    #[arg(long, value_name = "NAME|ARN", display_order = 0)]
    cluster_name: Vec<String>,
    /// An Outposts local cluster's id; may repeat
    #[arg(long, value_name = "ID", display_order = 1)]
    cluster_id: Vec<String>,
    /// A context of an existing kubeconfig, of any cloud; may repeat
    #[arg(long, value_name = "NAME", display_order = 2)]
    context: Vec<String>,
    /// The context name for the preceding --cluster-name or --context [default: its own name]
    #[arg(long, value_name = "NAME", display_order = 3)]
    alias: Vec<String>,
    /// The file that --context reads [default: KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE", requires = "context")]
    kubeconfig: Option<PathBuf>,
    /// What to do when EKS says that the cluster does not exist
    #[arg(long, value_enum, value_name = "ACTION", default_value = "fail")]
    if_absent: IfAbsent,
    #[command(flatten)]
    wait: Wait,
    #[command(flatten)]
    identity: IdentityArgs,
    /// The flags above, in the order given.
    #[arg(skip)]
    pub clusters: Vec<NamedCluster>,
}

impl ClusterArgs {
    pub fn selection(&self) -> ClusterSelection {
        ClusterSelection {
            clusters: self.clusters.clone(),
            kubeconfig: self.kubeconfig.clone(),
            allows_absence: self.if_absent == IfAbsent::Placeholder,
            wait: self.wait.wait,
        }
    }

    /// For `run`, where naming a cluster is optional. Flags that only apply to a cluster are an error without one.
    pub fn optional(&self) -> Result<ClusterSelection> {
        let describes_a_cluster = self.identity.chooses_identity()
            || self.wait.wait.is_some()
            || self.if_absent == IfAbsent::Placeholder;
        if self.clusters.is_empty() && describes_a_cluster {
            return Err(Code::Usage
                .error("no cluster is named, though other flags describe one")
                .hint("pass --cluster-name NAME, or leave them all out: kubemoor run -- CMD"));
        }
        Ok(self.selection())
    }

    /// Fills `clusters`. clap keeps each flag's values apart, but `--alias` belongs to the flag before it.
    pub(super) fn put_in_order(&mut self, matches: &ArgMatches) -> Result<()> {
        let positions = |id| matches.indices_of(id).into_iter().flatten();
        let mut placed = Vec::new();
        for (id, names) in [
            ("cluster_name", &self.cluster_name),
            ("cluster_id", &self.cluster_id),
        ] {
            for (position, name) in positions(id).zip(names) {
                let target = Target::new(name, id == "cluster_id", &self.identity.identity())?;
                let (name, found_in) = (target.name.clone(), FoundIn::Eks(Box::new(target)));
                placed.push((position, NamedCluster { name, found_in }));
            }
        }
        if placed.is_empty() && !self.context.is_empty() && self.identity.chooses_identity() {
            return Err(Code::Usage
                .error(
                    "--region, --profile, --sso-session and --role-arn do not apply to --context",
                )
                .hint("a context keeps the identity of its own user entry"));
        }
        for (position, name) in positions("context").zip(&self.context) {
            let (name, found_in) = (name.clone(), FoundIn::Context(name.clone()));
            placed.push((position, NamedCluster { name, found_in }));
        }
        placed.sort_by_key(|(position, _)| *position);
        let mut named = None;
        for (position, alias) in positions("alias").zip(&self.alias) {
            let index = placed
                .partition_point(|(at, _)| *at < position)
                .saturating_sub(1);
            match placed
                .get_mut(index)
                .filter(|_| named.replace(index) != Some(index))
            {
                Some((_, cluster)) => cluster.name.clone_from(alias),
                None => {
                    return Err(Code::Usage
                        .error(format!("--alias {alias} has no cluster of its own"))
                        .hint("put each --alias right after its --cluster-name or --context"));
                }
            }
        }
        self.clusters = placed.into_iter().map(|(_, cluster)| cluster).collect();
        Ok(())
    }
}
