//! `config rename`.

use super::editor::Editor;
use crate::{
    args::config::Rename, environment::Environment, error::Result, kubeconfig::edit::Edit,
};

pub fn run(args: &Rename, environment: &Environment) -> Result<()> {
    let editor = Editor::new(&args.writing, environment)?;
    let Rename { old, new, .. } = args;
    let outcome = editor.apply_simply(|| Edit::Rename {
        old: old.clone(),
        new: new.clone(),
    })?;
    editor.announce(&outcome, &format!("renamed context `{old}` to `{new}`"));
    Ok(())
}
