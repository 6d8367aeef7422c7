//! Finds each `namespace` key that kubectl silently ignores, because it is not in the body of a context.

use crate::{
    kubeconfig::{
        model::Section,
        yaml::{NodeId, Tree},
    },
    report::diagnostic::Diagnostic,
};
use std::path::Path;

pub fn namespaces(tree: &Tree, file: &Path) -> Vec<Diagnostic> {
    let Some(root) = tree.root() else {
        return Vec::new();
    };
    let mut diagnostics = Vec::new();
    let mut check = |mapping: NodeId, place: &dyn Fn() -> String| {
        if let Some(value) = tree.get(mapping, "namespace") {
            let headline = format!("kubectl ignores the `namespace` {}", place());
            diagnostics.push(
                Diagnostic::warning(headline)
                    .detail(format!("it is on line {} of {}", tree.line(value), file.display()))
                    .advise("move it under the `context:` key of a context, beside `cluster` and `user`"),
            );
        }
    };
    check(root, &|| "at the top level of the file".to_owned());
    for section in Section::ALL {
        let (kind, list) = (section.singular(), tree.get(root, section.plural()));
        for &item in list.map_or(&[][..], |list| tree.items(list)) {
            let name = tree.get_string(item, "name").unwrap_or_default();
            check(item, &|| format!("beside the name of {kind} `{name}`"));
            if let Some(body) = tree.get(item, kind).filter(|_| section != Section::Context) {
                check(body, &|| format!("in {kind} `{name}`"));
            }
        }
    }
    diagnostics
}
