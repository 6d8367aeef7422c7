//! Why the state cannot help a provider, and what does.

use crate::terraform::{Fate, Hostless};

#[derive(Clone)]
pub enum Obstacle {
    /// The cause is not one that values from the state could cure.
    NothingToRestore,
    InChildModule,
    /// The block is in a file that was passed over, or has a `for_each`.
    UnreadBlock,
    NotInConsole,
    /// The address of a data source whose arguments change.
    MayNameAnotherCluster(String),
    DeadToken,
    /// What the file system said.
    ReadOnlyDirectory(String),
}

const WITH_A_SOURCE: &str =
    "name the cluster: put --cluster-name NAME or --context NAME before the `--` of kubemoor run";

impl Obstacle {
    fn reason(&self) -> Option<String> {
        Some(match self {
            Self::NothingToRestore => return None,
            Self::InChildModule => {
                "its block is in a child module, whose values Terraform does not show".to_owned()
            }
            Self::UnreadBlock => "kubemoor cannot read or override its block".to_owned(),
            Self::NotInConsole => "`console` does not give its settings from the state, \
                as after a rename or with a pending `moved` block"
                .to_owned(),
            Self::MayNameAnotherCluster(address) => {
                format!("the arguments of `{address}` change, so it may name another cluster")
            }
            Self::DeadToken => "its token in the state was good for only 15 minutes".to_owned(),
            Self::ReadOnlyDirectory(cause) => {
                format!("two files must be written beside the configuration: {cause}")
            }
        })
    }

    fn cures(&self, fate: Fate) -> Vec<&'static str> {
        match self {
            Self::NothingToRestore if fate == Fate::Unconfigured => vec![WITH_A_SOURCE],
            Self::NothingToRestore => Vec::new(),
            Self::MayNameAnotherCluster(_) => {
                vec!["first apply what that data source depends on, with -target"]
            }
            Self::InChildModule => {
                vec!["move the provider block to the root module", WITH_A_SOURCE]
            }
            Self::DeadToken => vec![
                "replace `token` by an exec block that runs `kubemoor token --cluster-name NAME`",
            ],
            Self::ReadOnlyDirectory(_) => vec!["make the directory writable", WITH_A_SOURCE],
            Self::UnreadBlock | Self::NotInConsole => vec![WITH_A_SOURCE],
        }
    }

    pub fn describe(&self, hostless: &Hostless) -> String {
        let mut lines = vec![format!(
            "kubemoor cannot give provider `{}` a host",
            hostless.provider.name
        )];
        lines.extend(hostless.why.iter().cloned());
        lines.extend(
            self.reason()
                .map(|why| format!("the state cannot help: {why}")),
        );
        let own = self.cures(hostless.fate).into_iter().map(str::to_owned);
        let cures = own.chain(hostless.cures.iter().cloned());
        lines.extend(cures.map(|cure| format!("cure: {cure}")));
        lines.join("\n")
    }
}
