//! Keeps the files that a rescue adds from changing the plan in any other way.
//!
//! They are written among the user's files, so whatever reads the directory sees them too. A call of
//! `fileset` is overridden by one that leaves them out. Any other reader, such as `archive_file`, is
//! caught afterwards, by comparing the plans with and without the files.

use super::for_each::ForEach;
use crate::terraform::{
    address::Address,
    analysis::PlanAnalysis,
    catalog::provider_of,
    config::Configuration,
    hcl::{self, quoted},
    plan::{Action, Change},
};
use std::rc::Rc;

/// A regular expression for every name that `run` may give one of its files.
const OUR_NAMES: &str = r"(^|[/.])kubemoor(_*|_override)\.tf$";

/// Finds a resource, outside the Kubernetes providers, to which the rescued plan does more than the plan
/// without our files. Doing less is fine, since more values are known in the rescued plan.
/// Any resource counts whose planned value has come to name one of our files.
pub fn side_effect<'a>(
    without_files: &PlanAnalysis,
    rescued: &'a PlanAnalysis,
) -> Option<&'a Address> {
    let earlier = &without_files.changes;
    let does_more = |change: &&Rc<Change>| match earlier.at(&change.address) {
        // A failed plan omits all instances of the blocks that depend on the failure. So a missing
        // instance is new only if the plan has other instances of its block.
        [] => !earlier.named(&change.address.block()).is_empty(),
        before => before.iter().all(|before| weight(before) < weight(change)),
    };
    let lists_our_files = |change: &Rc<Change>| {
        let before = earlier.at(&change.address);
        change.names_a_rescue_file && !before.iter().any(|before| before.names_a_rescue_file)
    };
    let is_outside = |change: &Change| provider_of(change.address.resource_type()).is_none();
    let mut changes = (rescued.plan.changes.iter()).filter(|change| change.changes_an_object());
    let changed =
        changes.find(|change| lists_our_files(change) || is_outside(change) && does_more(change));
    changed.map(|change| &change.address)
}

fn weight(change: &Change) -> u8 {
    match change.action {
        Action::Nothing | Action::Read => 0,
        Action::Update => 1,
        Action::Create | Action::Replace | Action::Delete => 2,
    }
}

/// Tells the rescue's files from the user's by their names.
pub struct OurFiles {
    pattern: String,
    /// The quoted names of the user's own files that may match the pattern.
    lookalikes: Vec<String>,
}

impl OurFiles {
    pub fn new(configuration: &Configuration, copied: &[&ForEach]) -> Self {
        let files = (configuration.modules.values()).flat_map(|module| &module.files);
        let lookalikes = files.filter(|file| file.name.contains("kubemoor"));
        let copies = copied
            .iter()
            .map(|copy| format!(r"|(^|/)\Q{}\E$", copy.file));
        Self {
            pattern: OUR_NAMES.to_owned() + &copies.collect::<String>(),
            lookalikes: lookalikes.map(|file| quoted(&file.name)).collect(),
        }
    }

    /// Rewrites each call of `fileset` in an expression that could match our files.
    pub fn hide_from_fileset(&self, source: &mut String) {
        if !source.contains("fileset") {
            return;
        }
        let calls = hcl::calls_of("fileset", source);
        let mut done_from = source.len();
        for call in calls.into_iter().rev() {
            if call.end > done_from {
                continue;
            }
            let text = &source[call.clone()];
            if may_match_our_files(text) && !text.contains("...") {
                let filtered = self.left_out_of(text);
                done_from = call.start;
                source.replace_range(call, &filtered);
            }
        }
    }

    /// Our files are gone when the plan is applied, and newer versions of Terraform fail a call whose
    /// result has changed since the plan. `try` then falls back on a call that spells the same directory
    /// differently.
    fn left_out_of(&self, call: &str) -> String {
        let (pattern, lookalikes) = (quoted(&self.pattern), self.lookalikes.join(", "));
        let ours = format!(
            "[for name in {call} : name if can(regex({pattern}, name)) && !contains([{lookalikes}], basename(name))]"
        );
        let arguments = call.split_once('(').map_or("", |(_, rest)| rest);
        let arguments = arguments.strip_suffix(')').unwrap_or(arguments);
        let respelled =
            format!(r#"[for index, value in [{arguments}] : index == 0 ? "${{value}}/." : value]"#);
        format!("try(setsubtract({call}, {ours}), fileset({respelled}...))")
    }
}

/// Returns false only if the call's pattern plainly ends in another extension than `.tf` or `.tofu`.
fn may_match_our_files(call: &str) -> bool {
    let arguments = call.trim_end_matches(|last: char| last.is_whitespace() || ",)".contains(last));
    let pattern = arguments
        .strip_suffix('"')
        .filter(|_| call.matches('(').count() == 1);
    let extension = pattern.and_then(|pattern| pattern.rsplit_once('.'));
    extension.is_none_or(|(_, extension)| {
        ["tf", "tofu"].contains(&extension) || !extension.chars().all(char::is_alphanumeric)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::terraform::rescue::{builder::FilesBuilder, rewriter::Rewriter};

    fn overrides(hcl: &str) -> String {
        let configuration = Configuration::of_texts(&[("", "main.tf", hcl)]);
        let mut builder = FilesBuilder::new(&configuration);
        Rewriter::new(&configuration, Vec::new(), Vec::new()).add_overrides(&mut builder);
        let mut files = builder.into_files(false, |_| String::new());
        files.modules.remove(0).overrides
    }

    #[test]
    fn only_a_call_that_could_match_our_files_is_overridden() {
        for value in [
            r#"fileset(path.module, "*.yaml")"#,
            r#""fileset(path.module, \"*\")""#,
            r#"my_fileset(path.module, "*")"#,
        ] {
            assert_eq!(
                overrides(&format!("locals {{ a = {value} }}")),
                "",
                "{value}"
            );
        }
        for pattern in [r#""*.tf""#, r#""**""#, r#""*.{tf,yaml}""#, "var.pattern"] {
            let text = overrides(&format!(
                "locals {{ a = \"${{length(fileset(path.module, {pattern}))}}\" }}"
            ));
            assert!(text.contains("${length(try(setsubtract(fileset("), "{text}");
            assert!(hcl::parse("a.tf", &text).is_ok(), "{text}");
        }
    }

    #[test]
    fn all_nested_blocks_of_a_type_are_written_again_and_no_other_argument() {
        let text = overrides(
            "resource \"a\" \"b\" {\nname = 1\npart { c = 2 }\npart { c = fileset(\".\", \"*\") }\n}\n",
        );
        let body = &hcl::parse("a.tf", &text).unwrap().blocks[0].body;
        assert_eq!(Vec::from_iter(body.names()), ["part", "part"]);
    }
}
