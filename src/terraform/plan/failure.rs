//! Classifies Terraform's errors. The text of an error can hold a secret, so only its kind and a few
//! names are kept.

use crate::{
    report::diagnostic::Place,
    terraform::{address::Address, catalog::provider_of},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorKind {
    /// The provider went on with an empty configuration.
    NoHost,
    /// The provider used the placeholder context that kubemoor generates to stand for no cluster.
    Placeholder,
    PluginFailed,
    /// The provider does not accept the `api_version` of its exec block, or the plugin answers in another.
    ExecVersion,
    /// The provider's certificate authority did not sign the server's certificate.
    UnknownAuthority,
    MissingContext,
    Unauthorized,
    /// The cluster does not let the user do this. The user may be the anonymous one.
    Forbidden,
    /// The cluster does not serve the kind of a manifest.
    NoCrd,
    /// The provider had a host, and got no answer from it.
    Unreachable,
    ImportFailed,
    /// The error is about a file that `kubemoor run` wrote among the user's.
    OurFiles,
    /// OpenTofu needs an instance that a provider's `for_each` no longer has.
    NoProviderInstance,
    Other,
}

#[derive(Clone)]
pub struct Failure {
    pub symptom: ErrorKind,
    /// The resource that Terraform names with the error.
    pub address: Option<Address>,
    pub place: Option<Place>,
    pub names_localhost: bool,
    /// The Kubernetes kind that the cluster lacks.
    pub missing_kind: Option<String>,
    /// The Kubernetes user that was forbidden something.
    pub user: Option<String>,
    /// The file name of the exec plugin, which only some errors give.
    pub plugin: Option<String>,
    pub plugin_fault: PluginFault,
}

/// What went wrong with an exec plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PluginFault {
    NotInstalled,
    Exited(u8),
    PrintedNothing,
    /// It printed something that is not an `ExecCredential`.
    Unreadable,
    /// It answered in `v1alpha1`.
    Outdated,
    Unknown,
}

impl PluginFault {
    fn of(text: &str) -> Self {
        let says = |phrase| text.contains(phrase);
        let has_between = |start, end| between(text, start, end).is_some();
        if let Some((_, rest)) = text.split_once(" failed with exit code ")
            && let Some(Ok(code)) = rest
                .split(|c: char| !c.is_ascii_digit())
                .next()
                .map(str::parse)
        {
            return Self::Exited(code);
        }
        match text {
            _ if has_between("exec: executable ", " not found") => Self::NotInstalled,
            _ if has_between("fork/exec ", ": no such file") => Self::NotInstalled,
            _ if says(NO_OUTPUT) || says("exec plugin didn't return a ") => Self::PrintedNothing,
            _ if says("registered for version \"client.authentication.k8s.io/v1alpha1")
                || says("returned version client.authentication.k8s.io/v1alpha1") =>
            {
                Self::Outdated
            }
            _ if says("decoding stdout") => Self::Unreadable,
            _ => Self::Unknown,
        }
    }
}

/// client-go decodes empty output to an object of its internal version.
const NO_OUTPUT: &str = "returned version client.authentication.k8s.io/__internal";

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

/// A `command` with spaces may be a whole command line, with a secret among its arguments.
fn plugin_name(text: &str) -> Option<String> {
    let path = between(text, "exec: executable ", " failed with exit code")
        .or_else(|| between(text, "exec: executable ", " not found"))
        .or_else(|| between(text, "fork/exec ", ": "))?;
    let name = path.rsplit(['/', '\\']).next()?;
    (!name.contains(' ') && !path.contains(" -")).then(|| name.to_owned())
}

fn names_localhost(text: &str) -> bool {
    let spellings = ["http://localhost/", "127.0.0.1:80:", "[::1]:80:"];
    spellings.iter().any(|spelling| text.contains(spelling))
}

/// A Kubernetes client says just "Unauthorized", where others add the HTTP status or have a longer word.
fn is_refusal_of_kubernetes(text: &str) -> bool {
    let is_the_word =
        |part: &str| part.split([' ', '.']).find(|word| !word.is_empty()) == Some("Unauthorized");
    text.contains("the client to provide credentials")
        || text.split(':').any(is_the_word) && !text.contains("401")
}

