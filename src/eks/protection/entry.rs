//! How a kubeconfig records that a context is protected.
//!
//! Format 1: the context has a user of its own, whose exec arguments start with the hidden command
//! `protected ID [--viewer-role=ARN | --viewer-profile=NAME] --`. The usual arguments follow.
//!
//! So the protection goes wherever the entry is copied, and `token` has nothing to look up for an
//! unprotected context. A kubemoor that does not know the command, or one of its flags, gives no token.
//! The id tells protected contexts apart. Unlike the context's name, it survives a rename by any tool.

use crate::{
    eks::plugin::is_kubemoor,
    kubeconfig::{
        files::Files,
        model::{Section, User},
    },
    sys::digest::digest,
};
use serde_json::Value;

pub const COMMAND: &str = "protected";

/// The identity that a protected context signs as while it is locked.
#[derive(Clone, PartialEq)]
pub enum Viewer {
    Role(String),
    Profile(String),
}

#[derive(Clone, PartialEq)]
pub struct Protection {
    pub id: String,
    pub viewer: Option<Viewer>,
    /// The arguments that the entry would have without the protection.
    pub token_arguments: Vec<String>,
}

impl Protection {
    /// `None` unless these exec arguments are protected, in a format that this version knows.
    pub fn parse(arguments: &[String]) -> Option<Self> {
        let end = arguments.iter().position(|word| word == "--")?;
        let (id, viewer) = match &arguments[..end] {
            [command, id] if command == COMMAND => (id, None),
            [command, id, flag] if command == COMMAND => match flag.split_once('=')? {
                ("--viewer-role", arn) => (id, Some(Viewer::Role(arn.to_owned()))),
                ("--viewer-profile", name) => (id, Some(Viewer::Profile(name.to_owned()))),
                _ => return None,
            },
            _ => return None,
        };
        Some(Self {
            id: id.clone(),
            viewer,
            token_arguments: arguments[end + 1..].to_vec(),
        })
    }

    pub fn of_user(user: User) -> Option<Self> {
        let exec = user.exec().filter(|_| is_protected_user(user))?;
        Self::parse(&exec.arguments())
    }

    pub fn of_context(files: &Files, context: &str) -> Option<Self> {
        Self::of_user(user_of(files, context)?)
    }

    /// What a permit or an unlock names. It covers the arguments too, so that an entry which was copied
    /// by hand and pointed at another cluster does not share the permission of the original.
    pub fn key(&self) -> String {
        digest([&self.id].into_iter().chain(&self.token_arguments))
    }
}

/// Protects a user that runs kubemoor, in place of any protection that it has.
pub(super) fn write(user: &mut Value, id: &str, viewer: Option<&Viewer>) {
    let mut prefix = vec![COMMAND.to_owned(), id.to_owned()];
    prefix.extend(viewer.map(|viewer| match viewer {
        Viewer::Role(arn) => format!("--viewer-role={arn}"),
        Viewer::Profile(name) => format!("--viewer-profile={name}"),
    }));
    prefix.push("--".to_owned());
    set_prefix(user, prefix);
}

pub fn remove_protection(user: &mut Value) {
    set_prefix(user, Vec::new());
}

fn set_prefix(user: &mut Value, prefix: Vec<String>) {
    let mut exec = User::exec_mut(user);
    let command = exec.view().command().unwrap_or_default().to_owned();
    let arguments = exec.view().arguments();
    let token_arguments =
        Protection::parse(&arguments).map_or(arguments, |old| old.token_arguments);
    exec.set_command(&command, &[prefix, token_arguments].concat());
}

/// Whether the context of this name is protected. A context that does not exist is not.
pub fn is_protected(files: &Files, context: &str) -> bool {
    user_of(files, context).is_some_and(is_protected_user)
}

pub(super) fn user_of<'a>(files: &'a Files, context: &str) -> Option<User<'a>> {
    let context = files.find(Section::Context, context)?;
    let user = files.referenced(context.entry, Section::User)?;
    Some(User(user.entry.body()))
}

/// A static credential beside the plugin ends the protection, because kubectl then never runs the plugin.
fn is_protected_user(user: User) -> bool {
    let exec = user.exec().filter(|_| !user.bypasses_exec());
    exec.is_some_and(|exec| {
        exec.arguments().first().is_some_and(|word| word == COMMAND) && is_kubemoor(exec)
    })
}
