//! `destroy` under `--converge`, when a cluster is already gone.

use super::{Mode, Output, Question, Session, Step, planning::Saved};
use crate::{
    error::Result,
    terraform::{
        address::Address,
        connection::{Fate, Provider},
        evidence::Evidence,
        invocation::Subcommand,
        plan::{Action, Symptom},
    },
};

impl Session {
    /// Nothing can be deleted from a cluster that is gone. Only the cloud's own "not found" in the
    /// refresh counts as gone: after a time-out or a denial, the plan has no such cluster.
    pub(super) async fn destroy_what_is_left(&mut self) -> Result<u8> {
        if self.context.invocation.subcommand == Subcommand::Plan {
            return self.in_one_go().await;
        }
        let refreshing = self
            .attempt(Mode::Refreshing, Output::Unseen, self.first_help()?)
            .await?;
        if refreshing.has_failed
            && matches!(refreshing.saved, Saved::Nothing)
            && refreshing.evidence.shows(Symptom::NoHost)
        {
            self.note("a cluster that is gone cannot be told, as that needs the failed plan, which Terraform saves only from 1.4 on").await;
        }
        let gone = objects_on_gone_clusters(&refreshing.evidence);
        if !gone.is_empty() {
            self.note(format!(
                "these were on a cluster that is gone, and so can only be forgotten:\n{}",
                gone.iter()
                    .map(Address::as_ref)
                    .collect::<Vec<_>>()
                    .join("\n")
            ))
            .await;
            if self.context.invocation.asks_for_approval()
                && !self.ask(Question::Forget(gone.clone())).await
            {
                return Ok(self.cancel().await);
            }
            self.take(Step::Forget(gone)).await;
        }
        self.in_one_go().await
    }
}

fn objects_on_gone_clusters(evidence: &Evidence) -> Vec<Address> {
    let is_gone = |provider: &&Provider| {
        let managed = provider
            .lineage
            .iter()
            .filter(|change| !change.address.is_data());
        let mut clusters = managed
            .filter(|change| change.action != Action::Update)
            .peekable();
        provider.fate() == Some(Fate::Gone)
            && clusters.peek().is_some()
            && clusters.all(|cluster| evidence.plan.vanished.contains(&cluster.address))
    };
    let mut gone = Vec::new();
    for provider in evidence.providers.iter().filter(is_gone) {
        // Whose an object is that is no longer declared is only a guess.
        let mut of_its_kind = evidence
            .providers
            .iter()
            .filter(|other| other.id.kind == provider.id.kind);
        let are_all_gone = of_its_kind.all(|other| is_gone(&other));
        let is_its_own =
            |address: &&Address| are_all_gone || evidence.configuration.resource(address).is_some();
        let objects = provider
            .objects
            .in_state
            .iter()
            .chain(&provider.objects.lost);
        gone.extend(objects.filter(is_its_own).cloned());
    }
    gone
}
