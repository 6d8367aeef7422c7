//! A kubeconfig's value. Untyped, so that keys we do not know pass through untouched.

use serde_json::{Map, Value, json};

pub type Fields = Map<String, Value>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Section {
    Cluster,
    Context,
    User,
}

impl Section {
    pub const ALL: [Self; 3] = [Self::Cluster, Self::Context, Self::User];

    /// The key of an entry's body, and the word for it in messages.
    pub fn singular(self) -> &'static str {
        ["cluster", "context", "user"][self as usize]
    }

    pub fn plural(self) -> &'static str {
        ["clusters", "contexts", "users"][self as usize]
    }
}

/// With any of these, kubectl does not run a user's exec plugin.
pub const STATIC_CREDENTIALS: [&str; 9] = [
    "token",
    "tokenFile",
    "username",
    "password",
    "client-certificate",
    "client-certificate-data",
    "client-key",
    "client-key-data",
    "auth-provider",
];

pub fn has_static_credentials(user: &Value) -> bool {
    STATIC_CREDENTIALS.iter().any(|key| is_set(user, key))
}

pub fn has_credentials(user: &Value) -> bool {
    is_set(user, "exec") || has_static_credentials(user)
}

/// Everything that decides what a user entry makes kubectl run.
pub fn program(user: &Value) -> Value {
    let (exec, provider) = (&user["exec"], &user["auth-provider"]["config"]);
    json!([
        exec["command"],
        items(&exec["args"]),
        items(&exec["env"]),
        provider["cmd-path"],
        provider["cmd-args"]
    ])
}

/// Whether an entry has a secret, or names a file with one.
pub fn holds_secret(body: &Value) -> bool {
    has_static_credentials(body) || !secrets(body).is_empty()
}

/// The secrets that stand in an entry itself: static ones, a URL with a password, and the values of
/// those of an exec command's flags and variables that by their names are secrets.
pub fn secrets(body: &Value) -> Vec<&str> {
    let is_secret = |name: &str| {
        ["secret", "password", "token", "key"]
            .iter()
            .any(|word| name.to_lowercase().ends_with(word))
    };
    let has_password = |value: &str| value.contains("://") && value.contains('@');
    let fields = ["token", "password", "client-key-data"]
        .into_iter()
        .filter_map(|key| text(body, key));
    let urls = ["server", "proxy-url"]
        .into_iter()
        .filter_map(|key| text(body, key).filter(|url| url.contains('@')));
    let provided = body["auth-provider"]["config"]
        .as_object()
        .into_iter()
        .flatten();
    let provided = provided.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)));
    let variables = items(&body["exec"]["env"]).iter();
    let variables =
        variables.filter_map(|variable| text(variable, "name").zip(text(variable, "value")));
    let arguments = items(&body["exec"]["args"]);
    let flags = arguments
        .iter()
        .enumerate()
        .filter_map(|(index, argument)| {
            let flag = argument.as_str()?.strip_prefix("--")?;
            flag.split_once('=')
                .or_else(|| Some((flag, arguments.get(index + 1)?.as_str()?)))
        });
    let named = provided.chain(variables).chain(flags);
    let named = named
        .filter(|(name, value)| is_secret(name) || has_password(value))
        .map(|(_, value)| value);
    fields.chain(urls).chain(named).collect()
}

/// A string field that is set and not empty.
pub fn text<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    value[key].as_str().filter(|text| !text.is_empty())
}

pub fn is_set(value: &Value, key: &str) -> bool {
    !value[key].is_null() && value[key] != "" && value[key] != false
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The value as a mapping, which it becomes if it is anything else.
pub fn fields_mut(value: &mut Value) -> &mut Fields {
    match value {
        Value::Object(fields) => fields,
        other => {
            *other = json!({});
            fields_mut(other)
        }
    }
}

fn items_mut(value: &mut Value) -> &mut Vec<Value> {
    match value {
        Value::Array(items) => items,
        other => {
            *other = json!([]);
            items_mut(other)
        }
    }
}

/// Has no `Debug`: it holds secrets.
#[derive(Default)]
pub struct Config {
    pub value: Value,
    /// The entries that an edit has asked to change.
    pub touched: Vec<(Section, String)>,
}

impl Config {
    pub fn new(value: Value) -> Self {
        Self {
            value,
            touched: Vec::new(),
        }
    }

    /// Each named entry's name and body.
    pub fn entries(&self, section: Section) -> impl Iterator<Item = (&str, &Value)> {
        let entries = items(&self.value[section.plural()]).iter();
        entries.filter_map(move |entry| Some((entry["name"].as_str()?, &entry[section.singular()])))
    }

    pub fn names(&self, section: Section) -> impl Iterator<Item = &str> {
        self.entries(section).map(|(name, _)| name)
    }

    pub fn get(&self, section: Section, name: &str) -> Option<&Value> {
        self.entries(section)
            .find(|(found, _)| *found == name)
            .map(|(_, body)| body)
    }

    pub fn is_empty(&self) -> bool {
        Section::ALL
            .iter()
            .all(|section| self.entries(*section).next().is_none())
    }

    pub fn current(&self) -> Option<&str> {
        text(&self.value, "current-context")
    }

    pub fn server(&self, cluster: &str) -> Option<&str> {
        text(self.get(Section::Cluster, cluster)?, "server")
    }

    /// The contexts that refer to a cluster or user.
    pub fn contexts_using<'a>(
        &'a self,
        section: Section,
        name: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.entries(Section::Context)
            .filter(move |(_, context)| context[section.singular()] == name)
    }

    fn field_mut(&mut self, key: &str) -> &mut Value {
        if self.value.as_object().is_none_or(Map::is_empty) {
            self.value = json!({"apiVersion": "v1", "kind": "Config"});
        }
        fields_mut(&mut self.value)
            .entry(key)
            .or_insert(Value::Null)
    }

    pub fn set_current(&mut self, name: &str) {
        *self.field_mut("current-context") = name.into();
    }

    /// An entry's body, added at the end of its list if it is new.
    pub fn entry(&mut self, section: Section, name: &str) -> &mut Fields {
        self.touched.push((section, name.to_owned()));
        let entries = items_mut(self.field_mut(section.plural()));
        let index = entries
            .iter()
            .position(|entry| entry["name"] == name)
            .unwrap_or_else(|| {
                entries.push(json!({"name": name}));
                entries.len() - 1
            });
        fields_mut(
            fields_mut(&mut entries[index])
                .entry(section.singular())
                .or_insert(Value::Null),
        )
    }

    /// Sets these fields of an entry, and leaves its others.
    pub fn set(&mut self, section: Section, name: &str, fields: &Value) {
        self.entry(section, name)
            .extend(fields.as_object().cloned().unwrap_or_default());
    }

    pub fn unset(&mut self, section: Section, name: &str, keys: &[&str]) {
        self.entry(section, name)
            .retain(|key, _| !keys.contains(&key.as_str()));
    }

    pub fn remove(&mut self, section: Section, name: &str) {
        if self.get(section, name).is_some() {
            self.touched.push((section, name.to_owned()));
            items_mut(self.field_mut(section.plural())).retain(|entry| entry["name"] != name);
        }
    }
}
