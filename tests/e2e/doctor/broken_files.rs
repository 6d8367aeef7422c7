//! Makes kubeconfigs that are wrong in one or two places, the same ones for the same seed.

use crate::support::{files, *};
use fastrand::Rng;

/// As they are written in YAML, where many a plain word is not a string.
const SPELLINGS: &[&str] = &[
    "1",
    "-1.5",
    "1e3",
    "0x1F",
    "0o17",
    "1_000",
    "12:30",
    "2024-01-01",
    "99999999999999999999",
    "1e999",
    ".inf",
    "-.Inf",
    ".nan",
    "true",
    "no",
    "Y",
    "~",
    "''",
    "'true'",
    "word",
    "[]",
    "{}",
    "[a]",
    "[1, 2]",
    "[256]",
    "[~]",
    "[[]]",
    "[{}]",
    "[{}, {}]",
    "[{name: 1}]",
    "{a: b}",
    "{a: 1}",
    "{a: [b]}",
    "{1: a}",
    "{~: a}",
    "{[a]: b}",
    "{a: .nan}",
    "{name: a}",
    "{<<: {a: b}}",
    "{<<: a}",
    "{<<: [1]}",
    "*nowhere",
    "&here a",
    "!!str 1",
    "!!int '1'",
    "!!int a",
    "!!bool 'true'",
    "!!null ''",
    "!!binary YQ==",
    "!!binary '*'",
    "!custom a",
    "YQ==",
    "YQ",
    "YQ=",
    "YQ===",
    "Y Q==",
    "\"YQ\\n==\"",
    "YQ==YQ==",
    "-_-_",
    "====",
    "YR==",
    "\"\\q\"",
    "'open",
    "@a",
    "a: b",
    "- a",
];
const PLACEHOLDER: &str = "placeholder-for-a-spelling";

/// Has every field that kubectl knows.
fn complete() -> Value {
    let extensions =
        json!([{"name": "x", "extension": {"a": "b"}}, {"name": "z", "extension": {}}]);
    let data = base64("data");
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1", "command": "true", "args": ["a"],
        "env": [{"name": "A", "value": "b"}], "installHint": "hint", "provideClusterInfo": true,
        "interactiveMode": "Never",
    });
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "a",
        "preferences": {"colors": true, "extensions": extensions},
        "extensions": extensions,
        "clusters": [
            {"name": "a", "cluster": {"server": "https://127.0.0.1:1"}},
            {"name": "b", "cluster": {
                "server": "https://127.0.0.1:2", "tls-server-name": "b", "insecure-skip-tls-verify": false,
                "certificate-authority": "ca", "certificate-authority-data": data,
                "proxy-url": "http://127.0.0.1:3", "disable-compression": true, "extensions": extensions,
            }},
        ],
        "contexts": [
            {"name": "a", "context": {"cluster": "a", "user": "a"}},
            {"name": "b", "context": {"cluster": "b", "user": "b", "namespace": "b", "extensions": extensions}},
        ],
        "users": [
            {"name": "a", "user": {"exec": exec}},
            {"name": "b", "user": {
                "client-certificate": "c", "client-certificate-data": data, "client-key": "k",
                "client-key-data": data, "token": "t", "tokenFile": "f", "as": "u", "as-uid": "i",
                "as-groups": ["g"], "as-user-extra": {"k": ["v"]}, "username": "u", "password": "p",
                "auth-provider": {"name": "oidc", "config": {"k": "v"}}, "extensions": extensions,
            }},
        ],
    })
}

/// JSON pointers to everything below `value`.
fn pointers(value: &Value, prefix: &str) -> Vec<String> {
    let keys: Vec<_> = match value {
        Value::Object(fields) => fields.keys().cloned().collect(),
        Value::Array(items) => (0..items.len()).map(|index| index.to_string()).collect(),
        _ => Vec::new(),
    };
    let below = |key: String| {
        let pointer = format!("{prefix}/{key}");
        let mut found = pointers(value.pointer(&format!("/{key}")).unwrap(), &pointer);
        found.push(pointer);
        found
    };
    keys.into_iter().flat_map(below).collect()
}

pub struct BrokenFile {
    pub text: String,
    /// What was done to it, for a test's message.
    pub damage: Vec<String>,
}

pub fn generate(seed: u64) -> BrokenFile {
    let mut random = Rng::with_seed(seed);
    let (mut config, mut damage) = (complete(), Vec::new());
    let spelling = *random.choice(SPELLINGS).unwrap();
    let (in_structure, in_text) = *random
        .choice(&[(1, 0), (1, 0), (1, 0), (2, 0), (0, 1), (0, 1), (1, 1)])
        .unwrap();
    for _ in 0..in_structure {
        damage.push(damage_structure(&mut config, spelling, &mut random));
    }
    let mut text = files::yaml(&config).replace(PLACEHOLDER, spelling);
    for _ in 0..in_text {
        damage.push(damage_text(&mut text, &mut random));
    }
    BrokenFile { text, damage }
}

fn damage_structure(config: &mut Value, spelling: &str, random: &mut Rng) -> String {
    let pointer = random.choice(pointers(config, "")).unwrap();
    let node = config.pointer_mut(&pointer).unwrap();
    let what = match (random.u8(..8), &mut *node) {
        (0..=2, Value::Array(items)) if !items.is_empty() => {
            items.push(items[0].clone());
            "has an item twice".to_owned()
        }
        (3..=4, Value::Array(items)) => {
            items.push(PLACEHOLDER.into());
            format!("has the item {spelling}")
        }
        (0..=1, Value::Object(fields)) if !fields.is_empty() => {
            let key = random.choice(fields.keys()).unwrap().clone();
            fields.remove(&key);
            format!("lacks {key}")
        }
        (2, Value::Object(fields)) => {
            let known = random.choice(fields.keys());
            let key = known.map_or("other".to_owned(), |key| key.to_uppercase());
            fields.insert(key.clone(), PLACEHOLDER.into());
            format!("has {key}: {spelling}")
        }
        (5, _) => {
            *node = json!([node]);
            "is inside a list".to_owned()
        }
        (6, _) => {
            *node = json!({"inner": node});
            "is inside a mapping".to_owned()
        }
        _ => {
            *node = PLACEHOLDER.into();
            format!("is {spelling}")
        }
    };
    format!("{pointer} {what}")
}

fn damage_text(text: &mut String, random: &mut Rng) -> String {
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    let index = random.usize(..lines.len());
    let line = lines[index].clone();
    let (what, replacement) = match random.u8(..9) {
        0 => ("twice", format!("{line}\n{line}")),
        1 => ("blanked", String::new()),
        2 => ("indented", format!("  {line}")),
        3 => ("outdented", line.replacen("  ", "", 1)),
        4 => ("with a tab", line.replacen(' ', "\t", 1)),
        5 => ("without its colon", line.replacen(':', "", 1)),
        6 => ("after a document marker", format!("---\n{line}")),
        _ => {
            text.truncate(random.usize(..text.len()));
            return format!("cut after {:?}", text.lines().last().unwrap_or_default());
        }
    };
    lines[index] = replacement;
    *text = lines.join("\n") + "\n";
    format!("line {} {line:?} {what}", index + 1)
}
