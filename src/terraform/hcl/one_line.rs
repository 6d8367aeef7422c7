//! Writes an expression on one line, which is all that `terraform console` takes, and notes what
//! it refers to on the way.

use hcl_edit::{
    expr::{Expression, ForExpr, FuncCall, ObjectKey, Traversal, TraversalOperator},
    template::{Directive, Element, Strip, Template},
};

#[derive(Default)]
pub(super) struct Written {
    pub text: String,
    pub references: Vec<String>,
    /// The names that the enclosing `for` expressions declare.
    bound: Vec<String>,
}

pub(super) fn write(expression: &Expression) -> Written {
    let mut written = Written::default();
    written.expression(expression);
    written
}

pub(super) fn write_template(template: &Template) -> Written {
    let mut written = Written::default();
    written.quoted_template(template);
    written
}

/// An HCL string that means exactly `text`.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", escaped(text))
}

fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let could_open_marker =
            matches!(character, '$' | '%') && matches!(characters.peek(), None | Some('{'));
        match character {
            '"' | '\\' => escaped.extend(['\\', character]),
            '\n' => escaped += "\\n",
            _ if could_open_marker || character.is_control() => {
                escaped += &format!("\\u{:04x}", u32::from(character));
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

impl Written {
    fn put(&mut self, text: &str) -> &mut Self {
        self.text += text;
        self
    }

    fn expression(&mut self, expression: &Expression) -> &mut Self {
        match expression {
            Expression::Null(_) => self.put("null"),
            Expression::Bool(value) => self.put(&value.value().to_string()),
            Expression::Number(number) => match number.as_repr() {
                Some(spelling) => self.put(spelling),
                None => self.put(&number.value().to_string()),
            },
            Expression::String(text) => self.put(&quoted(text)),
            Expression::Array(items) => self.put("[").list(items.iter()).put("]"),
            Expression::Object(object) => {
                self.put("{");
                for (index, (key, value)) in object.iter().enumerate() {
                    self.put(if index == 0 { " " } else { ", " });
                    match key {
                        ObjectKey::Ident(name) => self.put(name.as_str()),
                        ObjectKey::Expression(key) => self.expression(key),
                    };
                    self.put(" = ").expression(value.expr());
                }
                self.put(" }")
            }
            Expression::StringTemplate(template) => self.quoted_template(template),
            Expression::HeredocTemplate(heredoc) => self.quoted_template(&heredoc.template),
            Expression::Parenthesis(inner) => self.put("(").expression(inner.inner()).put(")"),
            Expression::Variable(name) => self.put(name.as_str()),
            Expression::Conditional(choice) => {
                self.expression(&choice.cond_expr).put(" ? ");
                self.expression(&choice.true_expr).put(" : ");
                self.expression(&choice.false_expr)
            }
            Expression::FuncCall(call) => self.call(call),
            Expression::Traversal(traversal) => self.traversal(traversal),
            Expression::UnaryOp(operation) => self
                .put(operation.operator.as_str())
                .expression(&operation.expr),
            Expression::BinaryOp(operation) => {
                self.expression(&operation.lhs_expr);
                self.put(" ").put(operation.operator.as_str()).put(" ");
                self.expression(&operation.rhs_expr)
            }
            Expression::ForExpr(repetition) => self.repetition(repetition),
        }
    }

    fn list<'a>(&mut self, items: impl Iterator<Item = &'a Expression>) -> &mut Self {
        for (index, item) in items.enumerate() {
            self.put(if index == 0 { "" } else { ", " })
                .expression(item);
        }
        self
    }

    fn call(&mut self, call: &FuncCall) -> &mut Self {
        for namespace in &call.name.namespace {
            self.put(namespace.as_str()).put("::");
        }
        self.put(call.name.name.as_str()).put("(");
        self.list(call.args.iter());
        self.put(if call.args.expand_final() {
            " ...)"
        } else {
            ")"
        })
    }

    fn traversal(&mut self, traversal: &Traversal) -> &mut Self {
        self.expression(&traversal.expr);
        let root = traversal.expr.as_variable().map(|name| name.to_string());
        let mut reference = root.filter(|name| !self.bound.contains(name));
        let is_reference = reference.is_some();
        let mut finished = None;
        for operator in &traversal.operators {
            let start = self.text.len();
            let step = match operator.value() {
                TraversalOperator::GetAttr(name) => {
                    self.put(".").put(name.as_str());
                    Some(self.text[start..].to_owned())
                }
                TraversalOperator::Index(index) => {
                    self.put("[").expression(index).put("]");
                    let is_constant = index.is_number() || index.is_str();
                    is_constant.then(|| self.text[start..].to_owned())
                }
                TraversalOperator::LegacyIndex(index) => {
                    self.put(&format!(".{}", index.value()));
                    Some(format!("[{}]", index.value()))
                }
                TraversalOperator::AttrSplat(_) => {
                    self.put(".*");
                    None
                }
                TraversalOperator::FullSplat(_) => {
                    self.put("[*]");
                    None
                }
            };
            match (&mut reference, step) {
                (Some(reference), Some(step)) => *reference += &step,
                (Some(_), None) => finished = reference.take(),
                (None, _) => {}
            }
        }
        if is_reference {
            self.references.extend(finished.or(reference));
        }
        self
    }

    /// Writes `for KEY, VALUE in COLLECTION`, and binds the two names.
    fn heading(&mut self, key: Option<&str>, value: &str, collection: &Expression) -> &mut Self {
        let names: Vec<_> = key.into_iter().chain([value]).collect();
        self.put("for ").put(&names.join(", ")).put(" in ");
        self.expression(collection);
        self.bound.extend(names.into_iter().map(str::to_owned));
        self
    }

    fn repetition(&mut self, repetition: &ForExpr) -> &mut Self {
        let (intro, outer) = (&repetition.intro, self.bound.len());
        let makes_object = repetition.key_expr.is_some();
        let key = intro.key_var.as_ref().map(|name| name.as_str());
        self.put(if makes_object { "{" } else { "[" });
        self.heading(key, intro.value_var.as_str(), &intro.collection_expr);
        self.put(" : ");
        if let Some(key) = &repetition.key_expr {
            self.expression(key).put(" => ");
        }
        self.expression(&repetition.value_expr);
        if repetition.grouping {
            self.put(" ...");
        }
        if let Some(condition) = &repetition.cond {
            self.put(" if ").expression(&condition.expr);
        }
        self.bound.truncate(outer);
        self.put(if makes_object { "}" } else { "]" })
    }

    fn quoted_template(&mut self, template: &Template) -> &mut Self {
        self.put("\"").template(template).put("\"")
    }

    fn template(&mut self, template: &Template) -> &mut Self {
        for element in template.iter() {
            match element {
                Element::Literal(text) => self.put(&escaped(text)),
                Element::Interpolation(inner) => {
                    self.open("${", inner.strip).expression(&inner.expr);
                    self.close(inner.strip)
                }
                Element::Directive(directive) => self.directive(directive),
            };
        }
        self
    }

    fn directive(&mut self, directive: &Directive) -> &mut Self {
        match directive {
            Directive::If(choice) => {
                let first = &choice.if_expr;
                self.open("%{", first.strip).put("if ");
                self.expression(&first.cond_expr).close(first.strip);
                self.template(&first.template);
                if let Some(other) = &choice.else_expr {
                    self.keyword("else", other.strip).template(&other.template);
                }
                self.keyword("endif", choice.endif_expr.strip)
            }
            Directive::For(repetition) => {
                let (each, outer) = (&repetition.for_expr, self.bound.len());
                let key = each.key_var.as_ref().map(|name| name.as_str());
                self.open("%{", each.strip);
                self.heading(key, each.value_var.as_str(), &each.collection_expr);
                self.close(each.strip).template(&each.template);
                self.bound.truncate(outer);
                self.keyword("endfor", repetition.endfor_expr.strip)
            }
        }
    }

    fn keyword(&mut self, word: &str, strip: Strip) -> &mut Self {
        self.open("%{", strip).put(word).close(strip)
    }

    fn open(&mut self, marker: &str, strip: Strip) -> &mut Self {
        self.put(marker)
            .put(if strip.strip_start() { "~" } else { "" })
    }

    fn close(&mut self, strip: Strip) -> &mut Self {
        self.put(if strip.strip_end() { "~}" } else { "}" })
    }
}
