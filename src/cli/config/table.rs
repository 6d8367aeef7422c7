//! Rows of text in aligned columns.

use crate::report::{Colour, Layout, text::one_line};

const GAP: &str = "  ";
/// A longer cell does not widen its column for all other rows.
const WIDEST_COLUMN: usize = 200;
const ELLIPSIS: char = '…';

#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<Cell>>,
}

struct Cell {
    text: String,
    colour: Option<Colour>,
}

impl Table {
    pub fn new(header: &[&str]) -> Self {
        let mut table = Self::default();
        table.push(header);
        table
    }

    pub fn push(&mut self, cells: &[&str]) {
        let cells = cells.iter().map(|text| Cell {
            text: one_line(text),
            colour: None,
        });
        self.rows.push(cells.collect());
    }

    pub fn colour_last_row(&mut self, column: usize, colour: Colour) {
        if let Some(cell) = self.rows.last_mut().and_then(|row| row.get_mut(column)) {
            cell.colour = Some(colour);
        }
    }

    fn widths(&self) -> Vec<usize> {
        let width = |column: usize| {
            let cells = self.rows.iter().filter_map(|row| row.get(column));
            cells
                .map(|cell| cell.text.chars().count())
                .max()
                .unwrap_or(0)
                .min(WIDEST_COLUMN)
        };
        (0..self.rows.first().map_or(0, Vec::len))
            .map(width)
            .collect()
    }

    pub fn width(&self) -> usize {
        self.widths()
            .iter()
            .map(|width| width + GAP.len())
            .sum::<usize>()
            .saturating_sub(GAP.len())
    }

    /// Shortens the cells of a column, from their middle, until the table fits or they are `least` wide.
    pub fn narrow(&mut self, column: usize, least: usize, available: usize) {
        let excess = self.width().saturating_sub(available);
        let width = self
            .widths()
            .get(column)
            .map_or(0, |width| width.saturating_sub(excess))
            .max(least);
        for cell in self.rows.iter_mut().filter_map(|row| row.get_mut(column)) {
            let characters: Vec<_> = cell.text.chars().collect();
            if characters.len() > width {
                // The end of an ARN says more than its start.
                let head = width / 4;
                let tail = &characters[characters.len() + head + 1 - width..];
                cell.text = characters[..head]
                    .iter()
                    .chain([&ELLIPSIS])
                    .chain(tail)
                    .collect();
            }
        }
    }

    pub fn remove_column(&mut self, column: usize) {
        for row in self.rows.iter_mut().filter(|row| column < row.len()) {
            row.remove(column);
        }
    }

    pub fn lines(&self, layout: Layout) -> Vec<String> {
        let widths = self.widths();
        let padded = |(cell, width): (&Cell, &usize)| {
            let padding = width.saturating_sub(cell.text.chars().count());
            let text = match cell.colour {
                Some(colour) if !cell.text.is_empty() => layout.paint(&cell.text, colour),
                _ => cell.text.clone(),
            };
            format!("{text}{:padding$}", "")
        };
        let line = |row: &Vec<Cell>| {
            let cells: Vec<_> = row.iter().zip(&widths).map(padded).collect();
            cells.join(GAP).trim_end().to_owned()
        };
        self.rows.iter().map(line).collect()
    }

    /// The table for stdout.
    pub fn to_text(&self) -> String {
        self.lines(Layout::Stdout).join("\n") + "\n"
    }
}