impl ErrorKind {
    /// The first phrase that matches decides.
    fn of(text: &str) -> Self {
        let says = |phrase| text.contains(phrase);
        match text {
            _ if says("context \"") && says("\" does not exist") => Self::MissingContext,
            _ if says(".kubemoor.invalid") => Self::Placeholder,
            _ if says("exec plugin: invalid apiVersion") => Self::ExecVersion,
            _ if says("configured to use API version client.authentication.k8s.io/v1alpha1") => {
                Self::ExecVersion
            }
            _ if says("getting credentials: exec") => Self::PluginFailed,
            _ if says("getting credentials: decoding stdout") => Self::PluginFailed,
            _ if says("certificate signed by unknown authority") => Self::UnknownAuthority,
            // This is how macOS puts it.
            _ if says("certificate is not trusted") => Self::UnknownAuthority,
            _ if names_localhost(text) || says("no client config") => Self::NoHost,
            _ if says("cluster has no server defined") => Self::NoHost,
            _ if says("no configuration has been provided") => Self::NoHost,
            _ if says("Unauthorized") => Self::Unauthorized,
            _ if says("the server has asked for the client to provide credentials") => {
                Self::Unauthorized
            }
            _ if says("forbidden: User") => Self::Forbidden,
            _ if says("dial tcp") || says("connection reset by peer") => Self::Unreachable,
            _ if says("TLS handshake timeout") || says("\": EOF") => Self::Unreachable,
            _ if says("Client.Timeout exceeded") => Self::Unreachable,
            _ if says("the server is currently unable to handle the request") => Self::Unreachable,
            // "Failed to determine GroupVersionResource" heads any error of discovery, so it proves nothing.
            _ if says("API did not recognize GroupVersionKind") => Self::NoCrd,
            _ if says("no matches for kind") => Self::NoCrd,
            _ if says("cannot select exact GV from REST mapper") => Self::NoCrd,
            _ if says("Cannot import non-existent remote object") => Self::ImportFailed,
            _ if says("depends on values that cannot be determined until apply") => {
                Self::ImportFailed
            }
            _ if says("kubemoor.tf") || says("kubemoor_override.tf") => Self::OurFiles,
            _ if says("kubemoor_saved") => Self::OurFiles,
            _ if says("Re-add the for_each element") => Self::NoProviderInstance,
            _ => Self::Other,
        }
    }
}

impl Failure {
    pub(super) fn new(text: &str, address: Option<&str>, place: Option<Place>) -> Self {
        let symptom = ErrorKind::of(text);
        // OpenTofu names the object of a lost provider instance only in the text.
        let orphan = || {
            between(text, "To work with ", " its original provider instance")?
                .split("'s deposed")
                .next()
        };
        let address = address.or_else(orphan).and_then(Address::of_resource);
        // Other providers, too, can be refused or have localhost for their default.
        let is_on_a_cluster = match &address {
            Some(address) => provider_of(address.resource_type()).is_some(),
            // Terraform names no resource with the error of a deletion.
            None if symptom == ErrorKind::Unauthorized => is_refusal_of_kubernetes(text),
            None => !matches!(
                symptom,
                ErrorKind::Unreachable | ErrorKind::UnknownAuthority
            ),
        };
        Self {
            symptom: if is_on_a_cluster {
                symptom
            } else {
                ErrorKind::Other
            },
            address,
            place,
            names_localhost: names_localhost(text),
            missing_kind: between(text, "no matches for kind \"", "\"")
                .filter(|kind| kind.chars().all(|c| c.is_ascii_alphanumeric()))
                .map(str::to_owned),
            user: between(text, "forbidden: User \"", "\"").map(str::to_owned),
            plugin: plugin_name(text),
            plugin_fault: PluginFault::of(text),
        }
    }

    /// Whether the request reached the cluster without any credentials.
    pub fn is_anonymous(&self) -> bool {
        self.symptom == ErrorKind::Forbidden && self.user.as_deref() == Some("system:anonymous")
    }
}
