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
        let code = text
            .split_once(" failed with exit code ")
            .and_then(|(_, rest)| {
                let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
                digits.parse().ok()
            });
        if let Some(code) = code {
            Self::Exited(code)
        } else if between(text, "exec: executable ", " not found").is_some()
            || between(text, "fork/exec ", ": no such file").is_some()
        {
            Self::NotInstalled
        } else if says(NO_OUTPUT) || says("exec plugin didn't return a ") {
            Self::PrintedNothing
        } else if says("registered for version \"client.authentication.k8s.io/v1alpha1")
            || says("returned version client.authentication.k8s.io/v1alpha1")
        {
            Self::Outdated
        } else if says("decoding stdout") {
            Self::Unreadable
        } else {
            Self::Unknown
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

const LOCALHOST: [&str; 3] = ["http://localhost/", "127.0.0.1:80:", "[::1]:80:"];

/// The phrases that identify each kind of error. The first row that matches wins.
const PHRASES: &[(ErrorKind, &[&str])] = &[
    (ErrorKind::Placeholder, &[".kubemoor.invalid"]),
    (
        ErrorKind::ExecVersion,
        &[
            "exec plugin: invalid apiVersion",
            "configured to use API version client.authentication.k8s.io/v1alpha1",
        ],
    ),
    (
        ErrorKind::PluginFailed,
        &[
            "getting credentials: exec",
            "getting credentials: decoding stdout",
        ],
    ),
    (
        ErrorKind::UnknownAuthority,
        // The second is how macOS puts it.
        &[
            "certificate signed by unknown authority",
            "certificate is not trusted",
        ],
    ),
    (ErrorKind::NoHost, &LOCALHOST),
    (
        ErrorKind::NoHost,
        &[
            "no client config",
            "cluster has no server defined",
            "no configuration has been provided",
        ],
    ),
    (
        ErrorKind::Unauthorized,
        &[
            "Unauthorized",
            "the server has asked for the client to provide credentials",
        ],
    ),
    (ErrorKind::Forbidden, &["forbidden: User"]),
    (
        ErrorKind::Unreachable,
        &[
            "dial tcp",
            "TLS handshake timeout",
            "Client.Timeout exceeded",
            "\": EOF",
            "connection reset by peer",
            "the server is currently unable to handle the request",
        ],
    ),
    // "Failed to determine GroupVersionResource" heads any error of discovery, so it proves nothing.
    (
        ErrorKind::NoCrd,
        &[
            "API did not recognize GroupVersionKind",
            "no matches for kind",
            "cannot select exact GV from REST mapper",
        ],
    ),
    (
        ErrorKind::ImportFailed,
        &[
            "Cannot import non-existent remote object",
            "depends on values that cannot be determined until apply",
        ],
    ),
    (
        ErrorKind::OurFiles,
        &["kubemoor.tf", "kubemoor_override.tf", "kubemoor_saved"],
    ),
    (
        ErrorKind::NoProviderInstance,
        &["Re-add the for_each element"],
    ),
];

impl Failure {
    pub(super) fn new(text: &str, address: Option<&str>, place: Option<Place>) -> Self {
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        let known = PHRASES.iter().find(|(_, phrases)| says(phrases));
        let mut symptom = known.map_or(ErrorKind::Other, |(symptom, _)| *symptom);
        if says(&["context \""]) && says(&["\" does not exist"]) {
            symptom = ErrorKind::MissingContext;
        }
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
            None => !matches!(
                symptom,
                ErrorKind::Unauthorized | ErrorKind::Unreachable | ErrorKind::UnknownAuthority
            ),
        };
        if !is_on_a_cluster {
            symptom = ErrorKind::Other;
        }
        let kind = text.split("no matches for kind \"").nth(1);
        let kind = kind.and_then(|rest| rest.split('"').next());
        Self {
            symptom,
            address,
            place,
            names_localhost: says(&LOCALHOST),
            missing_kind: kind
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
