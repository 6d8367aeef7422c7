//! Small plans with their HCL, for the tests of the rules and of their wording.

use super::{
    Consent, Destination, Fallback,
    address::{is_data, kind_of},
    explain,
    finding::Finding,
    guard,
    hcl::Configuration,
    plan::Plan,
};
use serde_json::{Value, json};

pub const CLUSTER: &str = "aws_eks_cluster.this";
pub const DATA_SOURCE: &str = "data.aws_eks_cluster.this";
pub const CONFIG_MAP: &str = "kubernetes_config_map_v1.app";
pub const RELEASE: &str = "helm_release.app";

const RESOURCES: &str = r#"resource "aws_eks_cluster" "this" { name = "prod" }
resource "kubernetes_config_map_v1" "app" {}
"#;

pub const DEFERRED: &str = r#"data "aws_eks_cluster" "this" {
  name       = "prod"
  depends_on = [aws_eks_cluster.this]
}
"#;

pub fn provider(settings: &str) -> String {
    format!("provider \"kubernetes\" {{\n{settings}\n}}\n")
}

/// In the syntax of helm 3.
pub fn helm(settings: &str) -> String {
    format!(
        "provider \"helm\" {{\nkubernetes = {{\n{settings}\n}}\n}}\nresource \"helm_release\" \"app\" {{}}\n"
    )
}

#[derive(Clone)]
pub struct Scene {
    pub json: Value,
    main: String,
    modules: Vec<(String, String)>,
}

impl Scene {
    /// A cluster `prod` and a config map are declared before this HCL. The state is empty.
    pub fn new(hcl: &str) -> Self {
        let json = json!({
            "format_version": "1.2", "terraform_version": "1.15.5", "errored": false,
            "resource_changes": [], "resource_drift": [],
            "prior_state": {"values": {"root_module": {"resources": []}}},
        });
        Self {
            json,
            main: format!("{RESOURCES}{hcl}"),
            modules: Vec::new(),
        }
    }

    /// The provider takes its host from the cluster. Both the cluster and the config map exist.
    pub fn usual() -> Self {
        Self::new(&provider("host = aws_eks_cluster.this.endpoint"))
            .having(CLUSTER)
            .having(CONFIG_MAP)
    }

    /// The provider takes its host from a data source that is not read until apply.
    pub fn deferred(block: fn(&str) -> String) -> Self {
        Self::new(&(block("host = data.aws_eks_cluster.this.endpoint") + DEFERRED)).planning(
            DATA_SOURCE,
            "read",
            "read_because_dependency_pending",
        )
    }

    pub fn module(mut self, name: &str, hcl: &str) -> Self {
        self.main += &format!("module \"{name}\" {{ source = \"./{name}\" }}\n");
        self.modules.push((name.to_owned(), hcl.to_owned()));
        self
    }

    fn push(mut self, list: &str, item: Value) -> Self {
        self.json
            .pointer_mut(list)
            .unwrap()
            .as_array_mut()
            .unwrap()
            .push(item);
        self
    }

    pub fn having(self, address: &str) -> Self {
        let kind = kind_of(address);
        let resource = json!({
            "address": address, "type": kind, "provider_name": kind.split('_').next(),
            "mode": if is_data(address) { "data" } else { "managed" },
            "values": {"name": "prod", "endpoint": "https://prod.eks.test"},
        });
        self.push("/prior_state/values/root_module/resources", resource)
    }

    /// `actions` are words between spaces. Unless it is `no-op`, `id` and `endpoint` are unknown.
    pub fn planning(self, address: &str, actions: &str, reason: &str) -> Self {
        let is_unknown = !["no-op", "delete"].contains(&actions);
        let change = json!({
            "actions": actions.split(' ').collect::<Vec<_>>(),
            "after": {"name": "prod"},
            "after_unknown": {"id": is_unknown, "endpoint": is_unknown, "token": is_unknown},
        });
        self.push("/resource_changes", json!({"address": address, "type": kind_of(address), "action_reason": reason, "change": change}))
    }

    pub fn replacing(self, address: &str) -> Self {
        self.planning(address, "delete create", "replace_because_cannot_update")
            .with("replace_paths", json!([["role_arn"]]))
    }

    /// Sets a field of the last change.
    pub fn with(mut self, field: &str, value: Value) -> Self {
        let changes = self.json["resource_changes"].as_array_mut().unwrap();
        changes.last_mut().unwrap()["change"][field] = value;
        self
    }

    /// The refresh does not find it, and the plan creates it again.
    pub fn losing(self, address: &str) -> Self {
        let drift = json!({"address": address, "type": kind_of(address), "change": {"actions": ["delete"]}});
        self.push("/resource_drift", drift)
            .planning(address, "create", "")
    }

    pub fn failed(mut self) -> Self {
        self.json["errored"] = json!(true);
        self
    }

    pub fn sources(&self) -> Configuration {
        let mut configuration = Configuration::of_text("main.tf", &self.main);
        for (name, hcl) in &self.modules {
            let mut inner = Configuration::of_text(&format!("{name}/main.tf"), hcl);
            inner.modules[0].path = vec![name.clone()];
            configuration.modules.append(&mut inner.modules);
            configuration.unread.append(&mut inner.unread);
        }
        assert!(configuration.is_complete(), "{}", self.main);
        configuration
    }

    pub fn plan(&self) -> Plan {
        let mut plan = Plan::read(self.json.to_string().as_bytes()).unwrap();
        plan.outline = (&self.sources()).into();
        plan
    }

    /// What `doctor` sees.
    pub fn unplanned(&self) -> Plan {
        Plan::from_sources(&self.sources())
    }

    /// A log with this scene's HCL beside it.
    pub fn logged(&self, text: &str) -> Plan {
        let mut plan = log(text);
        assert!(plan.learn_sources(&self.sources()));
        plan
    }
}

pub fn log(text: &str) -> Plan {
    Plan::read_any(text.as_bytes()).unwrap()
}

/// An error as Terraform prints it without colours.
pub fn error(summary: &str, address: &str) -> String {
    format!(
        "\nError: {summary}\n\n  with {address},\n  on main.tf line 2, in resource \"a\" \"b\":\n\n"
    )
}

pub fn localhost() -> String {
    error(
        "Get \"http://localhost/api/v1\": dial tcp 127.0.0.1:80: connect: connection refused",
        CONFIG_MAP,
    )
}

pub fn explained(plan: &Plan) -> Vec<Finding> {
    explain(plan, &Consent::default())
}

/// The guard's findings, with a context for each of these EKS clusters.
pub fn guarded(plan: &Plan, clusters: &[&str]) -> Vec<Finding> {
    let destination = |name: &&str| Destination {
        context: (*name).to_owned(),
        server: Some(format!("https://{name}.eks.test")),
        eks_name: Some((*name).to_owned()),
    };
    let consent = Consent {
        requested_destroy: true,
        ..Consent::default()
    };
    guard(
        plan,
        &consent,
        &Fallback {
            contexts: clusters.iter().map(destination).collect(),
        },
    )
}
