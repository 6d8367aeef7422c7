//! One thing that a plan shows. Names addresses and attributes, and never a value.

use crate::{error::Code, text::shell_word};

pub struct Finding {
    /// A stable word for scripts.
    pub kind: &'static str,
    /// `None` for a warning.
    pub code: Option<Code>,
    pub message: String,
    pub provider: Option<String>,
    pub resource: Option<String>,
    pub attributes: Vec<String>,
    /// The plan suggests this, but does not prove it.
    pub inferred: bool,
    pub cures: Vec<String>,
}

pub const RUN_CURE: &str = "give the providers a kubeconfig to fall back on: kubemoor run --cluster-name NAME -- terraform plan";

impl Finding {
    pub fn new(kind: &'static str, code: Option<Code>, message: String) -> Self {
        Self {
            kind,
            code,
            message,
            provider: None,
            resource: None,
            attributes: Vec::new(),
            inferred: false,
            cures: Vec::new(),
        }
    }

    pub fn problem(kind: &'static str, message: String) -> Self {
        Self::new(kind, Some(Code::Problem), message)
    }

    pub fn provider(self, name: &str) -> Self {
        Self {
            provider: Some(name.to_owned()),
            ..self
        }
    }

    pub fn resource(self, address: &str) -> Self {
        Self {
            resource: Some(address.to_owned()),
            ..self
        }
    }

    pub fn inferred(self, inferred: bool) -> Self {
        Self { inferred, ..self }
    }

    pub fn cure(mut self, cure: impl Into<String>) -> Self {
        self.cures.push(cure.into());
        self
    }

    /// Offers to forget resources whose cluster is gone, if there are any.
    pub fn cure_by_forgetting(self, condition: &str, addresses: &[&str]) -> Self {
        if addresses.is_empty() {
            return self;
        }
        let words: Vec<_> = addresses
            .iter()
            .map(|address| shell_word(address))
            .collect();
        self.cure(format!(
            "{condition}, forget the resources that were on it: terraform state rm {}",
            words.join(" ")
        ))
    }

    pub fn statement(&self) -> String {
        format!(
            "{}{}",
            self.message,
            if self.inferred { " (inferred)" } else { "" }
        )
    }
}

pub fn unexplained() -> Finding {
    Finding::problem("unexplained", "the plan failed, and nothing in it shows a cause that kubemoor knows".to_owned())
        .cure("read Terraform's own error; if it names an exec plugin's exit code, `kubemoor doctor` shows the hidden message")
}

/// helm takes a cluster that it cannot reach for one without releases.
pub fn helm_recreation(releases: &[&str], why: &str) -> Finding {
    let names = crate::text::name_list(releases);
    Finding::problem(
        "helm-recreated",
        format!("{names} would be created again, though still installed: {why}"),
    )
    .resource(releases.first().unwrap_or(&""))
    .inferred(true)
}
