//! What the rules need to know of an expression, or of a block.

use serde_json::Value;
use std::{collections::BTreeMap, fmt};

/// A line of a Terraform file. The path starts at the root module.
#[derive(Clone, PartialEq)]
pub struct Place {
    pub file: String,
    pub line: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}

/// It may hold a secret, and so has no `Debug`.
#[derive(Clone, Default)]
pub struct Term {
    /// Everything that it refers to, its fields and items included.
    pub references: Vec<String>,
    /// A string, number, boolean or null that is written out.
    pub constant: Option<Value>,
    /// The fields of an object, or the arguments and nested blocks of a block.
    pub fields: BTreeMap<String, Term>,
    pub items: Vec<Term>,
    /// It is written `name { ... }`, not `name = { ... }`.
    pub is_block: bool,
    /// The HCL as it is written. A plan does not have it, and objects and lists keep none.
    pub source: Option<String>,
    pub place: Option<Place>,
}

impl Term {
    pub fn object(fields: BTreeMap<String, Self>) -> Self {
        Self {
            references: fields
                .values()
                .flat_map(|field| field.references.clone())
                .collect(),
            fields,
            ..Self::default()
        }
    }

    pub fn list(items: Vec<Self>) -> Self {
        Self {
            references: items
                .iter()
                .flat_map(|item| item.references.clone())
                .collect(),
            items,
            ..Self::default()
        }
    }

    pub fn from_constant(value: Value) -> Self {
        match value {
            Value::Object(fields) => {
                let fields = fields
                    .into_iter()
                    .map(|(name, field)| (name, Self::from_constant(field)));
                Self::object(fields.collect())
            }
            Value::Array(items) => Self::list(items.into_iter().map(Self::from_constant).collect()),
            scalar => Self {
                constant: Some(scalar),
                ..Self::default()
            },
        }
    }

    /// `None` also for a field that is null, which Terraform takes for an unset one.
    pub fn field(&self, name: &str) -> Option<&Self> {
        self.fields
            .get(name)
            .filter(|field| field.constant != Some(Value::Null))
    }

    pub fn text(&self) -> Option<&str> {
        self.constant.as_ref()?.as_str()
    }

    /// The reference, if the HCL shows that the expression is nothing else.
    pub fn plain_reference(&self) -> Option<&str> {
        match &self.references[..] {
            [only] if self.source.as_ref() == Some(only) => Some(only),
            _ => None,
        }
    }

    pub fn refers_to(&self, name: &str) -> bool {
        self.references.iter().any(|reference| {
            reference
                .strip_prefix(name)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        })
    }
}
