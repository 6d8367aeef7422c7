//! Draws terminals side by side as an SVG, for the README.

const CHARACTER_WIDTH: usize = 8;
const LINE_HEIGHT: usize = 19;
const MARGIN: usize = 16;

pub struct Pane<'a> {
    pub title: &'a str,
    /// The terminal's width in characters. Longer lines are wrapped.
    pub columns: usize,
    pub transcript: &'a str,
}

pub fn draw(panes: &[Pane]) -> String {
    let rows = |pane: &Pane| {
        let lines = pane.transcript.lines();
        lines.map(|line| wrap(line, pane.columns).len()).sum()
    };
    let rows: usize = panes.iter().map(rows).max().unwrap();
    let height = (rows + 2) * LINE_HEIGHT + 2 * MARGIN;
    let (mut shapes, mut left) = (String::new(), 0);
    for pane in panes {
        let width = pane.columns * CHARACTER_WIDTH + 2 * MARGIN;
        shapes += &format!(
            "<rect x=\"{left}\" width=\"{width}\" height=\"{height}\" rx=\"8\" fill=\"#161b22\"/>\n"
        );
        shapes += &text(left, 0, "#8b949e", pane.title);
        let mut row = 2;
        for line in pane.transcript.lines() {
            for part in wrap(line, pane.columns) {
                shapes += &text(left, row, colour(line), &part);
                row += 1;
            }
        }
        left += width + MARGIN;
    }
    let width = left - MARGIN;
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" font-size=\"13\" \
         font-family=\"Menlo, Consolas, 'DejaVu Sans Mono', monospace\">\n{shapes}</svg>\n"
    )
}

fn colour(line: &str) -> &'static str {
    match line.split(' ').next() {
        Some("$") => "#7ee787",
        Some("Error:") => "#ff7b72",
        Some("kubemoor:") => "#79c0ff",
        Some("warning:") => "#e3b341",
        Some("...") => "#8b949e",
        _ => "#e6edf3",
    }
}

fn text(left: usize, row: usize, colour: &str, content: &str) -> String {
    let (x, y) = (left + MARGIN, MARGIN + (row + 1) * LINE_HEIGHT - 5);
    let content = content.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x=\"{x}\" y=\"{y}\" fill=\"{colour}\" xml:space=\"preserve\">{content}</text>\n")
}

/// Breaks a line between words, and indents the continuations. A word that is too long is cut.
fn wrap(line: &str, columns: usize) -> Vec<String> {
    let indent = line.len() - line.trim_start().len();
    let (mut rows, mut rest) = (Vec::new(), line.to_owned());
    while rest.len() > columns {
        let space = rest[..=columns].rfind(' ').filter(|at| *at > indent + 2);
        let (row, more) = rest.split_at(space.unwrap_or(columns));
        rows.push(row.to_owned());
        rest = " ".repeat(indent + 2) + more.trim_start();
    }
    rows.push(rest);
    rows
}
