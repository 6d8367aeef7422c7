//! A deletion and a creation that are one object under two addresses, and the `moved` block for them.

use crate::{
    report::diagnostic::Cure,
    terraform::{
        address::{Address, Step},
        analysis::PlanAnalysis,
        plan::{Action, Change},
    },
};
use std::{collections::HashMap, rc::Rc};

/// A resource's type, and its name if it is a cluster.
type Likeness<'a> = (&'a str, Option<&'a str>);

fn likeness(change: &Change) -> Likeness<'_> {
    (change.address.resource_type(), change.cluster_name())
}

pub struct Renames<'a> {
    analysis: &'a PlanAnalysis,
    /// The creations and the deletions.
    candidates: HashMap<(Likeness<'a>, Action), Vec<&'a Change>>,
}

impl<'a> Renames<'a> {
    pub fn new(analysis: &'a PlanAnalysis) -> Self {
        let mut candidates: HashMap<_, Vec<_>> = HashMap::new();
        for change in &analysis.plan.changes {
            if !change.deposed && matches!(change.action, Action::Create | Action::Delete) {
                let key = (likeness(change), change.action);
                candidates.entry(key).or_default().push(&**change);
            }
        }
        Self {
            analysis,
            candidates,
        }
    }

    /// `used` are the changes that the users of the deleted object refer to now. If none of them is
    /// a matching creation, a rename is suggested only for exactly one deletion and one creation.
    pub fn cure(&self, deleted: &'a Change, used: &[Rc<Change>]) -> Option<Cure> {
        let alike = |action| self.candidates.get(&(likeness(deleted), action));
        let created = alike(Action::Create)?;
        let is_used = |new: &&&Change| used.iter().any(|change| change.address == new.address);
        let in_use: Vec<_> = created.iter().filter(is_used).collect();
        let renamed = match (&in_use[..], &created[..]) {
            ([only], _) => **only,
            (_, [only]) if alike(Action::Delete)?.len() == 1 => *only,
            _ => return None,
        };
        let (from, to) = self.widest(&deleted.address, &renamed.address);
        let block = format!("moved {{\n  from = {from}\n  to   = {to}\n}}");
        let advice = "if you renamed it, add this to the root module";
        Some(Cure::hcl(advice, block))
    }

    /// The outermost module that moved as a whole. If only the cluster were moved, Terraform would
    /// still replace its role and its network, and therefore the cluster too.
    fn widest(&self, old: &Address, new: &Address) -> (Address, Address) {
        let (mut from, mut to): (Vec<_>, Vec<_>) = (old.steps().collect(), new.steps().collect());
        let mut widest = (old.clone(), new.clone());
        let own_length = old.in_module().steps().count();
        for length in std::iter::once(own_length).chain(std::iter::repeat(2)) {
            if let (Some(one), Some(other)) = (from.last_mut(), to.last_mut())
                && one.key == other.key
            {
                (one.key, other.key) = (None, None);
            }
            let address = |steps: &[Step]| Address::from_steps(steps.iter().copied());
            let candidate = (address(&from), address(&to));
            if !self.is_moved_whole(&candidate.0, &candidate.1) {
                break;
            }
            widest = candidate;
            let cut = |steps: &[Step]| steps.len().checked_sub(length).filter(|rest| *rest > 0);
            match (cut(&from), cut(&to)) {
                (Some(one), Some(other)) if from[one..] == to[other..] => {
                    from.truncate(one);
                    to.truncate(other);
                }
                _ => break,
            }
        }
        widest
    }

    /// Nothing stays at the old address, and nothing was at the new one.
    fn is_moved_whole(&self, from: &Address, to: &Address) -> bool {
        let changes = self.analysis.plan.changes.iter();
        let mut managed = changes.filter(|change| !change.address.is_data());
        managed.all(|change| match change.action {
            Action::Create => to.covers(&change.address) || !from.covers(&change.address),
            Action::Delete => from.covers(&change.address) || !to.covers(&change.address),
            _ => !from.covers(&change.address) && !to.covers(&change.address),
        })
    }
}
