//! A model of what kubeconfig edits may do. It shares no code with the product.
//!
//! It makes small random set-ups whose names collide as often as possible, says what kubectl sees in
//! them, and judges an edit by that alone. An in-process test runs it at length, and an end-to-end test
//! has the real kubectl confirm what it says that kubectl sees.

#![allow(dead_code, reason = "each tier uses its own part")]

mod generate;
mod judge;

pub use generate::{Command, Generator, Operation};
pub use judge::judge;
use serde_json::Value;
use std::collections::BTreeMap;

/// The name of the only EKS cluster's entry.
pub const ARN: &str = "arn:aws:eks:us-east-1:111122223333:cluster/prod";

/// A context as kubectl resolves it. A body that is missing is null.
#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    /// The position of the file that has the context.
    pub file: usize,
    pub context: Value,
    pub cluster: Value,
    pub user: Value,
}

pub fn entries<'a>(file: &'a Value, kind: &'a str) -> impl Iterator<Item = (&'a str, &'a Value)> {
    let list = file[format!("{kind}s")].as_array().into_iter().flatten();
    list.map(move |entry| (entry["name"].as_str().unwrap(), &entry[kind]))
}

pub fn resolve(files: &[Value]) -> BTreeMap<String, Seen> {
    let body = |kind: &str, name: &Value| {
        let mut all = files.iter().flat_map(|file| entries(file, kind));
        all.find(|(own, _)| name == own)
            .map_or(Value::Null, |(_, body)| body.clone())
    };
    let mut seen = BTreeMap::new();
    for (position, file) in files.iter().enumerate() {
        for (name, context) in entries(file, "context") {
            seen.entry(name.to_owned()).or_insert_with(|| Seen {
                file: position,
                context: context.clone(),
                cluster: body("cluster", &context["cluster"]),
                user: body("user", &context["user"]),
            });
        }
    }
    seen
}
