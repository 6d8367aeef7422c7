//! Finds the instances that an address names without a search through the whole plan.

use crate::terraform::{
    address::{covers, kind_of, without_keys},
    catalog::{is_cluster, is_eks_cluster},
    plan::{Change, Existing, Plan},
};
use std::collections::HashMap;

pub struct Index<'a> {
    pub changes: Instances<'a, Change>,
    /// The clusters in the state, their data sources and those of their tokens.
    pub clusters: Instances<'a, Existing>,
    /// The changes to resources and data sources of the clusters' types.
    pub cluster_changes: Vec<&'a Change>,
}

#[derive(Clone, Copy)]
pub struct IndexedCluster<'a> {
    pub address: &'a str,
    pub name: &'a str,
}

pub struct Instances<'a, T> {
    items: Vec<&'a T>,
    address_of: fn(&T) -> &str,
    by_instance: HashMap<&'a str, Vec<&'a T>>,
    by_block: HashMap<String, Vec<&'a T>>,
}

impl<'a> Index<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let clusters = plan
            .state
            .iter()
            .filter(|existing| existing.provider.is_none());
        Self {
            changes: Instances::new(&plan.changes, |change| &change.address),
            clusters: Instances::new(clusters, |existing| &existing.address),
            cluster_changes: plan
                .changes
                .iter()
                .filter(|change| is_cluster(&change.kind))
                .collect(),
        }
    }

    /// `None` unless all that the plan says of EKS clusters is about one name.
    pub fn only_eks_cluster(&self, plan: &'a Plan) -> Option<IndexedCluster<'a>> {
        let named = |address: &'a str, name: Option<&'a str>| {
            Some(IndexedCluster {
                address,
                name: name?,
            })
        };
        let existing = self
            .clusters
            .all()
            .filter_map(|cluster| named(&cluster.address, cluster.cluster_name.as_deref()));
        let planned = self
            .cluster_changes
            .iter()
            .filter_map(|change| named(&change.address, change.cluster_name.as_deref()));
        let declarations = plan.outline.declarations.iter();
        let written = declarations.filter_map(|(address, declaration)| {
            named(address, declaration.body.field("name")?.text())
        });
        let mut clusters = existing
            .chain(planned)
            .chain(written)
            .filter(|cluster| is_eks_cluster(kind_of(cluster.address)));
        let first = clusters.next()?;
        clusters
            .all(|other| other.name == first.name)
            .then_some(first)
    }
}

impl<'a, T> Instances<'a, T> {
    fn new(items: impl IntoIterator<Item = &'a T>, address_of: fn(&T) -> &str) -> Self {
        let mut index = Self {
            items: Vec::new(),
            address_of,
            by_instance: HashMap::new(),
            by_block: HashMap::new(),
        };
        for item in items {
            let address = address_of(item);
            index.items.push(item);
            index.by_instance.entry(address).or_default().push(item);
            index
                .by_block
                .entry(without_keys(address))
                .or_default()
                .push(item);
        }
        index
    }

    pub fn all(&self) -> impl Iterator<Item = &'a T> {
        self.items.iter().copied()
    }

    pub fn has(&self, instance: &str) -> bool {
        self.by_instance.contains_key(instance)
    }

    /// An address that leaves out instance keys names every instance.
    pub fn named(&self, address: &str) -> Vec<&'a T> {
        let block = without_keys(address);
        if let Some(exact) = self.by_instance.get(address).filter(|_| block != address) {
            return exact.clone();
        }
        let instances = self.by_block.get(&block).into_iter().flatten().copied();
        instances
            .filter(|item| covers(address, (self.address_of)(item)))
            .collect()
    }

    /// The instance that an address names, if there is exactly one.
    pub fn only(&self, address: &str) -> Option<&'a T> {
        match self.named(address)[..] {
            [only] => Some(only),
            _ => None,
        }
    }
}
