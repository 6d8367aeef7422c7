//! The credential plugin policy: kubectl 1.35 and later run only the plugins that `kuberc` allows.

use crate::{
    kubeconfig::{model::User, yaml::Tree},
    report::{
        Code,
        diagnostic::{Cure, Diagnostic},
    },
    sys::{encoding, environment::Environment, fs},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

const WITH_POLICY: &str = "kubectl.config.k8s.io/v1beta1";
const WITHOUT_POLICY: &str = "kubectl.config.k8s.io/v1alpha1";

#[derive(Default, Deserialize)]
struct Preferences {
    #[serde(rename = "credentialPluginPolicy")]
    policy: Option<String>,
    #[serde(rename = "credentialPluginAllowlist")]
    allowlist: Option<Vec<AllowedPlugin>>,
}

#[derive(Deserialize)]
struct AllowedPlugin {
    command: Option<String>,
    /// The deprecated spelling of `command`, and the only one that kubectl 1.35 knows.
    name: Option<String>,
}

#[derive(Debug, PartialEq)]
enum Blockage {
    Unreadable,
    NotPreferences,
    NotListed,
    BadEntry,
    DenyAll,
    BadPolicy,
}

/// The file that kubectl takes its preferences from.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Kuberc {
    /// `None` if kuberc is switched off.
    path: Option<PathBuf>,
    /// `KUBERC` names it.
    is_named: bool,
}

impl Kuberc {
    pub fn of(environment: &Environment) -> Self {
        let named = environment.path("KUBERC");
        let default = || Some(environment.home()?.join(".kube").join("kuberc"));
        let is_switched_off = named.as_deref() == Some(Path::new("off"))
            || environment.get("KUBECTL_KUBERC").as_deref() == Some("false");
        let is_named = named.is_some();
        let path = named.or_else(default).filter(|_| !is_switched_off);
        Self {
            path: path.and_then(|path| std::path::absolute(path).ok()),
            is_named,
        }
    }

    /// The problem with the first of these user bodies whose exec plugin kubectl would refuse to run.
    pub fn check_users<'a>(
        &self,
        users: impl Iterator<Item = &'a Value>,
        environment: &Environment,
    ) -> Option<Diagnostic> {
        let commands = BTreeSet::from_iter(users.filter_map(|body| User(body).exec()?.command()));
        commands
            .iter()
            .find_map(|command| self.check(command, environment))
    }

    /// Why kubectl would refuse to run the plugin `command`, with the cure.
    pub fn check(&self, command: &str, environment: &Environment) -> Option<Diagnostic> {
        let path = self.path.as_deref()?;
        let is_the_plugin = |allowed: &str| {
            let found = environment.find_program(command);
            allowed == command || found.is_some() && environment.find_program(allowed) == found
        };
        let obstacle = match read(path) {
            Ok(preferences) => preferences.obstacle(is_the_plugin)?,
            Err(blockage) if self.is_named => blockage,
            // kubectl goes on without a default file that it cannot use.
            Err(_) => return None,
        };
        Some(obstacle.diagnose(path, command))
    }
}

fn read(path: &Path) -> Result<Preferences, Blockage> {
    let bytes = fs::read_small(path).map_err(|_| Blockage::Unreadable)?;
    let (content, _) = encoding::decode(&bytes).map_err(|_| Blockage::Unreadable)?;
    first_usable(&content)
}

/// kubectl passes over each document that is not of a version and kind that it knows.
fn first_usable(content: &str) -> Result<Preferences, Blockage> {
    if content.trim().is_empty() {
        return Ok(Preferences::default());
    }
    let usable = |document: &str| {
        let value = Tree::parse(document.to_owned()).ok()?.to_value();
        match (value["apiVersion"].as_str()?, value["kind"].as_str()?) {
            (WITH_POLICY, "Preference") => serde_json::from_value(value).ok(),
            (WITHOUT_POLICY, "Preference") => Some(Preferences::default()),
            _ => None,
        }
    };
    let found = content.split("\n---").find_map(usable);
    found.ok_or(Blockage::NotPreferences)
}

impl Preferences {
    fn obstacle(&self, is_the_plugin: impl Fn(&str) -> bool) -> Option<Blockage> {
        match (self.policy.as_deref().unwrap_or_default(), &self.allowlist) {
            ("" | "AllowAll", None) => None,
            ("DenyAll", _) => Some(Blockage::DenyAll),
            ("Allowlist", allowlist) => {
                let entries = allowlist.iter().flatten();
                let commands: Option<Vec<_>> = entries.map(AllowedPlugin::command).collect();
                match commands {
                    None => Some(Blockage::BadEntry),
                    Some(commands) if commands.iter().copied().any(is_the_plugin) => None,
                    Some(_) => Some(Blockage::NotListed),
                }
            }
            _ => Some(Blockage::BadPolicy),
        }
    }
}

