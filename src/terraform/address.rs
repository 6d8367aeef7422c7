//! Terraform's addresses, such as `module.eks["prod"].aws_eks_cluster.this[0]`. The same type holds a
//! reference, which is an address followed by attributes.

use serde::{Deserialize, Deserializer, de};
use std::{fmt, rc::Rc};

/// Most addresses are shorter than this.
const USUAL_LENGTH: usize = 128;

/// Keys are always stored as [`quoted`] spells them, so two addresses are equal exactly if they mean the
/// same thing. The default is the empty address of the root module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address(Rc<str>);

#[derive(Clone, Copy, PartialEq)]
pub struct Step<'a> {
    pub name: &'a str,
    /// A number, or a string with its quotes.
    pub key: Option<&'a str>,
}

impl<'a> Step<'a> {
    pub fn named(name: &'a str) -> Self {
        Self { name, key: None }
    }

    /// Splits the first step off an address. Its key may hold dots, brackets and quotes.
    fn take(text: &'a str) -> Option<(Self, &'a str)> {
        let end = text.bytes().position(|byte| matches!(byte, b'.' | b'['));
        let (name, rest) = text.split_at(end.unwrap_or(text.len()));
        let Some(inside) = rest.strip_prefix('[') else {
            return Some((Self::named(name), rest));
        };
        let end = find_unquoted(inside, b']')?;
        let key = Some(&inside[..end]);
        Some((Self { name, key }, &inside[end + 1..]))
    }
}

impl Address {
    pub fn parse(mut text: &str) -> Option<Self> {
        let is_in_name = |c: char| c.is_alphanumeric() || c == '_' || c == '-' || !c.is_ascii();
        let mut spelled = String::with_capacity(text.len());
        loop {
            let (step, rest) = Step::take(text)?;
            if step.name.is_empty() || !step.name.chars().all(is_in_name) {
                return None;
            }
            spelled += step.name;
            if let Some(key) = step.key {
                spelled.extend(["[", &normalized_key(key)?, "]"]);
            }
            if rest.is_empty() {
                return Some(Self(spelled.into()));
            }
            text = rest.strip_prefix('.')?;
            spelled.push('.');
        }
    }

    /// Parses a word from a log, if it has the form of a resource's address.
    pub fn of_resource(word: &str) -> Option<Self> {
        let address = Self::parse(word)?;
        let own = address.steps().skip(address.module().steps().count());
        let names: Vec<_> = own.map(|step| step.name).collect();
        match names[..] {
            // An error names a provider with an alias in the same place as a resource.
            ["provider", _] => None,
            [_, _] | ["data" | "ephemeral", _, _] => Some(address),
            _ => None,
        }
    }

    /// The keys must come from another address, or from [`quoted`].
    pub fn from_steps<'a>(steps: impl IntoIterator<Item = Step<'a>>) -> Self {
        let mut spelled = String::with_capacity(USUAL_LENGTH);
        for Step { name, key } in steps {
            match key {
                Some(key) => spelled.extend([name, "[", key, "]."]),
                None => spelled.extend([name, "."]),
            }
        }
        spelled.pop();
        Self(spelled.into())
    }

    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        let mut rest = &*self.0;
        std::iter::from_fn(move || {
            let (step, after) = Step::take(rest).filter(|_| !rest.is_empty())?;
            rest = after.strip_prefix('.').unwrap_or(after);
            Some(step)
        })
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The address of the block that declares this instance.
    pub fn block(&self) -> Self {
        Self::from_steps(self.steps().map(|step| Step::named(step.name)))
    }

    /// The module calls at the start of the address, outermost first.
    pub fn calls(&self) -> Vec<Step<'_>> {
        let mut steps = self.steps();
        let call = || (steps.next()?.name == "module").then(|| steps.next())?;
        std::iter::from_fn(call).collect()
    }

    /// The module that holds a resource.
    pub fn module(&self) -> Self {
        Self::from_steps(self.steps().take(2 * self.calls().len()))
    }

    /// A resource's address within its module.
    pub fn in_module(&self) -> Self {
        Self::from_steps(self.steps().skip(2 * self.calls().len()))
    }

    /// The module that contains the address's last module call, and the name of that call.
    pub fn caller(&self) -> Option<(Self, &str)> {
        let calls = self.calls();
        let (last, outer) = calls.split_last()?;
        let caller = Self::from_steps(self.steps().take(2 * outer.len()));
        Some((caller, last.name))
    }

    /// The module whose files contain the block that declares this resource or this module call.
    pub fn holder(&self) -> Self {
        match self.caller() {
            Some((caller, _)) if self.in_module().is_root() => caller,
            _ => self.module(),
        }
    }

    pub fn call(&self, name: Step) -> Self {
        Self::from_steps(self.steps().chain([Step::named("module"), name]))
    }

    /// Turns an address within this module into a full address.
    pub fn join(&self, local: &Self) -> Self {
        Self::from_steps(self.steps().chain(local.steps()))
    }

    /// A resource's type.
    pub fn resource_type(&self) -> &str {
        let names = self.steps().map(|step| step.name);
        names.fold(("", ""), |(_, last), name| (last, name)).0
    }

    /// Whether it is a data source or an ephemeral resource, neither of which Terraform manages.
    pub fn is_data(&self) -> bool {
        let mut words = self.steps().step_by(2);
        words.any(|word| ["data", "ephemeral"].contains(&word.name))
    }

    pub fn is_ephemeral(&self) -> bool {
        self.in_module().0.starts_with("ephemeral.")
    }

    /// Whether `other` is this, one of its instances, or something in this module. A step without a key
    /// stands for every instance.
    pub fn covers(&self, other: &Self) -> bool {
        let mut theirs = other.steps();
        let covers = |own: Step, step: Step| own == step || own == Step::named(step.name);
        self.steps()
            .all(|own| theirs.next().is_some_and(|step| covers(own, step)))
    }
}

