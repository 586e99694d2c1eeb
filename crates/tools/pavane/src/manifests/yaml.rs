//! YAML and JSON, within limits, with the line of every field.

use std::collections::HashMap;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{Budget, Options, Spanned};

const MAX_DEPTH: usize = 128;
const MAX_REPLAYED_EVENTS: usize = 20_000;
/// What a thread needs to read a file of the greatest depth.
pub const STACK_BYTES: usize = 64 << 20;

pub struct Node {
    line: u64,
    content: Content,
}

enum Content {
    Scalar(Value),
    List(Vec<Node>),
    Map(Vec<(Spanned<String>, Node)>),
}

/// The error is a line and a cause.
pub fn documents<T: serde::de::DeserializeOwned>(
    text: &str,
    mut options: Options,
) -> Result<Vec<T>, (u64, String)> {
    let mut budget = Budget::default();
    budget.max_depth = MAX_DEPTH;
    budget.flow_nesting_limit = MAX_DEPTH + 1;
    budget.max_documents = 100_000;
    budget.max_nodes = 4_000_000;
    budget.max_events = 8_000_000;
    budget.enforce_alias_anchor_ratio = false;
    options.budget = Some(budget);
    options.alias_limits.max_total_replayed_events = MAX_REPLAYED_EVENTS;
    // A snippet could show a Secret's value. As with kubectl, `0644` is octal.
    options.with_snippet = false;
    options.legacy_octal_numbers = true;
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(1, |at| at.line());
        let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        let is_tabbed = text
            .lines()
            .nth((line as usize).saturating_sub(1))
            .is_some_and(|line| line.trim_start_matches(' ').starts_with('\t'));
        // The parser may notice only on the next line.
        let lines = text
            .lines()
            .zip(1..)
            .skip((line as usize).saturating_sub(2))
            .take(2);
        if let Some((_, line)) = lines.into_iter().find(|(text, _)| has_false_space(text)) {
            return (
                line,
                "it has a no-break space (U+00A0) where YAML takes only a plain one".into(),
            );
        }
        let cause = match message.to_lowercase() {
            _ if is_tabbed => "it is indented with a tab; YAML takes only spaces".into(),
            words if words.contains("replayed_events") => "its aliases expand to too much".into(),
            words if words.contains("depth") || words.contains("recursion limit") => {
                format!("it is nested deeper than {MAX_DEPTH} levels")
            }
            _ => message.split(" at line ").next().unwrap_or_default().into(),
        };
        (line, cause)
    })
}

/// Whether a line has what only looks like a space in its indent, or after a key or a dash.
fn has_false_space(line: &str) -> bool {
    let content = line.trim_start_matches([' ', '-']);
    content.starts_with('\u{a0}') || content.contains(":\u{a0}")
}

impl Node {
    /// The objects that a document holds: none, itself, or a list's items.
    pub fn objects(self) -> Vec<Node> {
        let is_list = |key: &Spanned<String>, node: &Node| {
            key.value == "kind"
                && matches!(&node.content, Content::Scalar(Value::String(kind)) if kind.ends_with("List"))
        };
        match self.content {
            Content::Scalar(Value::Null) => Vec::new(),
            Content::List(items) => items.into_iter().flat_map(Node::objects).collect(),
            Content::Map(fields)
                if fields.iter().any(|(key, node)| is_list(key, node))
                    && fields.iter().any(|(key, _)| key.value == "items") =>
            {
                fields
                    .into_iter()
                    .filter(|(key, _)| key.value == "items")
                    .flat_map(|(_, items)| items.objects())
                    .collect()
            }
            _ => vec![self],
        }
    }

    /// The value without its null fields, which an API server drops too, and each field's line.
    pub fn flatten(self) -> (Value, HashMap<String, u64>) {
        fn walk(
            path: String,
            line: u64,
            content: Content,
            lines: &mut HashMap<String, u64>,
        ) -> Value {
            let dot = if path.is_empty() { "" } else { "." };
            let value = match content {
                Content::Scalar(value) => value,
                Content::List(items) => items
                    .into_iter()
                    .enumerate()
                    .map(|(index, item)| {
                        walk(format!("{path}[{index}]"), item.line, item.content, lines)
                    })
                    .collect(),
                Content::Map(fields) => {
                    let field = |(key, node): (Spanned<String>, Node)| {
                        let value = walk(
                            format!("{path}{dot}{}", key.value),
                            key.referenced.line(),
                            node.content,
                            lines,
                        );
                        (key.value, value)
                    };
                    Value::Object(
                        fields
                            .into_iter()
                            .map(field)
                            .filter(|(_, value)| !value.is_null())
                            .collect(),
                    )
                }
            };
            lines.insert(path, line);
            value
        }
        let mut lines = HashMap::new();
        (
            walk(String::new(), self.line, self.content, &mut lines),
            lines,
        )
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Spanned::<Content>::deserialize(deserializer).map(|spanned| Self {
            line: spanned.referenced.line(),
            content: spanned.value,
        })
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Any)
    }
}

struct Any;

macro_rules! scalars {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E>(self, value: $type) -> Result<Content, E> {
            Ok(Content::Scalar(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for Any {
    type Value = Content;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a value that JSON has too")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Content, E> {
        Ok(Content::Scalar(Value::Null))
    }

    fn visit_none<E>(self) -> Result<Content, E> {
        Ok(Content::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Content, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Content::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Content, A::Error> {
        std::iter::from_fn(|| fields.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Content::Map)
    }
}
