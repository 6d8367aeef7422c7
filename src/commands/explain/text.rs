//! The report for a terminal or a log: the verdict, and then each cause with its cures.

use super::outcome::{Explanation, severity};
use crate::{
    report::{self, Colour},
    terraform::finding::Finding,
    text::{name_list, printable},
};
use std::io;

pub fn render(explanation: &Explanation) -> String {
    let (label, colour) = match explanation.findings.first() {
        None => ("ok:", Colour::Green),
        Some(worst) => ("verdict:", colour(worst)),
    };
    let mut paragraphs = vec![labelled(label, colour, &explanation.verdict)];
    paragraphs.extend(explanation.findings.iter().map(paragraph));
    paragraphs.extend(
        explanation
            .caveat
            .map(|caveat| labelled("note:", Colour::Dim, caveat)),
    );
    paragraphs.join("\n\n") + "\n"
}

fn colour(finding: &Finding) -> Colour {
    if finding.is_problem() {
        Colour::Red
    } else {
        Colour::Yellow
    }
}

fn paragraph(finding: &Finding) -> String {
    let headline = format!("{}{}", finding.headline, finding.inference_mark());
    let mut lines = vec![labelled(
        &format!("{}:", severity(finding)),
        colour(finding),
        &headline,
    )];
    lines.extend(
        finding
            .place
            .iter()
            .map(|place| hanging(&format!("at {place}"), 2)),
    );
    lines.extend(finding.details.iter().map(|detail| hanging(detail, 2)));
    if finding.loses_affected && !finding.affected.is_empty() {
        lines.push(hanging(
            &format!("lost with it: {}", name_list(&finding.affected)),
            2,
        ));
    }
    for cure in &finding.cures {
        let colon = if cure.paste.is_some() { ":" } else { "" };
        let advice = hanging(&format!("cure: {}{colon}", cure.advice), 2);
        lines.push(advice.replacen(
            "cure:",
            &report::paint("cure:", Colour::Cyan, &io::stdout()),
            1,
        ));
        // What is to be pasted is never wrapped.
        let pasted = cure.paste.iter().flat_map(|paste| paste.text().lines());
        lines.extend(pasted.map(|line| format!("      {}", printable(line))));
    }
    lines.join("\n")
}

fn labelled(label: &str, colour: Colour, text: &str) -> String {
    hanging(&format!("{label} {text}"), 0).replacen(
        label,
        &report::paint(label, colour, &io::stdout()),
        1,
    )
}

/// On a terminal, wrapped with its later lines set in further. In a pipe, one line that grep can find.
fn hanging(text: &str, indent: usize) -> String {
    let line = printable(text).replace('\n', "\\n");
    let text = if report::terminal_width().is_some() {
        report::wrap(&line, indent + 2)
    } else {
        line
    };
    format!("{}{}", " ".repeat(indent), text.trim_start())
}
