//! From hcl-edit's syntax tree to our own.

use super::{Argument, Block, Body, Expression, Shape, body::Lines, quoted};
use crate::terraform::address::{Address, Step};
use hcl_edit::{
    Decorated, Ident, Span,
    expr::{self, ObjectKey, TraversalOperator},
    structure,
    template::ForTemplateExpr,
    visit::{self, Visit},
};

pub(super) fn parse(name: &str, text: &str) -> Result<Body, String> {
    let parsed = hcl_edit::parser::parse_body(text).map_err(|error| {
        let line = error.location().line();
        if error.message().contains("depth") {
            format!("line {line} passes the limit of 64 nested levels or 128 operators")
        } else {
            format!("line {line} is not HCL that kubemoor understands")
        }
    })?;
    let lines = Lines::new(name, text);
    Ok(Reader { text, lines }.body(&parsed))
}

struct Reader<'a> {
    text: &'a str,
    lines: Lines,
}

impl Reader<'_> {
    fn body(&self, parsed: &structure::Body) -> Body {
        let argument = |attribute: &structure::Attribute| Argument {
            name: attribute.key.as_str().to_owned(),
            value: self.expression(&attribute.value),
        };
        let block = |block: &structure::Block| Block {
            name: block.ident.as_str().to_owned(),
            labels: (block.labels.iter())
                .map(|label| label.as_str().to_owned())
                .collect(),
            body: self.body(&block.body),
            at: self.lines.place(block.span().unwrap_or_default().start),
        };
        Body {
            arguments: parsed.attributes().map(argument).collect(),
            blocks: parsed.blocks().map(block).collect(),
        }
    }

    fn source(&self, parsed: &expr::Expression) -> Option<String> {
        Some(self.text.get(parsed.span()?)?.trim().to_owned())
    }

    fn expression(&self, parsed: &expr::Expression) -> Expression {
        let computed = || Shape::computed(self.source(parsed), references(parsed));
        let shape = match parsed {
            expr::Expression::Null(_) => Shape::Null,
            expr::Expression::Bool(value) => Shape::Bool(*value.value()),
            expr::Expression::Number(number) => Shape::Number(number.as_f64().unwrap_or_default()),
            expr::Expression::String(text) => Shape::Text(text.value().clone()),
            expr::Expression::Array(items) => {
                Shape::List(items.iter().map(|item| self.expression(item)).collect())
            }
            expr::Expression::Object(object) => self.fields(object).unwrap_or_else(computed),
            _ => computed(),
        };
        let at = self.lines.place(parsed.span().unwrap_or_default().start);
        Expression { shape, at }
    }

    fn fields(&self, object: &expr::Object) -> Option<Shape> {
        let name = |key: &ObjectKey| match key {
            ObjectKey::Ident(name) => Some(name.as_str().to_owned()),
            ObjectKey::Expression(expr::Expression::String(name)) => Some(name.value().clone()),
            // A module call's `providers` has keys such as `kubernetes.eu`.
            ObjectKey::Expression(name @ expr::Expression::Traversal(_)) => self.source(name),
            ObjectKey::Expression(_) => None,
        };
        let names: Option<Vec<_>> = object.iter().map(|(key, _)| name(key)).collect();
        let values = object
            .iter()
            .map(|(_, value)| self.expression(value.expr()));
        let fields = names?.into_iter().zip(values);
        let fields = fields.map(|(name, value)| Argument { name, value });
        Some(Shape::object(fields.collect()))
    }
}

pub(super) fn references(expression: &expr::Expression) -> Vec<Address> {
    let mut finder = ReferenceFinder::default();
    finder.visit_expr(expression);
    finder.found
}

#[derive(Default)]
struct ReferenceFinder {
    found: Vec<Address>,
    /// The names that the enclosing `for` expressions declare.
    bound: Vec<Ident>,
}

impl ReferenceFinder {
    fn with_bound(
        &mut self,
        key: &Option<Decorated<Ident>>,
        value: &Decorated<Ident>,
        visit: impl FnOnce(&mut Self),
    ) {
        let outer = self.bound.len();
        let names = key.iter().chain([value]);
        self.bound.extend(names.map(|name| name.value().clone()));
        visit(self);
        self.bound.truncate(outer);
    }
}

impl Visit for ReferenceFinder {
    fn visit_traversal(&mut self, traversal: &expr::Traversal) {
        visit::visit_traversal(self, traversal);
        let root = traversal.expr.as_variable();
        let Some(root) = root.filter(|name| !self.bound.contains(name)) else {
            return;
        };
        let mut steps = vec![(root.as_str(), None)];
        for operator in &traversal.operators {
            let key = match operator.value() {
                TraversalOperator::GetAttr(name) => {
                    steps.push((name.as_str(), None));
                    continue;
                }
                TraversalOperator::Index(index) => {
                    let number = index.as_number().and_then(|number| number.as_u64());
                    let number = number.map(|number| number.to_string());
                    number.or(index.as_str().map(quoted))
                }
                TraversalOperator::LegacyIndex(index) => Some(index.value().to_string()),
                TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_) => None,
            };
            if let Some((_, free @ None)) = steps.last_mut() {
                *free = key;
            }
        }
        let steps = steps.iter().map(|(name, key)| Step {
            name,
            key: key.as_deref(),
        });
        self.found.push(Address::from_steps(steps));
    }

    fn visit_for_expr(&mut self, repetition: &expr::ForExpr) {
        let intro = &repetition.intro;
        self.visit_expr(&intro.collection_expr);
        self.with_bound(&intro.key_var, &intro.value_var, |finder| {
            let condition = repetition.cond.iter().map(|condition| &condition.expr);
            let results = repetition.key_expr.iter().chain([&repetition.value_expr]);
            for part in results.chain(condition) {
                finder.visit_expr(part);
            }
        });
    }

    fn visit_for_template_expr(&mut self, repetition: &ForTemplateExpr) {
        self.visit_expr(&repetition.collection_expr);
        self.with_bound(&repetition.key_var, &repetition.value_var, |finder| {
            finder.visit_template(&repetition.template);
        });
    }
}
