//! The fields of an entry that name other files.

use super::config::{fields_mut, text};
use crate::{
    error::{Code, IoContext, Result},
    fs,
    text::{from_base64, to_base64},
};
use serde_json::Value;
use std::path::Path;

/// Each field that names a file, and the one that holds the content in its place.
pub const FILE_FIELDS: [(&str, &str); 4] = [
    ("certificate-authority", "certificate-authority-data"),
    ("client-certificate", "client-certificate-data"),
    ("client-key", "client-key-data"),
    ("tokenFile", "token"),
];

/// Makes paths mean the same from anywhere. kubectl takes them from the kubeconfig's directory.
pub fn anchor(body: &mut Value, directory: &Path) {
    let absolute = |field: &mut Value| {
        if let Some(path) = field.as_str().filter(|path| !path.is_empty()) {
            let path = directory.join(path);
            *field = std::path::absolute(&path)
                .unwrap_or(path)
                .to_string_lossy()
                .into();
        }
    };
    for (file, _) in FILE_FIELDS {
        body.get_mut(file).map(absolute);
    }
    let is_path = |command: &&mut Value| {
        command
            .as_str()
            .is_some_and(|command| command.contains(std::path::is_separator))
    };
    body.pointer_mut("/exec/command")
        .filter(is_path)
        .map(absolute);
}

/// Replaces the references to the chosen files by their content.
pub fn embed(body: &mut Value, chosen: impl Fn(&Path) -> bool) -> Result<()> {
    for (file, inline) in FILE_FIELDS {
        let Some(path) = text(body, file).map(Path::new).filter(|path| chosen(path)) else {
            continue;
        };
        let bytes = fs::read_small(path).reading(path, Code::Kubeconfig)?;
        let content = if inline == "token" {
            String::from_utf8_lossy(&bytes).trim().to_owned()
        } else {
            to_base64(&bytes)
        };
        let fields = fields_mut(body);
        fields.shift_remove(file);
        fields.insert(inline.to_owned(), content.into());
    }
    Ok(())
}

/// The certificate or key that `field` names, or that its `-data` twin holds.
pub fn pem(body: &Value, field: &str) -> Result<Option<Vec<u8>>> {
    match (
        text(body, &format!("{field}-data")),
        text(body, field).map(Path::new),
    ) {
        (Some(data), _) => from_base64(data)
            .map(Some)
            .ok_or_else(|| Code::Kubeconfig.error(format!("`{field}-data` is not base64"))),
        (None, Some(path)) => fs::read_small(path)
            .reading(path, Code::Kubeconfig)
            .map(Some),
        (None, None) => Ok(None),
    }
}
