//! `cluster-creator-replaced`: the plan moves the access entry that terraform-aws-eks, from version 20
//! on, makes for whoever runs Terraform.

use super::eks;
use crate::{
    report::diagnostic::{Cure, Diagnostic, Kind},
    terraform::{
        analysis::PlanAnalysis,
        hcl::quoted,
        plan::{Action, Change, Values},
    },
};

pub fn diagnostics(analysis: &PlanAnalysis) -> Vec<Diagnostic> {
    // A stream does not say what forces a replacement.
    let changes_hands = |change: &Change| match &change.forced_by[..] {
        [] => analysis.clusters_made().next().is_none(),
        forced_by => forced_by.iter().any(|name| name == "principal_arn"),
    };
    let entries = analysis.destroyed().filter(|change| {
        change.action == Action::Replace
            && change.address.in_module().as_ref()
                == r#"aws_eks_access_entry.this["cluster_creator"]"#
            && changes_hands(change)
    });
    entries.map(|change| diagnostic(analysis, change)).collect()
}

pub fn principal(values: Option<&Values>) -> Option<&str> {
    values?.printable("principal_arn")?.as_str()
}

fn diagnostic(analysis: &PlanAnalysis, change: &Change) -> Diagnostic {
    let (address, module) = (&change.address, change.address.module());
    let old = principal(change.before());
    let effect = match (old, principal(change.after())) {
        (Some(old), Some(new)) if old != new => {
            format!("{old} would lose its access to the cluster, and {new} would gain it")
        }
        _ => format!(
            "{} may lose its access to the cluster",
            old.unwrap_or("the identity that applied last")
        ),
    };
    // With the module's own keys, the entry and its policy keep their addresses.
    let hcl = format!(
        r#"enable_cluster_creator_admin_permissions = false
access_entries = {{
  cluster_creator = {{
    principal_arn = {}
    policy_associations = {{
      admin = {{
        policy_arn   = {}
        access_scope = {{ type = "cluster" }}
      }}
    }}
  }}
}}"#,
        quoted(old.unwrap_or("<ARN OF THE IDENTITY>")),
        eks::admin_policy(old)
    );
    let headline = format!("the plan replaces `{address}`, which follows whoever runs Terraform");
    Diagnostic::of_kind(Kind::ClusterCreatorReplaced, None, headline)
        .detail(effect)
        .resource(address)
        .at(analysis.configuration.call(&module).and_then(|call| call.at.clone()))
        .cure(Cure::hcl(
            format!("to keep the entry, set this in `{module}`, and give every other identity that runs Terraform an entry beside it"),
            hcl,
        ))
        .advise("or have everyone assume one shared role, in the AWS provider and in the exec block; the entry then moves once, to that role")
}
