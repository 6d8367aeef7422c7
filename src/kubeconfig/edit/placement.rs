//! Which member of `KUBECONFIG` an entry is written to.
//!
//! An entry that exists stays where it is. A new one goes beside the entries that it belongs with,
//! except that a new entry with a secret goes into a private file, if `KUBECONFIG` has one.

use super::scope::Scope;
use crate::report::{Code, Result};

/// A cluster or user that is about to be written.
#[derive(Clone, Copy, Default)]
pub struct Part {
    /// The member that has an entry of its name.
    pub holder: Option<usize>,
    pub has_secret: bool,
}

pub struct Placement<'a> {
    pub scope: &'a Scope,
    /// The member for all new entries, if the edit names one.
    pub destination: Option<usize>,
}

impl Placement<'_> {
    /// A new context goes beside its cluster, and follows a new secret of its own.
    pub fn of_context(&self, holder: Option<usize>, cluster: Part, user: Part) -> usize {
        let is_new_secret = |part: Part| part.has_secret && part.holder.is_none();
        let context = Part {
            holder,
            has_secret: is_new_secret(cluster) || is_new_secret(user),
        };
        self.of(context, &[cluster.holder])
    }

    /// A new entry goes into the first of `beside` that can be written, else into the default.
    pub fn of(&self, part: Part, beside: &[Option<usize>]) -> usize {
        let (scope, access) = (self.scope, &self.scope.access);
        if let Some(member) = scope.named.or(part.holder).or(self.destination) {
            return member;
        }
        let mut neighbours = beside.iter().flatten().copied();
        let usual = neighbours
            .find(|member| access[*member].writable)
            .unwrap_or(scope.default);
        if part.has_secret && !access[usual].private {
            self.first_private().unwrap_or(usual)
        } else {
            usual
        }
    }

    /// No file is created for the purpose, other than the default.
    fn first_private(&self) -> Option<usize> {
        let (scope, access) = (self.scope, &self.scope.access);
        (0..access.len()).find(|index| {
            let is_at_hand = scope.files.members[*index].exists || *index == scope.default;
            is_at_hand && access[*index].writable && access[*index].private
        })
    }

    /// The current context is set beside that context, unless an earlier member would overrule it there.
    pub fn of_current(&self, context_holder: Option<usize>) -> Result<usize> {
        let beside = self.of(Part::default(), &[context_holder]);
        let Scope { files, access, .. } = self.scope;
        let mut earlier = files.members[..beside].iter();
        let overruling = earlier.position(|member| member.config.current().is_some());
        let Some(overruling) = overruling.filter(|_| self.scope.named.is_none()) else {
            return Ok(beside);
        };
        let can_take_it = |index: &usize| access[*index].writable && files.members[*index].exists;
        (0..=overruling).rfind(can_take_it).ok_or_else(|| {
            Code::Write
                .error(format!(
                    "cannot switch, because {} sets the current context and cannot be written",
                    files.members[overruling].path.display()
                ))
                .hint("list a file that you can write before it in KUBECONFIG")
                .hint("`config add` and `config import` do not switch with --keep-context")
        })
    }
}
