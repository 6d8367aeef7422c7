//! The reasons why a provider cannot be rescued, and what the user can do about each.

use crate::{
    report::diagnostic::{Cure, Diagnostic, Kind},
    terraform::{
        address::Address,
        analysis::{PlanAnalysis, providers::Provider},
        findings,
    },
};

#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// The state has no settings that would help, as when the cluster does not exist yet.
    NothingToRestore,
    UnreadBlock,
    /// The provider's `for_each` has lost a key, and no file of ours can take the place of its file.
    RemovedInstance,
    /// Holds Terraform's error, if reading the settings failed.
    NoHostInState(Option<String>),
    /// The arguments of this data source change.
    MayNameAnotherCluster(Address),
    /// This data source makes its token for the name that the cluster is about to get.
    TokenForNewName(Address),
    /// The token in the state has expired. Holds Terraform's error, if renewing the token failed.
    ExpiredToken(Option<String>),
    /// Our files could not be written. Holds the operating system's error.
    Unwritable(String),
    /// With our files in place, the plan did more to this resource than without them.
    SideEffect(Address),
}

impl Obstacle {
    pub fn diagnostic(&self, analysis: &PlanAnalysis, provider: &Provider) -> Diagnostic {
        let cause = findings::cause(analysis, provider);
        let headline = format!("kubemoor cannot give provider `{}` a host", provider.name());
        let mut found = Diagnostic::warning(headline).detail(cause.statement());
        found.subject.providers = vec![provider.name().to_owned()];
        let preamble = "kubemoor cannot use the provider's current settings";
        let reason = self
            .reason()
            .map(|why| format!("{preamble}, because {why}"));
        found.details.extend(reason);
        let advice = self.advice().map(|text| Cure::Advice(text.to_owned()));
        found.cures.extend(advice);
        if matches!(
            self,
            Self::UnreadBlock | Self::NoHostInState(_) | Self::SideEffect(_) | Self::Unwritable(_)
        ) && cause.kind != Some(Kind::ProviderInstanceRemoved)
        {
            found
                .cures
                .push(findings::run_with_kubeconfig(analysis, ""));
        }
        found.cures.extend(cause.cures);
        found
    }

    fn reason(&self) -> Option<String> {
        const EXPIRED: &str = "the token in the state was valid for only 15 minutes";
        Some(match self {
            Self::NothingToRestore => return None,
            Self::UnreadBlock => "it could not read the provider block".to_owned(),
            Self::RemovedInstance => {
                "it can give a key back only to a provider block in a `.tf` file of the root module"
                    .to_owned()
            }
            Self::NoHostInState(None) => "the state has no host for this provider".to_owned(),
            Self::NoHostInState(Some(error)) => {
                format!("reading them from the state failed:\n{error}")
            }
            Self::MayNameAnotherCluster(address) => {
                format!("the arguments of `{address}` change, so it may name another cluster")
            }
            Self::TokenForNewName(address) => format!(
                "the plan renames the cluster, and `{address}` takes the new name from a variable, so the old cluster would refuse its token"
            ),
            Self::ExpiredToken(None) => EXPIRED.to_owned(),
            Self::ExpiredToken(Some(error)) => {
                format!("{EXPIRED}, and getting a new one failed:\n{error}")
            }
            Self::SideEffect(address) => format!(
                "that takes two temporary files beside the configuration, and with them the plan also changes `{address}`, which seems to read that directory"
            ),
            Self::Unwritable(error) => format!(
                "two temporary files must be written beside the configuration, which failed: {error}"
            ),
        })
    }

    fn advice(&self) -> Option<&'static str> {
        Some(match self {
            Self::NothingToRestore
            | Self::UnreadBlock
            | Self::RemovedInstance
            | Self::NoHostInState(_) => return None,
            Self::MayNameAnotherCluster(_) => {
                "first apply the change to that data source by itself"
            }
            Self::TokenForNewName(_) => {
                "take that data source's `name` from the cluster's resource, or from its module's output"
            }
            Self::ExpiredToken(_) => {
                "replace `token` by an exec block that runs `kubemoor token --cluster-name NAME`"
            }
            Self::SideEffect(_) => "make that resource ignore the files that match kubemoor*.tf",
            Self::Unwritable(_) => "make the directory writable",
        })
    }
}
