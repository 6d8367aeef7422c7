//! Blocks, arguments and expressions, the same for both syntaxes and for a plan's JSON.

use super::quoted;
use crate::{report::diagnostic::Place, terraform::address::Address};
use serde_json::Value;
use std::rc::Rc;

/// Does not implement `Debug`, because a configuration may spell out a secret.
#[derive(Clone)]
pub struct Expression {
    pub shape: Shape,
    /// `None` for an expression from a plan's JSON.
    pub at: Option<Place>,
}

/// What can be told of a value without evaluating it. A clone shares the contents, as a module's
/// values are cloned for each of its calls.
#[derive(Clone)]
pub enum Shape {
    Null,
    Bool(bool),
    /// The number as it was written, since Terraform keeps more digits than an `f64` does.
    Number(Rc<str>),
    Text(Rc<str>),
    List(Rc<Vec<Expression>>),
    /// An object whose keys are all constant. Its body has no blocks.
    Object(Rc<Body>),
    Computed(Rc<Computed>),
}

#[derive(Clone)]
pub struct Computed {
    /// The expression in the native syntax, or `None` if it comes from a plan's JSON.
    pub(super) source: Option<String>,
    /// Computed keys are left out, so `a.b[var.c].d` refers to `a.b.d` and to `var.c`.
    pub(super) references: Vec<Address>,
}

impl Shape {
    pub fn computed(source: Option<String>, mut references: Vec<Address>) -> Self {
        references.shrink_to_fit();
        Self::Computed(Rc::new(Computed { source, references }))
    }

    pub fn list(mut items: Vec<Expression>) -> Self {
        items.shrink_to_fit();
        Self::List(Rc::new(items))
    }

    pub fn object(fields: impl IntoIterator<Item = (String, Expression)>) -> Self {
        Self::Object(Rc::new(Body::of(fields)))
    }
}

impl Expression {
    pub fn constant(value: Value) -> Self {
        let field = |(name, value)| (name, Self::constant(value));
        let shape = match value {
            Value::Null => Shape::Null,
            Value::Bool(flag) => Shape::Bool(flag),
            Value::Number(number) => Shape::Number(number.to_string().into()),
            Value::String(text) => Shape::Text(text.into()),
            Value::Array(items) => Shape::list(items.into_iter().map(Self::constant).collect()),
            Value::Object(fields) => Shape::object(fields.into_iter().map(field)),
        };
        Self { shape, at: None }
    }

    /// A computed expression of which only the references are known.
    pub fn referring_to(references: Vec<Address>) -> Self {
        let shape = Shape::computed(None, references);
        Self { shape, at: None }
    }

    /// Returns HCL that means the same wherever an expression may stand, or `None` for a computed
    /// expression from a plan's JSON.
    pub fn source(&self) -> Option<String> {
        Some(match &self.shape {
            Shape::Null => "null".to_owned(),
            Shape::Bool(flag) => flag.to_string(),
            Shape::Number(number) => number.to_string(),
            Shape::Text(text) => quoted(text),
            Shape::List(items) => {
                let items: Option<Vec<_>> = items.iter().map(Self::source).collect();
                format!("[{}]", items?.join(", "))
            }
            Shape::Object(body) => {
                let field = |Argument { name, value }: &Argument| {
                    Some(format!("{} = {}", quoted(name), value.source()?))
                };
                let fields: Option<Vec<_>> = body.arguments.iter().map(field).collect();
                format!("{{ {} }}", fields?.join(", "))
            }
            Shape::Computed(computed) => match computed.source.clone()? {
                // A heredoc ends only at the end of a line.
                source if source.contains('\n') => format!("(\n{source}\n)"),
                source => source,
            },
        })
    }

    /// Like [`Self::source`], for an expression that was read from a file and so always has a source.
    pub fn to_hcl(&self) -> String {
        self.source().unwrap_or_default()
    }

