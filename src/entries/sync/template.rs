//! The pattern that new contexts are named by.

use crate::error::{Code, Result};

const FIELDS: [&str; 4] = ["profile", "account", "region", "name"];

enum Piece {
    Text(String),
    /// A position in [`FIELDS`].
    Field(usize),
}

pub struct Template(Vec<Piece>);

pub struct NameParts<'a> {
    pub profile: &'a str,
    pub account: &'a str,
    pub region: &'a str,
    pub name: &'a str,
}

impl Template {
    pub fn parse(pattern: &str) -> Result<Self> {
        let mut pieces = Vec::new();
        let mut rest = pattern;
        while let Some((text, after)) = rest.split_once('{') {
            let (field, after) = after.split_once('}').unwrap_or((after, ""));
            let is_closed = rest[text.len()..].contains('}');
            let position = FIELDS
                .iter()
                .position(|known| *known == field && is_closed)
                .ok_or_else(|| {
                    Code::Usage
                        .error(format!(
                            "--alias has the unknown or unclosed field `{{{field}`"
                        ))
                        .hint("the fields are {profile}, {account}, {region} and {name}")
                })?;
            pieces.extend([Piece::Text(text.to_owned()), Piece::Field(position)]);
            rest = after;
        }
        pieces.push(Piece::Text(rest.to_owned()));
        Ok(Self(pieces))
    }

    /// A value is never read as a pattern in its turn.
    pub fn fill(&self, parts: &NameParts) -> String {
        let values = [parts.profile, parts.account, parts.region, parts.name];
        let pieces = self.0.iter().map(|piece| match piece {
            Piece::Text(text) => text.as_str(),
            Piece::Field(position) => values[*position],
        });
        pieces.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_filled_once_and_unknown_ones_are_refused() {
        let parts = NameParts {
            profile: "{name}",
            account: "1",
            region: "eu",
            name: "prod",
        };
        let template = Template::parse("{profile}-{account}/{region}.{name}!").unwrap();
        assert_eq!(template.fill(&parts), "{name}-1/eu.prod!");
        for pattern in ["{cluster}", "{name", "{}"] {
            assert!(Template::parse(pattern).is_err(), "{pattern}");
        }
    }
}
