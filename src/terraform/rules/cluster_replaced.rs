//! `cluster-replaced`: the plan destroys a cluster, or abandons it, and creates another.

use super::doomed::Doomed;
use crate::{
    error::Code,
    process::paste::shell_word,
    terraform::{
        finding::{Cure, Finding},
        plan::{Form, Reason},
        providers::Survey,
    },
    text::name_list,
};

pub fn finding(survey: &Survey, cluster: &Doomed) -> Finding {
    let change = cluster.change;
    let because = |why: &str| {
        let headline = format!(
            "the plan replaces the cluster `{}`, because {why}",
            change.address
        );
        Finding::new("cluster-replaced", Some(Code::Destructive), headline)
    };
    let finding = match change.reason {
        Reason::Tainted => {
            let command = format!(
                "{} untaint {}",
                survey.plan.command(),
                shell_word(&change.address)
            );
            because("it is tainted").cure(Cure::shell("to keep it", command))
        }
        Reason::Requested => because("-replace asks for it").advise("to keep it, drop that flag"),
        Reason::Triggered => {
            because("of its replace_triggered_by").advise("to keep it, drop that trigger")
        }
        _ if change.forced_by.is_empty() => {
            let where_to_look = match survey.plan.form {
                Form::Stream => "the stream does not say which: explain the saved plan",
                _ => "look for `forces replacement` in the plan",
            };
            because("an attribute cannot change in place").advise(format!(
                "to keep it, undo that change or add it to ignore_changes; {where_to_look}"
            ))
        }
        _ => {
            let lifecycle = format!(
                "lifecycle {{ ignore_changes = [{}] }}",
                change.forced_by.join(", ")
            );
            let finding = because(&format!(
                "{} cannot change in place",
                name_list(&change.forced_by)
            ))
            .cure(Cure::hcl(
                "to keep it, undo that change, or add to the resource",
                lifecycle,
            ));
            Finding {
                attributes: change.forced_by.clone(),
                ..finding
            }
        }
    };
    if change.forgets {
        finding.detail(
            "the old cluster is not deleted, but the state forgets it, and the new one is empty",
        )
    } else {
        finding
    }
}