/// Finds the first `wanted` that is outside the quotes of any key.
pub fn find_unquoted(text: &str, wanted: u8) -> Option<usize> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    text.bytes().position(|byte| {
        is_quoted ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        byte == wanted && !is_quoted
    })
}

/// Returns an HCL string that means exactly `text`, spelled as Terraform spells an instance key.
pub fn quoted(text: &str) -> String {
    let mut spelled = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => spelled.extend(character.escape_default()),
            ' ' => spelled.push(' '),
            _ if character.is_control() || character.is_whitespace() => {
                spelled += &format!("\\u{:04x}", u32::from(character));
            }
            _ => spelled.push(character),
        }
    }
    spelled.replace("${", "$${").replace("%{", "%%{") + "\""
}

/// Decodes an instance key as HCL does, and spells it again in the one form that an address stores.
fn normalized_key(key: &str) -> Option<String> {
    let Some(inside) = key.strip_prefix('"') else {
        return Some(key.parse::<u64>().ok()?.to_string());
    };
    let inside = inside.strip_suffix('"')?;
    let inside = inside.replace("$${", "${").replace("%%{", "%{");
    let (mut text, mut characters) = (String::new(), inside.chars());
    while let Some(character) = characters.next() {
        if character != '\\' {
            text.push(character);
            continue;
        }
        text.push(match characters.next()? {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            marker @ ('u' | 'U') => {
                let length = if marker == 'u' { 4 } else { 8 };
                let digits: String = characters.by_ref().take(length).collect();
                char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?
            }
            other => other,
        });
    }
    Some(quoted(&text))
}

impl AsRef<str> for Address {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Self::parse(&text).ok_or_else(|| de::Error::custom("not an address"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(text: &str) -> Address {
        Address::parse(text).unwrap()
    }

    #[test]
    fn a_key_may_hold_dots_quotes_and_brackets() {
        let instance = address(r#"module.eks["a.\"b]"].data.aws_eks_cluster.this[0]"#);
        let block = address("module.eks.data.aws_eks_cluster.this");
        assert_eq!(instance.block(), block);
        assert_eq!(instance.module(), address(r#"module.eks["a.\"b]"]"#));
        assert_eq!(instance.resource_type(), "aws_eks_cluster");
        assert!(instance.is_data() && block.covers(&instance));
        assert!(address("module.eks").covers(&instance) && !instance.covers(&block));
    }

    #[test]
    fn every_spelling_of_a_key_is_the_same_address() {
        for (one, other) in [
            (r#"a.b["5\u0025"]"#, r#"a.b["5%"]"#),
            (r#"a.b["\u0024{x}"]"#, r#"a.b["$${x}"]"#),
            (r#"a.b["\u0009"]"#, r#"a.b["\t"]"#),
            (r#"a.b["\U0001f600"]"#, "a.b[\"\u{1f600}\"]"),
        ] {
            assert_eq!(address(one), address(other));
        }
        assert_ne!(address(r#"a.b["0"]"#), address("a.b[0]"));
    }

    #[test]
    fn other_words_are_no_addresses() {
        for word in ["", "module.a", "a.b.c", "http://a.b", "provider[\"a.b/c\"]"] {
            assert_eq!(Address::of_resource(word), None, "{word}");
        }
    }
}