impl AllowedPlugin {
    /// `None` if kubectl rejects the entry.
    fn command(&self) -> Option<&str> {
        let mut spellings = [&self.command, &self.name].into_iter().flatten();
        let command = spellings.find(|command| !command.is_empty())?;
        (!command.starts_with("./")).then_some(command)
    }
}

impl Blockage {
    fn diagnose(&self, path: &Path, command: &str) -> Diagnostic {
        let headline = format!("the kuberc {} blocks `{command}`", path.display());
        let blocked = |detail: &str| Diagnostic::problem(Code::Problem, &headline).detail(detail);
        // A JSON string is a YAML string too.
        let entry = format!("- command: {}", Value::from(command));
        let policy =
            format!("credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist:\n{entry}");
        let set_policy = Cure::guided("if you trust the plugin, make this the policy", policy);
        let add_entry = "if you trust the plugin, add this to credentialPluginAllowlist";
        let curable = |detail, cure: Cure| {
            let old_spelling = "for kubectl 1.35 alone, write `name` in place of `command`";
            blocked(detail).cure(cure).advise(old_spelling)
        };
        match self {
            Self::Unreadable => {
                blocked("it cannot be read").advise("mend the file, or unset KUBERC")
            }
            Self::NotPreferences => {
                blocked(&format!("it is not a valid `Preference` of {WITH_POLICY}"))
                    .advise("mend its `apiVersion`, `kind` and fields, or unset KUBERC")
            }
            Self::BadEntry => blocked("an entry of its allow-list is empty or not a clean path")
                .advise("give each entry a `command`: a name, or a whole path"),
            Self::NotListed => curable(
                "it is not on the allow-list",
                Cure::guided(add_entry, entry),
            ),
            Self::DenyAll => curable("its policy is DenyAll", set_policy),
            Self::BadPolicy => curable(
                "its policy is unknown, or does not go with an allow-list",
                set_policy,
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    #[test]
    fn the_first_document_of_a_known_version_and_kind_counts() {
        let denying = |version: &str, kind: &str| {
            format!("apiVersion: {version}\nkind: {kind}\ncredentialPluginPolicy: DenyAll\n")
        };
        let known = denying(WITH_POLICY, "Preference");
        let later = denying("kubectl.config.k8s.io/v9", "Preference");
        let alpha = denying(WITHOUT_POLICY, "Preference");
        for (text, expected) in [
            (format!("{later}---\n{known}"), Ok(Some(Blockage::DenyAll))),
            (format!("{alpha}---\n{known}"), Ok(None)),
            (known, Ok(Some(Blockage::DenyAll))),
            ("\n".to_owned(), Ok(None)),
            (later, Err(Blockage::NotPreferences)),
            (
                denying(WITH_POLICY, "Config"),
                Err(Blockage::NotPreferences),
            ),
            (
                "credentialPluginPolicy: DenyAll".to_owned(),
                Err(Blockage::NotPreferences),
            ),
        ] {
            let obstacle = first_usable(&text).map(|found| found.obstacle(|_| true));
            assert_eq!(obstacle, expected, "{text}");
        }
    }

    #[test]
    fn the_policy_decides_under_both_spellings_of_an_entry() {
        for (policy, allowlist, expected) in [
            ("", Value::Null, None),
            ("AllowAll", Value::Null, None),
            ("Allowlist", json!([{"command": "aws"}]), None),
            ("Allowlist", json!([{"name": "aws"}]), None),
            (
                "Allowlist",
                json!([{"command": "az"}]),
                Some(Blockage::NotListed),
            ),
            (
                "Allowlist",
                json!([{"command": "aws"}, {}]),
                Some(Blockage::BadEntry),
            ),
            ("DenyAll", Value::Null, Some(Blockage::DenyAll)),
            (
                "AllowAll",
                json!([{"command": "aws"}]),
                Some(Blockage::BadPolicy),
            ),
        ] {
            let file =
                json!({"credentialPluginPolicy": policy, "credentialPluginAllowlist": allowlist});
            let preferences: Preferences = serde_json::from_value(file).unwrap();
            assert_eq!(preferences.obstacle(|name| name == "aws"), expected);
        }
    }
}
