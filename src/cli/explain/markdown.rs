//! The report as a comment on a pull request. No name can turn into markup, a link or a mention.

use super::explanation::Explanation;
use crate::{
    report::{
        diagnostic::{Cure, Diagnostic, Language},
        text::{count, one_line, printable},
    },
    terraform::address::find_unquoted,
};

/// GitHub refuses a comment of more than 65,536 characters.
const LONGEST_COMMENT: usize = 60_000;
const MOST_RESOURCES: usize = 50;

pub fn render(explanation: &Explanation) -> String {
    let mut comment = format!("### kubemoor: {}\n", explanation.verdict);
    for (shown, finding) in explanation.findings.iter().enumerate() {
        let section = section(finding);
        if comment.len() + section.len() > LONGEST_COMMENT {
            let rest = count(explanation.findings.len() - shown, "more finding");
            comment +=
                &format!("\nThis comment has no room for {rest}. The text output has them all.\n");
            break;
        }
        comment += &section;
    }
    if let Some(caveat) = explanation.caveat {
        comment += &format!("\n{}\n", inline(caveat));
    }
    comment
}

fn section(finding: &Diagnostic) -> String {
    let label = finding.code.map_or("Warning", |_| "Problem");
    let headline = inline(&finding.marked_headline());
    let mut blocks = vec![format!("**{label}:** {headline}")];
    let place = (finding.place.iter()).map(|place| format!("at {}", code(&place.to_string())));
    let details = finding.details.iter().map(|detail| inline(detail));
    blocks.extend(list(place.chain(details)));

    let affected = &finding.subject.affected;
    let hidden = affected.len().saturating_sub(MOST_RESOURCES);
    let shown = affected.iter().take(MOST_RESOURCES).map(|name| code(name));
    if let Some(resources) = list(shown.chain((hidden > 0).then(|| format!("and {hidden} more")))) {
        let title = if finding.loses_affected() {
            "**Would be lost**"
        } else {
            "**Affected**"
        };
        blocks.extend([title.to_owned(), resources]);
    }
    if let Some(cures) = list(finding.cures.iter().map(cure)) {
        blocks.extend(["**Cure**".to_owned(), cures]);
    }
    format!("\n{}\n", blocks.join("\n\n"))
}

fn list(items: impl Iterator<Item = String>) -> Option<String> {
    let lines: Vec<_> = items
        .map(|item| format!("- {}", item.replace('\n', "\n  ")))
        .collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

fn cure(cure: &Cure) -> String {
    let (advice, paste) = cure.parts();
    let Some(paste) = paste else {
        return inline(advice);
    };
    let is_hcl = matches!(cure, Cure::Guided { language, .. } if *language == Language::Hcl);
    let language = if is_hcl { "hcl" } else { "sh" };
    let fence = "`".repeat(3.max(longest_backquote_run(paste) + 1));
    let (advice, paste) = (inline(advice), printable(paste));
    format!("{advice}:\n{fence}{language}\n{paste}\n{fence}")
}

/// A message, in which names stand between backquotes, as Markdown.
fn inline(mut text: &str) -> String {
    let mut markdown = String::new();
    while let Some((before, rest)) = text.split_once('`') {
        // A backquote inside an instance's key, as in ``a["`"]``, is part of the name.
        let Some(end) = find_unquoted(rest, b'`') else {
            break;
        };
        markdown += &prose(before);
        markdown += &code(&rest[..end]);
        text = &rest[end + 1..];
    }
    markdown + &prose(text)
}

fn prose(text: &str) -> String {
    let mut escaped = String::new();
    for character in one_line(text).chars() {
        if "\\`*_[]<>&~|$!".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
        // GitHub finds mentions and references after it has undone the escapes.
        if "@#".contains(character) {
            escaped.push_str("&#8203;");
        }
    }
    escaped
}

fn code(text: &str) -> String {
    let text = one_line(text);
    let fence = "`".repeat(longest_backquote_run(&text) + 1);
    let is_padded = text.contains('`') || text.is_empty();
    let padding = if is_padded { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

fn longest_backquote_run(text: &str) -> usize {
    let runs = text.split(|character| character != '`');
    runs.map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text_whatever_it_holds() {
        assert_eq!(
            inline(r#"drop `a.b["`<img>"]` *now*"#),
            r#"drop `` a.b["`<img>"] `` \*now\*"#
        );
        assert_eq!(
            inline("`a\n# b` and `\" @all [x](y)"),
            "`a\\n# b` and \\`\" @&#8203;all \\[x\\](y)"
        );
        let fenced = cure(&Cure::guided("run", "rm '```'".to_owned()));
        assert_eq!(fenced, "run:\n````sh\nrm '```'\n````");
    }
}
