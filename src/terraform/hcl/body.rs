//! Blocks, arguments and expressions, the same for both syntaxes.

use std::{fmt, path::Path, rc::Rc};

#[derive(Clone, PartialEq)]
pub struct Position {
    pub file: Rc<Path>,
    pub line: usize,
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let file = self.file.strip_prefix(".").unwrap_or(&self.file);
        write!(formatter, "{}:{}", file.display(), self.line)
    }
}

/// Has no `Debug`: a configuration may spell out a secret.
#[derive(Clone)]
pub struct Expression {
    /// The expression in the native syntax, on one line and without comments.
    pub source: String,
    /// Each as far as its steps are constant, such as `aws_eks_cluster.this[0].endpoint`.
    pub references: Vec<String>,
    pub shape: Shape,
    pub at: Position,
}

/// What can be told of a value without evaluating it.
#[derive(Clone)]
pub enum Shape {
    Null,
    Bool(bool),
    Text(String),
    List(Vec<Expression>),
    /// An object whose keys are all constant. Its body has no blocks.
    Object(Body),
    Other,
}

impl Expression {
    pub fn text(&self) -> Option<&str> {
        match &self.shape {
            Shape::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.shape, Shape::Null)
    }

    /// An address such as `helm.eu`, which JSON and old configurations write as a string.
    pub fn as_address(&self) -> &str {
        self.text().unwrap_or(&self.source)
    }

    pub fn items(&self) -> &[Expression] {
        match &self.shape {
            Shape::List(items) => items,
            _ => &[],
        }
    }

    /// The fields of an object, or of a list's first object, which is how JSON may write a block.
    pub fn fields(&self) -> Option<&Body> {
        match &self.shape {
            Shape::Object(body) => Some(body),
            Shape::List(items) => items.first()?.fields(),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Argument {
    pub name: String,
    pub value: Expression,
}

#[derive(Clone)]
pub struct Block {
    pub name: String,
    pub labels: Vec<String>,
    pub body: Body,
    pub at: Position,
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
    pub fn get(&self, name: &str) -> Option<&Expression> {
        let argument = self.arguments.iter().find(|known| known.name == name)?;
        Some(&argument.value)
    }

    /// Whether there is a block of this name, or an argument that is not plainly `null`.
    pub fn has(&self, name: &str) -> bool {
        self.block(name).is_some() || self.get(name).is_some_and(|value| !value.is_null())
    }

    pub fn block(&self, name: &str) -> Option<&Block> {
        self.blocks
            .iter()
            .find(|block| block.effective_name() == name)
    }

    /// What is inside `name`, be it a block, a dynamic block or an object.
    pub fn nested(&self, name: &str) -> Option<&Body> {
        match self.block(name) {
            Some(block) => block.content(),
            None => self.get(name)?.fields(),
        }
    }

    /// The arguments' values, with those of the nested blocks.
    pub fn expressions(&self) -> Vec<&Expression> {
        let own = self.arguments.iter().map(|argument| &argument.value);
        let nested = self.blocks.iter();
        own.chain(nested.flat_map(|block| block.body.expressions()))
            .collect()
    }

    pub fn depends_on(&self) -> Vec<&str> {
        let items = self.get("depends_on").map_or(&[][..], Expression::items);
        items.iter().map(Expression::as_address).collect()
    }

    /// An override replaces each argument that it names, and all nested blocks of a type at once.
    pub(super) fn take_override(&mut self, other: Body) {
        let is_replaced = |name: &str| other.get(name).is_some() || other.block(name).is_some();
        self.arguments
            .retain(|argument| !is_replaced(&argument.name));
        self.blocks
            .retain(|block| !is_replaced(block.effective_name()));
        self.arguments.extend(other.arguments);
        self.blocks.extend(other.blocks);
    }
}

/// Turns offsets in a file into positions.
pub(super) struct Lines {
    file: Rc<Path>,
    breaks: Vec<usize>,
}

impl Lines {
    pub fn new(file: &Path, text: &str) -> Self {
        Self {
            file: file.into(),
            breaks: text.match_indices('\n').map(|(at, _)| at).collect(),
        }
    }

    pub fn position(&self, offset: usize) -> Position {
        Position {
            file: self.file.clone(),
            line: 1 + self.breaks.partition_point(|at| *at < offset),
        }
    }
}
