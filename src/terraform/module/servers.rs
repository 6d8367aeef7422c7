//! Which server a provider's host stands for, as far as the state shows it.

use super::references::Origin;
use crate::{
    terraform::{
        address::{covers, is_data},
        plan::{Existing, Plan},
    },
    text::server_identity,
};

#[derive(Clone, PartialEq)]
pub enum Host {
    Server(String),
    /// Known only by what it is computed from.
    From(String),
}

fn instances<'a>(plan: &'a Plan, address: &'a str) -> impl Iterator<Item = &'a Existing> {
    plan.state
        .iter()
        .filter(move |existing| existing.server.is_some() && covers(address, &existing.address))
}

/// A cluster's data source that is not in the state.
pub fn is_unread(plan: &Plan, origin: &Origin) -> bool {
    matches!(origin, Origin::Resource { address, .. } if is_data(address) && instances(plan, address).next().is_none())
        && origin.is_cluster()
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// `module.eks[var.env]` is listed as all of `module.eks`, and as `var.env`. Puts the two together.
pub fn with_keys_of_variables(plan: &Plan, mut origins: Vec<Origin>) -> Vec<Origin> {
    let key = |origin: &Origin| match origin {
        Origin::Variable(name) => plan.variable(name).map(|value| format!("[{value:?}]")),
        _ => None,
    };
    let keys: Vec<_> = origins.iter().filter_map(key).collect();
    for origin in &mut origins {
        if let Origin::Resource { address, .. } = origin {
            let keyed = instances(plan, address)
                .filter(|existing| keys.iter().any(|key| existing.address.contains(key)));
            if let Some(instance) = only(keyed).map(|existing| existing.address.to_string()) {
                *address = instance;
            }
        }
    }
    origins
}

pub fn identify(plan: &Plan, origins: &[Origin]) -> Option<Host> {
    let by_resource = origins.iter().find_map(|origin| {
        let Origin::Resource { address, attribute } = origin else {
            return None;
        };
        // Only a cluster's main address is read from the state.
        let is_another = attribute
            .as_ref()
            .is_some_and(|name| name.starts_with("private_") || name.starts_with("control_plane_"));
        let server = only(instances(plan, address))
            .filter(|_| !is_another)
            .and_then(|existing| existing.server.as_deref());
        Some(server.map_or_else(
            || Host::From(address.clone()),
            |server| Host::Server(server.to_owned()),
        ))
    });
    by_resource.or_else(|| match origins.first()? {
        Origin::Variable(name) => Some(
            plan.variable(name)
                .map_or(Host::From(format!("var.{name}")), |host| {
                    Host::Server(server_identity(host))
                }),
        ),
        Origin::Local(address) | Origin::Resource { address, .. } => {
            Some(Host::From(address.clone()))
        }
    })
}
