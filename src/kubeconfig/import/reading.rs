//! Reads the kubeconfig that is to be imported, and refuses one that is not whole.

use super::request::Incoming;
use crate::{
    kubeconfig::{
        document::Document,
        files::{Files, Member, References},
        model::{Section, paths},
        yaml::SyntaxError,
    },
    report::{Code, Result},
};
use std::path::Path;

const NOTHING_IMPORTED: &str = "nothing was imported; check what produced it";

pub struct Import {
    pub contexts: Vec<Incoming>,
    pub current: Option<String>,
    /// Warnings about the entries that are not imported.
    pub warnings: Vec<String>,
}

impl Import {
    /// Relative paths in it start at `path`'s directory. An `alias` takes only the current context, and
    /// names it, its cluster and its user.
    pub fn parse(bytes: Vec<u8>, path: &Path, alias: Option<&str>) -> Result<Self> {
        let config = parse_strictly(bytes, path)?.config();
        let files = Files {
            members: vec![Member::new(path, Some(config))],
        };
        let mut names: Vec<_> = files.names(Section::Context).collect();
        let current = match names[..] {
            [] => {
                let problem = format!("{} is empty or has no context", path.display());
                return Err(Code::Kubeconfig.error(problem).hint(NOTHING_IMPORTED));
            }
            [only] => Some(only),
            _ => files.current().filter(|current| names.contains(current)),
        };
        let mut warnings = unused_entries(&files);
        if alias.is_some() {
            let chosen = current.ok_or_else(|| {
                Code::Usage
                    .error(
                        "--alias names one context, but the import has several and no current one",
                    )
                    .hint("import it without --alias")
            })?;
            if names.len() > 1 {
                warnings.push(format!(
                    "importing only the current context `{chosen}` of {}, as --alias names one",
                    names.len()
                ));
            }
            names = vec![chosen];
        }
        let incoming = |name: &&str| {
            let bodies = files
                .resolve(name)
                .map_err(|error| error.about(path.display()))?;
            let named = |own: &str| alias.unwrap_or(own).to_owned();
            Ok(Incoming {
                name: named(name),
                cluster_name: bodies.context().cluster().map(named).unwrap_or_default(),
                user_name: bodies.context().user().map(named),
                bodies,
            })
        };
        Ok(Self {
            contexts: names.iter().map(incoming).collect::<Result<_>>()?,
            current: alias.or(current).map(str::to_owned),
            warnings,
        })
    }

    /// Embeds the content of referenced files that are about to be deleted.
    pub fn embed_files(&mut self, vanishes: impl Fn(&Path) -> bool) -> Result<()> {
        for Incoming { bodies, name, .. } in &mut self.contexts {
            paths::embed(&mut bodies.cluster, &vanishes)?;
            paths::embed(&mut bodies.user, &vanishes)?;
            let command = bodies.user().exec().and_then(|exec| exec.command());
            if command.is_some_and(|command| vanishes(Path::new(command))) {
                return Err(Code::Kubeconfig
                    .error(format!(
                        "the exec command of context `{name}` is in a temporary directory that is about to be deleted"
                    ))
                    .hint("run the command with KUBECONFIG in a permanent directory, and import that file"));
            }
        }
        Ok(())
    }
}

fn parse_strictly(bytes: Vec<u8>, path: &Path) -> Result<Document> {
    let refusal = |error: SyntaxError| error.in_file(path).hint(NOTHING_IMPORTED);
    let document = Document::parse_whole(bytes).map_err(refusal)?;
    if let Some(error) = document.unread_part() {
        let hint = "nothing was imported; import each kubeconfig on its own";
        return Err(error.in_file(path).hint(hint));
    }
    match document.problems().first() {
        Some(problem) => Err(refusal(problem.located(document.tree()))),
        None => Ok(document),
    }
}

fn unused_entries(files: &Files) -> Vec<String> {
    let references = References::of(files);
    let mut warnings = Vec::new();
    for section in Section::REFERENCED {
        let is_unused = |name: &&str| references.to(section, name).is_empty();
        for name in files.names(section).filter(is_unused) {
            warnings.push(format!(
                "leaving out {} `{name}`, which no context uses",
                section.singular()
            ));
        }
    }
    warnings
}
