//! A kubeconfig's bytes, parsed. Bytes in, bytes out.

use super::{
    model::{Config, FileChanges, Section},
    problems::{self, EntryProblem, Severity},
    reinstate::reinstate,
    yaml::{EditedList, NodeId, SIZE_LIMIT, SyntaxError, Tree},
};
use crate::sys::encoding::{self, Encoding};
use serde_json::Value;
use std::{
    borrow::Cow,
    sync::{Arc, OnceLock},
};

pub struct Document {
    tree: Arc<Tree>,
    problems: OnceLock<Vec<EntryProblem>>,
    encoding: Encoding,
}

impl Document {
    pub fn parse(bytes: Vec<u8>) -> Result<Self, SyntaxError> {
        let not_text = |line| SyntaxError::new(line, "not UTF-8 or UTF-16 text");
        let (text, encoding) = encoding::decode(bytes).map_err(not_text)?;
        let document = Self {
            tree: Arc::new(Tree::parse(text)?),
            problems: OnceLock::new(),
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
        let is_set = |id: &NodeId| !tree.equals(*id, &Value::Null);
        if !tree.is_mapping(root) && is_set(&root) {
            let cause = "not a kubeconfig: expected keys such as `clusters` and `contexts`";
            return Err(tree.error_at(root, cause));
        }
        for (key, expected) in [("kind", "Config"), ("apiVersion", "v1")] {
            if let Some(id) = tree.get(root, key).filter(is_set)
                && !["", expected].contains(&tree.text_of(id))
            {
                let cause = format!("not a kubeconfig: `{key}` is not `{expected}`");
                return Err(tree.error_at(id, cause));
            }
        }
        for key in Section::ALL.map(Section::plural) {
            if let Some(list) = tree.get(root, key).filter(is_set)
                && !tree.is_sequence(list)
            {
                return Err(tree.error_at(list, format!("`{key}` is not a list")));
            }
        }
        Ok(())
    }

    /// Also fails if the text parses and yet stops in the middle of an entry.
    pub fn parse_whole(bytes: Vec<u8>) -> Result<Self, SyntaxError> {
        let document = Self::parse(bytes)?;
        match document.ends_inside_an_entry() {
            true => Err(document.cut_off()),
            false => Ok(document),
        }
    }

    fn ends_inside_an_entry(&self) -> bool {
        let tree = &self.tree;
        let last_list = tree.root().and_then(|root| tree.pairs(root).last());
        let last_list = last_list.filter(|[key, _]| Section::of_list(tree.text_of(*key)).is_some());
        let Some(&entry) = last_list.and_then(|[_, list]| tree.items(*list).last()) else {
            return false;
        };
        let ends_without_a_line_break =
            tree.nodes[entry].end >= tree.text.trim_end_matches(' ').len();
        let is_unfinished = || match tree.get(entry, "name") {
            None => true,
            Some(name) => self.problems().iter().any(|problem| {
                matches!(&problem.entry, Some((_, own)) if own == tree.text_of(name))
                    && problem.severity == Severity::Fatal
                    && problem.located(tree).line >= tree.line(entry)
            }),
        };
        ends_without_a_line_break && is_unfinished()
    }

    /// What kubectl would pass over, as when two kubeconfigs are joined into one text.
    pub fn unread_part(&self) -> Option<SyntaxError> {
        let (tree, root) = (&self.tree, self.tree.root()?);
        let is_overridden = |[key, value]: &&[NodeId; 2]| {
            Section::of_list(tree.text_of(*key)).is_some()
                && tree.get(root, tree.text_of(*key)) != Some(*value)
        };
        if let Some(&[key, _]) = tree.pairs(root).iter().find(is_overridden) {
            let list = tree.text_of(key);
            let cause = format!("`{list}` appears twice, and kubectl would read only the last one");
            return Some(tree.error_at(key, cause));
        }
        let mut at = tree.skip_trivia(tree.nodes[root].end);
        while let Some("---" | "...") = tree.text.get(at..at + 3) {
            at = tree.skip_trivia(at + 3);
        }
        let line = encoding::line_at(tree.text.as_bytes(), at);
        (at < tree.text.len()).then(|| SyntaxError::new(line, "a second document begins"))
    }

    pub fn cut_off(&self) -> SyntaxError {
        let line = encoding::line_at(self.tree.text.as_bytes(), usize::MAX);
        SyntaxError::new(line, "the file is cut off in the middle of an entry")
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    pub fn config(&self) -> Config {
        Config::of(&self.tree)
    }

    pub fn problems(&self) -> &[EntryProblem] {
        self.problems.get_or_init(|| problems::find(&self.tree))
    }

    /// The bytes that it was parsed from.
    pub fn bytes(&self) -> Cow<'_, [u8]> {
        match self.encoding {
            Encoding::Utf8 => self.tree.text.as_bytes().into(),
            encoding => encoding::encode(self.tree.text.to_string(), encoding).into(),
        }
    }

    /// The bytes with these changes made, or `None` if they change nothing.
    pub fn edited(&self, changes: &FileChanges) -> Result<Option<Vec<u8>>, SyntaxError> {
        let is_in_the_way = |problem: &&EntryProblem| {
            let is_touched =
                |(section, name): &(Section, String)| changes.get(*section, name).is_some();
            problem.severity == Severity::Ambiguous
                && problem.entry.as_ref().is_some_and(is_touched)
        };
        if let Some(problem) = self.problems().iter().find(is_in_the_way) {
            return Err(problem.located(&self.tree));
        }
        let text = match self.edited_in_excerpt(changes) {
            Some(text) => text,
            None => self.edited_whole(changes)?,
        };
        let text = text.map(|text| self.with_former_texts(text, changes));
        if text.as_ref().is_some_and(|text| text.len() > SIZE_LIMIT) {
            let cause = format!(
                "the result would pass the limit of {} MiB",
                SIZE_LIMIT >> 20
            );
            return Err(SyntaxError::new(1, cause));
        }
        Ok(text.map(|text| encoding::encode(text, self.encoding)))
    }

    /// The edited text, with the entries that have come back spelt as they were, if that means the same.
    fn with_former_texts(&self, mut text: String, changes: &FileChanges) -> String {
        let Some(earlier) = &changes.earlier else {
            return text;
        };
        let meaning = |tree: &Tree| {
            let mut value = tree.value(tree.root()?);
            for section in Section::ALL {
                if let Some(Value::Array(list)) = value.get_mut(section.plural()) {
                    list.sort_by_cached_key(|item| item["name"].to_string());
                }
            }
            Some(value)
        };
        let before = self.config();
        for section in Section::ALL {
            let attempt = || {
                let plain = Tree::parse(text.clone()).ok()?;
                let former =
                    reinstate(&plain, earlier, section, |name| !before.has(section, name))?;
                let former = Self::parse(former.into_bytes()).ok()?;
                // A context can have come back with another name for its cluster or user.
                let former = match former.edited_whole(changes).ok()? {
                    Some(mended) => Tree::parse(mended).ok()?.into(),
                    None => former.tree,
                };
                (meaning(&former)? == meaning(&plain)?).then(|| former.text.to_string())
            };
            text = attempt().unwrap_or(text);
        }
        text
    }

    /// Parses only the entries around the changes. Whenever this returns `Some`, it agrees with
    /// [`Self::edited_whole`], as a property test and the fuzzer check.
    pub fn edited_in_excerpt(&self, changes: &FileChanges) -> Option<Option<String>> {
        // Entries are told apart by their names, which a faulty file does not allow.
        if !self.problems().is_empty() {
            return None;
        }
        let tree = &self.tree;
        let edited_list = |section: Section| {
            let list = tree.get(tree.root()?, section.plural())?;
            let is_touched = |item: &NodeId| {
                let name = tree.get(*item, "name");
                name.is_none_or(|name| changes.get(section, tree.text_of(name)).is_some())
            };
            let is_touched = tree.items(list).iter().map(is_touched).collect();
            Some(EditedList { list, is_touched })
        };
        let lists: Vec<_> = Section::ALL.into_iter().filter_map(edited_list).collect();
        tree.edited_in_excerpt(&lists, |value| changes.apply_to_value(value))
    }

    /// Builds the whole value, and parses the whole result again.
    pub fn edited_whole(&self, changes: &FileChanges) -> Result<Option<String>, SyntaxError> {
        self.tree.edited(|value| changes.apply_to_value(value))
    }
}
