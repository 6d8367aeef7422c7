//! A kubeconfig's bytes, parsed. Bytes in, bytes out.

use super::{
    config::{Config, Section},
    problems,
    yaml::{Id, Kind, SIZE_LIMIT, SyntaxError, Tree},
};
use crate::{
    encoding::{self, Encoding},
    error::{Code, Error},
};
use serde_json::Value;
use std::path::Path;

pub struct Document {
    pub tree: Tree,
    encoding: Encoding,
}

impl SyntaxError {
    pub fn in_file(self, path: &Path) -> Error {
        Code::Kubeconfig.error(format!(
            "{}, line {}: {}",
            path.display(),
            self.line,
            self.cause
        ))
    }
}

impl Document {
    pub fn parse(bytes: &[u8]) -> Result<Self, SyntaxError> {
        let not_text = |line| SyntaxError {
            line,
            cause: "not UTF-8 or UTF-16 text".to_owned(),
        };
        let (text, encoding) = encoding::decode(bytes).map_err(not_text)?;
        let document = Self {
            tree: Tree::parse(text)?,
            encoding,
        };
        document.check_outline()?;
        Ok(document)
    }

    fn check_outline(&self) -> Result<(), SyntaxError> {
        let tree = &self.tree;
        let Some(root) = tree.root() else {
            return Ok(());
        };
        let fault = |id, cause: String| {
            Err(SyntaxError {
                line: tree.line(id),
                cause,
            })
        };
        let is_null = |id| tree.means(id, &Value::Null);
        if !matches!(tree.nodes[root].kind, Kind::Mapping(_)) && !is_null(root) {
            return fault(
                root,
                "not a kubeconfig: expected keys such as `clusters` and `contexts`".to_owned(),
            );
        }
        for (key, expected) in [("kind", "Config"), ("apiVersion", "v1")] {
            if let Some(id) = tree
                .get(root, key)
                .filter(|id| !is_null(*id) && !["", expected].contains(&tree.key(*id)))
            {
                return fault(id, format!("not a kubeconfig: `{key}` is not `{expected}`"));
            }
        }
        for section in Section::ALL {
            let Some(list) = tree.get(root, section.plural()).filter(|id| !is_null(*id)) else {
                continue;
            };
            if !matches!(tree.nodes[tree.resolve(list)].kind, Kind::Sequence(_)) {
                return fault(list, format!("`{}` is not a list", section.plural()));
            }
        }
        Ok(())
    }

    /// Also fails if the text parses and yet stops in the middle of an entry.
    pub fn parse_whole(bytes: &[u8]) -> Result<Self, SyntaxError> {
        Self::parse(bytes).and_then(|document| document.check_whole().map(|()| document))
    }

    fn check_whole(&self) -> Result<(), SyntaxError> {
        let tree = &self.tree;
        let last_list = tree.root().and_then(|root| tree.pairs(root).last());
        let last_list = last_list.filter(|[key, _]| {
            Section::ALL
                .iter()
                .any(|section| section.plural() == tree.key(*key))
        });
        match last_list.and_then(|[_, list]| tree.items(*list).last()) {
            Some(&entry)
                if tree.nodes[entry].end >= tree.text.trim_end_matches(' ').len()
                    && tree.get(entry, "name").is_none() =>
            {
                Err(self.cut_off())
            }
            _ => Ok(()),
        }
    }

    /// What kubectl would pass over, as when two kubeconfigs are joined into one text.
    pub fn unread_part(&self) -> Option<SyntaxError> {
        let (tree, root) = (&self.tree, self.tree.root()?);
        let is_overridden = |[key, value]: &&[Id; 2]| {
            Section::ALL
                .iter()
                .any(|section| section.plural() == tree.key(*key))
                && tree.get(root, tree.key(*key)) != Some(*value)
        };
        if let Some([key, _]) = tree.pairs(root).iter().find(is_overridden) {
            return Some(SyntaxError {
                line: tree.line(*key),
                cause: format!(
                    "`{}` stands twice, and only the last would count",
                    tree.key(*key)
                ),
            });
        }
        let mut at = tree.skip_trivia(tree.nodes[root].end);
        while ["---", "..."]
            .iter()
            .any(|marker| tree.text[at..].starts_with(marker))
        {
            at = tree.skip_trivia(at + 3);
        }
        let line = encoding::line_at(tree.text.as_bytes(), at);
        (at < tree.text.len()).then(|| SyntaxError {
            line,
            cause: "a second document begins".to_owned(),
        })
    }

    pub fn cut_off(&self) -> SyntaxError {
        let line = encoding::line_at(self.tree.text.as_bytes(), usize::MAX);
        SyntaxError {
            line,
            cause: "the file is cut off in the middle of an entry".to_owned(),
        }
    }

    pub fn config(&self) -> Config {
        Config::new(
            self.tree
                .root()
                .map_or(Value::Null, |root| self.tree.value(root)),
        )
    }

    /// The document that has `config`'s value, or `None` if this one has.
    pub fn edited(&self, config: &Config) -> Result<Option<Self>, SyntaxError> {
        if !config.touched.is_empty() {
            let touched = |flaw: &problems::EntryProblem| {
                config
                    .touched
                    .iter()
                    .any(|(section, name)| *section == flaw.section && *name == flaw.name)
            };
            if let Some(flaw) = problems::find(self)
                .into_iter()
                .find(|flaw| flaw.severity == problems::Severity::Ambiguous && touched(flaw))
            {
                return Err(flaw.fault(self));
            }
        }
        if config.value.is_null() {
            return Ok(None);
        }
        match self.tree.edited(&config.value)? {
            Some(tree) if tree.text.len() > SIZE_LIMIT => Err(SyntaxError {
                line: 1,
                cause: format!(
                    "the result would pass the limit of {} MiB",
                    SIZE_LIMIT >> 20
                ),
            }),
            tree => Ok(tree.map(|tree| Self {
                tree,
                encoding: self.encoding,
            })),
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        encoding::encode(std::rc::Rc::unwrap_or_clone(self.tree.text), self.encoding)
    }
}
