//! What the user has allowed a plan to do, by flags or by asking for a destroy.

use super::PlanAnalysis;
use crate::{
    sys::{fs, process::paste::shell_word},
    terraform::{
        address::Address,
        command_line::CommandLine,
        plan::{Action, Change, Reason},
    },
};
use std::{collections::HashMap, fmt};

/// The value of `--allow-cluster-replacement`: `ADDRESS`, or `ADDRESS@MARK`.
#[derive(Clone, PartialEq)]
pub struct AllowedReplacement {
    pub address: Address,
    /// The mark tells one object from every other that has, or will have, the same address.
    pub mark: Option<String>,
}

impl AllowedReplacement {
    pub fn parse(text: &str) -> Option<Self> {
        let (address, mark) = match text.rsplit_once('@') {
            // An instance key may hold an `@` too.
            Some((address, mark)) if Address::parse(text).is_none() => (address, Some(mark.into())),
            _ => (text, None),
        };
        Address::parse(address).map(|address| Self { address, mark })
    }

    /// The narrowest allowance that covers the change. A log or a stream lacks the values for a mark.
    pub fn of(change: &Change) -> Self {
        Self {
            address: change.address.clone(),
            mark: change.before().and_then(|before| before.mark()),
        }
    }

    /// The flag that gives this allowance, quoted for the shell.
    pub fn flag(&self) -> String {
        shell_word(&format!("--allow-cluster-replacement={self}")).into_owned()
    }
}

impl fmt::Display for AllowedReplacement {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.mark {
            Some(mark) => write!(formatter, "{}@{mark}", self.address),
            None => write!(formatter, "{}", self.address),
        }
    }
}

/// What the user has asked to destroy. That needs no further permission.
#[derive(Clone, Default)]
pub enum Destroy {
    #[default]
    NotAskedFor,
    /// A saved plan does not say that it is a destroy, so it counts as one if it looks like a whole destroy.
    IfApparent,
    /// The targets of a `destroy`. The root module's address stands for everything.
    Of(Vec<Address>),
}

impl Destroy {
    pub fn asked_for_by(command_line: &CommandLine) -> Self {
        // A plan that is being saved is judged as its apply will be.
        let saves_a_destroy = command_line.is_destroy() && command_line.value_of("out").is_some();
        if command_line.saved_plan().is_some() || saves_a_destroy {
            return Self::IfApparent;
        } else if !command_line.is_destroy() {
            return Self::NotAskedFor;
        }
        let mut targets = command_line.values_of("target");
        let files = command_line.values_of("target-file");
        if targets.is_empty() && files.is_empty() {
            return Self::Of(vec![Address::default()]);
        }
        for file in files {
            let text = fs::read_small(&command_line.directory().join(file)).unwrap_or_default();
            targets.extend(String::from_utf8_lossy(&text).lines().map(str::to_owned));
        }
        let address = |target: &String| Address::parse(target.trim());
        Self::Of(targets.iter().filter_map(address).collect())
    }
}

#[derive(Clone, Default)]
pub struct Permissions {
    pub allowances: Vec<AllowedReplacement>,
    /// `--allow-fallback`: the user says that these providers reach their own cluster.
    pub allowed_fallbacks: Vec<String>,
    pub destroy: Destroy,
    /// `--no-guard`: whatever the guard objects to, or cannot check, is applied all the same.
    pub overrides_the_guard: bool,
}

/// The permissions, matched with the changes of one plan.
pub struct Allowed<'a> {
    by_instance: HashMap<&'a Address, Vec<&'a AllowedReplacement>>,
    destroyed: Vec<Address>,
}

impl Permissions {
    /// A value that is no address allows nothing.
    pub fn to_replace(values: &[String]) -> Self {
        let parse = |text: &String| AllowedReplacement::parse(text);
        Self {
            allowances: values.iter().filter_map(parse).collect(),
            ..Self::default()
        }
    }

    /// An address without instance keys counts only if it cannot mean several objects.
    pub fn in_plan<'a>(&'a self, analysis: &'a PlanAnalysis) -> Allowed<'a> {
        let mut by_instance: HashMap<_, Vec<_>> = HashMap::new();
        for allowance in &self.allowances {
            let mut instances = analysis.changes.named(&allowance.address);
            instances.retain(|change| !change.deposed);
            let address = match instances[..] {
                [only] => &only.address,
                _ => &allowance.address,
            };
            by_instance.entry(address).or_default().push(allowance);
        }
        let destroyed = match &self.destroy {
            Destroy::Of(targets) => targets.clone(),
            Destroy::IfApparent if is_whole_destroy(analysis) => vec![Address::default()],
            _ => Vec::new(),
        };
        Allowed {
            by_instance,
            destroyed,
        }
    }
}

impl<'a> Allowed<'a> {
    /// An allowance with the object's mark is preferred to one without.
    pub fn allowance_for(&self, change: &Change) -> Option<&'a AllowedReplacement> {
        let given = self.by_instance.get(&change.address)?;
        let mark = AllowedReplacement::of(change).mark;
        let with = |wanted: &Option<String>| given.iter().find(|given| given.mark == *wanted);
        with(&mark).or(with(&None)).copied()
    }

    pub fn includes(&self, change: &Change) -> bool {
        let is_target = |target: &Address| target.covers(&change.address);
        self.destroyed.iter().any(is_target) || self.allowance_for(change).is_some()
    }
}

/// No field of a plan says that it is a destroy, but only in a destroy do all deletions lack a reason.
pub fn looks_like_a_destroy(analysis: &PlanAnalysis) -> bool {
    let all = analysis.plan.changes.iter();
    let mut changes = all.filter(|change| change.changes_an_object() && !change.deposed);
    changes.clone().next().is_some()
        && changes
            .all(|change| change.action == Action::Delete && change.reason == Reason::NotGiven)
        && analysis.plan.gives_reasons()
}

fn is_whole_destroy(analysis: &PlanAnalysis) -> bool {
    let mut existing = analysis.plan.state.iter().map(|existing| &existing.address);
    looks_like_a_destroy(analysis)
        && !analysis.plan.is_targeted
        && existing.all(|address| address.is_data() || analysis.changes.has(address))
}
