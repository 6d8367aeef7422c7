//! The fields of an entry that name other files.

use super::{
    fields::{fields_mut, is_set, text},
    secret,
};
use crate::{
    report::{Code, Result},
    sys::{
        digest::{from_base64, to_base64},
        fs,
    },
};
use serde_json::Value;
use std::path::{Path, PathBuf};

/// A field that names a file, and the field that holds the content in its place.
type FileField = (&'static str, &'static str);

const TOKEN: FileField = ("tokenFile", "token");
const PEM_FIELDS: [FileField; 3] = [
    ("certificate-authority", "certificate-authority-data"),
    ("client-certificate", "client-certificate-data"),
    ("client-key", "client-key-data"),
];

fn file_fields() -> impl Iterator<Item = FileField> {
    PEM_FIELDS.into_iter().chain([TOKEN])
}

/// JSON pointers to the relative paths in a body. A command without a separator is looked up on PATH.
fn relative_paths(body: &Value) -> Vec<String> {
    let is_relative = |path: &str| Path::new(path).is_relative();
    let mut pointers: Vec<_> = file_fields()
        .filter(|(key, _)| text(body, key).is_some_and(is_relative))
        .map(|(key, _)| format!("/{key}"))
        .collect();
    let command = text(&body["exec"], "command").unwrap_or_default();
    if command.contains(std::path::is_separator) && is_relative(command) {
        pointers.push("/exec/command".to_owned());
    }
    pointers
}

/// A body whose paths mean the same from anywhere. kubectl takes them from the kubeconfig's
/// `directory`, which must be absolute.
pub fn anchored(body: &Value, directory: &Path) -> Result<Value> {
    into_anchored(body.clone(), directory)
}

pub fn into_anchored(mut body: Value, directory: &Path) -> Result<Value> {
    fields_mut(&mut body);
    for pointer in relative_paths(&body) {
        let Some(Value::String(path)) = body.pointer_mut(&pointer) else {
            continue;
        };
        let absolute: PathBuf = directory.join(&path).components().collect();
        *path = absolute.into_os_string().into_string().map_err(|_| {
            Code::Kubeconfig
                .error(format!(
                    "`{}` is a path under {}, whose name is not UTF-8 and cannot be written in a kubeconfig",
                    &pointer[1..],
                    directory.display()
                ))
                .hint("move the kubeconfig and its files to a directory with a UTF-8 name")
        })?;
    }
    Ok(body)
}

/// Gives `body`, which is anchored, the relative paths of `written` wherever they mean the same file.
pub fn keep_spelling(body: &mut Value, written: &Value, directory: &Path) -> Result<()> {
    let meant = anchored(written, directory)?;
    for pointer in relative_paths(written) {
        if let (Some(field), Some(relative)) =
            (body.pointer_mut(&pointer), written.pointer(&pointer))
            && meant.pointer(&pointer) == Some(field)
        {
            field.clone_from(relative);
        }
    }
    Ok(())
}

/// Replaces the references to the chosen files by their content.
pub fn embed(body: &mut Value, is_chosen: impl Fn(&Path) -> bool) -> Result<()> {
    for (key, inline) in file_fields() {
        let path = text(body, key).map(Path::new);
        let Some(path) = path.filter(|path| is_chosen(path)) else {
            continue;
        };
        let content = if (key, inline) == TOKEN {
            read_token(path)?
        } else {
            to_base64(&read(path, key, inline)?)
        };
        let fields = fields_mut(body);
        fields.shift_remove(key);
        fields.insert(inline.to_owned(), content.into());
    }
    Ok(())
}

/// The names of a file's field and of its inline twin, if a body sets both. Clients reject that.
pub fn set_twice(body: &Value) -> Option<FileField> {
    let mut fields = PEM_FIELDS.into_iter();
    fields.find(|(key, inline)| is_set(body, key) && is_set(body, inline))
}

/// The certificate or key that the field `key` names, or that its `-data` twin holds.
pub(super) fn read_pem(body: &Value, key: &str) -> Result<Option<Vec<u8>>> {
    let inline = format!("{key}-data");
    if let Some(data) = text(body, &inline) {
        let not_base64 = || Code::Kubeconfig.error(format!("`{inline}` is not base64"));
        return from_base64(data).map(Some).ok_or_else(not_base64);
    }
    let path = text(body, key).map(Path::new);
    path.map(|path| read(path, key, &inline)).transpose()
}

pub fn read_token(path: &Path) -> Result<String> {
    let (key, inline) = TOKEN;
    let bytes = read(path, key, inline)?;
    Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
}

/// The only place that reads such a file, as the "path" may be the secret itself, pasted there.
fn read(path: &Path, key: &str, inline: &str) -> Result<Vec<u8>> {
    fs::read_small(path).map_err(|cause| {
        if secret::is_plainly_a_path(&path.to_string_lossy()) {
            Code::Kubeconfig
                .error(format!("cannot read {}: {cause}", path.display()))
                .hint(format!("check the path in `{key}`, and its permissions"))
        } else {
            Code::Kubeconfig
                .error(format!("cannot read the file that `{key}` names: {cause}"))
                .hint(format!(
                    "`{key}` takes a path; the content itself belongs in `{inline}`"
                ))
        }
    })
}
