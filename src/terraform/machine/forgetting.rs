//! `destroy` under `--converge`, when a cluster is already gone.

use super::{
    Mode, Output, Question, Session, Step,
    planning::Saved,
    stages::{as_many_as_fit, is_cluster_to_come},
};
use crate::{
    error::Result,
    terraform::{
        address::Address,
        catalog::reads_while_planning,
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
            self.take(Step::Forget(gone.clone())).await;
        }
        let is_blocked = |provider: &Provider| {
            is_cluster_to_come(provider)
                && (provider.objects.in_state.iter()).all(|address| gone.contains(address))
                && provider.objects.declared.iter().any(reads_while_planning)
        };
        let evidence = &refreshing.evidence;
        if evidence.providers.iter().any(is_blocked) {
            return self.destroy_only_the_state(evidence, &gone).await;
        }
        self.in_one_go().await
    }

    /// A destroy begins by planning all that is declared, and a manifest cannot be planned without its
    /// cluster. So what the state has is destroyed by name, and then the rest without that beginning.
    async fn destroy_only_the_state(&mut self, seen: &Evidence, gone: &[Address]) -> Result<u8> {
        let in_state = seen.plan.state.iter().map(|existing| &existing.address);
        let left = in_state.filter(|address| !address.is_data() && !gone.contains(address));
        let targets = as_many_as_fit(left.map(Address::block).collect());
        if !targets.is_empty() {
            self.note("stage 1: what the state has left").await;
            let stage = self.plan_of(targets);
            let attempt = self.plan(stage, Output::Held, self.first_help()?).await?;
            match self.finish(&attempt).await? {
                0 => self.note("stage 2: the rest, without a refresh").await,
                code => return Ok(code),
            }
        }
        let mut rest = self.whole_plan();
        if let Mode::Plan { skips_refresh, .. } = &mut rest {
            *skips_refresh = true;
        }
        let attempt = self.plan(rest, Output::Held, self.first_help()?).await?;
        self.finish(&attempt).await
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
