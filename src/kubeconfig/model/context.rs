//! The body of a context.

use super::{
    fields::{fields_mut, text},
    section::Section,
};
use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub struct Context<'a>(pub &'a Value);

impl<'a> Context<'a> {
    pub fn cluster(self) -> Option<&'a str> {
        self.reference(Section::Cluster)
    }

    pub fn user(self) -> Option<&'a str> {
        self.reference(Section::User)
    }

    pub fn reference(self, section: Section) -> Option<&'a str> {
        text(self.0, section.singular())
    }

    pub fn namespace(self) -> Option<&'a str> {
        text(self.0, "namespace")
    }

    /// The same body, with these entries.
    pub fn referring_to(self, cluster: &str, user: Option<&str>) -> Value {
        let mut body = self.0.clone();
        let fields = fields_mut(&mut body);
        fields.insert("cluster".to_owned(), json!(cluster));
        match user {
            Some(user) => fields.insert("user".to_owned(), json!(user)),
            None => fields.shift_remove("user"),
        };
        body
    }

    /// The same body, with this namespace or none.
    pub fn in_namespace(self, namespace: Option<&str>) -> Value {
        let mut body = self.0.clone();
        let fields = fields_mut(&mut body);
        match namespace {
            Some(namespace) => fields.insert("namespace".to_owned(), json!(namespace)),
            None => fields.shift_remove("namespace"),
        };
        body
    }
}