    /// The expression's references, including those of its items and fields.
    pub fn references(&self) -> Vec<&Address> {
        match &self.shape {
            Shape::List(items) => items.iter().flat_map(Self::references).collect(),
            Shape::Object(body) => body.references(),
            Shape::Computed(computed) => computed.references.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Returns the reference if the expression is nothing but a reference. A plan's JSON has no source
    /// to check, so there an expression with one reference counts as plain.
    pub fn plain_reference(&self) -> Option<&Address> {
        let Shape::Computed(computed) = &self.shape else {
            return None;
        };
        let [only] = &computed.references[..] else {
            return None;
        };
        let is_all = |source: &String| {
            let unwrapped = source.trim_start_matches("\"${").trim_end_matches("}\"");
            unwrapped == only.as_ref()
        };
        computed.source.as_ref().is_none_or(is_all).then_some(only)
    }

    /// The name, if the expression is just `var.NAME` or `local.NAME`, as `word` says.
    pub fn plain_name(&self, word: &str) -> Option<&str> {
        let steps: Vec<_> = self.plain_reference()?.steps().collect();
        match steps[..] {
            [first, name] if first.name == word && name.key.is_none() => Some(name.name),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.shape {
            Shape::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Whether the value is null, or an empty string or list. The providers treat all of these as unset.
    pub fn is_empty(&self) -> bool {
        match &self.shape {
            Shape::Null => true,
            Shape::Text(text) => text.is_empty(),
            Shape::List(items) => items.is_empty(),
            _ => false,
        }
    }

    /// A name such as `helm.eu`, which JSON and old configurations write as a string.
    pub fn as_name(&self) -> String {
        self.text().map_or_else(|| self.to_hcl(), str::to_owned)
    }

    pub fn items(&self) -> &[Expression] {
        match &self.shape {
            Shape::List(items) => items,
            _ => &[],
        }
    }

    /// The fields of an object, or of a list's only object, which is how JSON may write a block.
    pub fn fields(&self) -> Option<&Body> {
        match (&self.shape, self.items()) {
            (Shape::Object(body), _) => Some(body),
            (_, [only]) => only.fields(),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Argument {
    pub name: String,
    pub value: Expression,
}

type NameFilter<'a> = dyn Fn(&str) -> bool + 'a;
type ArgumentWriter<'a> = dyn Fn(&Argument) -> String + 'a;

#[derive(Clone, Default)]
pub struct Block {
    pub name: String,
    pub labels: Vec<String>,
    pub body: Body,
    pub at: Option<Place>,
}

impl Block {
    /// The type of the blocks that this one stands for, which for a dynamic block is its label.
    pub fn effective_name(&self) -> &str {
        match self.labels.first() {
            Some(label) if self.is_dynamic() => label,
            _ => &self.name,
        }
    }

    pub fn is_dynamic(&self) -> bool {
        self.name == "dynamic"
    }

    /// Writes the block's type and labels around [`Body::to_hcl`].
    pub fn to_hcl(&self, is_included: &NameFilter, write: &ArgumentWriter) -> String {
        self.with_body(&self.body.to_hcl(is_included, write))
    }

    /// Writes the block's type and labels around these lines.
    pub fn with_body(&self, body: &str) -> String {
        let labels = String::from_iter(self.labels.iter().map(|label| quoted(label) + " "));
        format!("{} {labels}{{\n{body}}}\n", self.name)
    }

    /// The body, or a dynamic block's `content`.
    pub fn content(&self) -> Option<&Body> {
        if self.is_dynamic() {
            self.body.nested("content")
        } else {
            Some(&self.body)
        }
    }
}

#[derive(Clone, Default)]
pub struct Body {
    pub arguments: Vec<Argument>,
    pub blocks: Vec<Block>,
}

impl Body {
    /// A body without nested blocks.
    pub(super) fn of(fields: impl IntoIterator<Item = (String, Expression)>) -> Self {
        let argument = |(name, value)| Argument { name, value };
        let mut arguments: Vec<_> = fields.into_iter().map(argument).collect();
        arguments.shrink_to_fit();
        let blocks = Vec::new();
        Self { arguments, blocks }
    }

    pub fn get(&self, name: &str) -> Option<&Expression> {
        let argument = self.arguments.iter().find(|known| known.name == name)?;
        Some(&argument.value)
    }

    /// Whether there is a block of this name, or an argument that is not plainly empty.
    pub fn has(&self, name: &str) -> bool {
        self.block(name).is_some() || self.get(name).is_some_and(|value| !value.is_empty())
    }

    pub fn block(&self, name: &str) -> Option<&Block> {
        self.blocks_named(name).next()
    }

    pub fn blocks_named(&self, name: &str) -> impl Iterator<Item = &Block> {
        let blocks = self.blocks.iter();
        blocks.filter(move |block| block.effective_name() == name)
    }

    /// Writes the arguments and nested blocks whose names are included. A nested block is written
    /// whole, because an override file replaces all nested blocks of a type at once.
    pub fn to_hcl(&self, is_included: &NameFilter, write: &ArgumentWriter) -> String {
        let arguments = self.arguments.iter().filter(|own| is_included(&own.name));
        let blocks = self.blocks.iter();
        let blocks = blocks.filter(|block| is_included(block.effective_name()));
        let blocks = blocks.map(|block| block.to_hcl(&|_| true, write));
        arguments.map(write).chain(blocks).collect()
    }

    /// What is inside `name`, be it a block, a dynamic block or an object.
    pub fn nested(&self, name: &str) -> Option<&Body> {
        match self.block(name) {
            Some(block) => block.content(),
            None => self.get(name)?.fields(),
        }
    }

    /// The names of the arguments and of the nested blocks.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let arguments = self.arguments.iter().map(|argument| argument.name.as_str());
        arguments.chain(self.blocks.iter().map(Block::effective_name))
    }

    /// The value of an argument, or all that is in the blocks of that name.
    pub fn values_of(&self, name: &str) -> Vec<&Expression> {
        let blocks = self.blocks_named(name);
        let inner = blocks.flat_map(|block| block.body.values());
        self.get(name).into_iter().chain(inner).collect()
    }

    /// The arguments' values, with those of the nested blocks.
    pub fn values(&self) -> Vec<&Expression> {
        let own = self.arguments.iter().map(|argument| &argument.value);
        let nested = self.blocks.iter();
        own.chain(nested.flat_map(|block| block.body.values()))
            .collect()
    }

    pub fn references(&self) -> Vec<&Address> {
        let values = self.values().into_iter();
        values.flat_map(Expression::references).collect()
    }

    pub fn place_of(&self, name: &str) -> Option<Place> {
        match self.block(name) {
            Some(block) => block.at.clone(),
            None => self.get(name)?.at.clone(),
        }
    }

    /// The `for_each` that `each`, or the iterator of a dynamic block in here, goes through.
    pub fn collection_of(&self, iterator: &str) -> Option<&Expression> {
        if iterator == "each" {
            return self.get("for_each");
        }
        self.blocks.iter().find_map(|block| {
            let named = block.body.get("iterator").map(Expression::as_name);
            let own = named.as_deref().unwrap_or(block.effective_name());
            if block.is_dynamic() && own == iterator {
                block.body.get("for_each")
            } else {
                block.body.collection_of(iterator)
            }
        })
    }
}
