//! An operation's form, made from the schema of its input. A change is shown as a difference before it is made.

mod parameters;
mod table;

use api_types::{items, names, text};
use maud::{Markup, html};
use serde_json::{Value, json};

use self::{
    parameters::{Parameters, SHOWN_FOR},
    table::Entry,
};
use super::{Answer, Page, Pairs, Visit, difference, urls::At, wording};
use crate::{
    Failure,
    rest::{Call, Operation, changes::Changed, input},
};

/// The field that stands for the values whose difference was shown.
const SHOWN: &str = "shown";
/// It is never sent back to the browser.
const SECRET: &str = "secretValue";
/// The names that say what a form is about.
const SUBJECT: [&str; 12] = [
    "component",
    "name",
    "resource",
    "environment",
    "process",
    "key",
    "host",
    "volume",
    "connection",
    "user",
    "group",
    "components",
];

struct Form {
    operation: &'static Operation,
    entry: &'static Entry,
    call: Call,
    typed: Pairs,
    parameters: Parameters,
}

impl Form {
    fn fields(&self) -> impl Iterator<Item = &str> {
        let all = self.operation.input["properties"]
            .as_object()
            .into_iter()
            .flatten();
        // A list has no field.
        all.filter(|(name, schema)| {
            !["dryRun", "seen", "parameters"].contains(&name.as_str())
                && !input::is_of_type(schema, "array")
        })
        .map(|(name, _)| name.as_str())
    }

    fn input(&self) -> Value {
        let typed = self
            .fields()
            .filter_map(|name| Some((name, self.typed.get(name)?)));
        let encoded = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(typed)
            .finish();
        let mut input = input::from_pairs(&self.operation.input, encoded.as_bytes());
        // An empty field counts as left out, but a variable may be empty.
        if self.entry.first.contains(&"value") {
            input.entry("value").or_insert("".into());
        }
        input.into()
    }

    /// A reason changes nothing that was shown.
    fn digest(&self) -> String {
        let mut input = self.input();
        input["reason"] = Value::Null;
        names::digest(&input.to_string(), 16)
    }

    fn has_preview(&self) -> bool {
        self.operation.input["properties"]["seen"].is_object()
    }

    /// Without a number, a request to scale would go back to the component's own.
    fn is_required(&self, name: &str) -> bool {
        name == "replicas"
            || self.parameters.requires(name)
            || items(&self.operation.input["required"]).contains(&json!(name))
    }

    async fn run(&self, dry_run: bool, seen: Option<&str>) -> Result<Value, Failure> {
        let mut input = self.input();
        if let Some(missing) = self
            .fields()
            .find(|name| self.is_required(name) && input[name].is_null())
        {
            return Err(Failure::invalid(missing, "it is missing"));
        }
        if let Some(parameters) = self.parameters.read(&self.typed)? {
            input["parameters"] = parameters;
        }
        input["dryRun"] = dry_run.into();
        if self.has_preview() {
            input["seen"] = json!(seen);
        }
        self.operation.run(self.call.clone(), input).await
    }

    fn is_at_fault(name: &str, failure: Option<&Failure>) -> bool {
        failure.is_some_and(|failure| {
            failure.field.as_deref() == Some(name)
                || failure.error.starts_with(&format!("{name}: "))
        })
    }

    fn field(&self, name: &str, failure: Option<&Failure>) -> Markup {
        let schema = self
            .parameters
            .schema(name)
            .unwrap_or(&self.operation.input["properties"][name]);
        let usual = schema
            .get("default")
            .map(|value| value.as_str().map_or(value.to_string(), String::from));
        let value = self
            .typed
            .get(name)
            .cloned()
            .or(usual)
            .filter(|_| name != SECRET)
            .unwrap_or_default();
        let variants = items(&schema["oneOf"]).iter().chain([schema]);
        let choices =
            variants.flat_map(|variant| items(&variant["enum"]).iter().chain(variant.get("const")));
        let choices = Vec::from_iter(choices.map(text));
        let help = format!("{name}-help");
        html! {
            label for=(name) { (wording::label(name)) }
            @if !choices.is_empty() {
                select id=(name) name=(name) aria-describedby=(help) { @for choice in choices { option selected[choice == value] { (choice) } } }
            } @else if input::is_of_type(schema, "boolean") {
                input id=(name) name=(name) type="checkbox" value="true" checked[value == "true"] aria-describedby=(help);
            } @else if ["value", SECRET].contains(&name) {
                // A parser drops the first line break.
                textarea id=(name) name=(name) rows="2" aria-describedby=(help) autocomplete="off" spellcheck="false"
                    required[self.is_required(name)] data-secret[name == SECRET] { "\n" (value) }
            } @else {
                input id=(name) name=(name) value=(value) autocomplete="off" aria-describedby=(help)
                    type=(if input::is_of_type(schema, "integer") { "number" } else { "text" })
                    required[self.is_required(name)]
                    aria-invalid=[Self::is_at_fault(name, failure).then_some("true")];
            }
            p.help id=(help) { (text(&schema["description"])) }
        }
    }

    fn subject(&self) -> String {
        let is_linked = |part: &str| !self.entry.first.contains(&part);
        let named = |part: &str| {
            self.call
                .names
                .get(part)
                .or(self.typed.get(part).filter(|_| is_linked(part)))
        };
        let mut names = Vec::from_iter(
            SUBJECT
                .into_iter()
                .filter_map(named)
                .filter(|name| !name.is_empty())
                .map(String::as_str),
        );
        if names.is_empty() {
            names.push(self.call.name("project"));
        }
        names.join(" · ")
    }

    /// Its message starts with the label of the field that is at fault.
    fn refusal(&self, failure: &Failure) -> String {
        let message = wording::for_a_page(&failure.error);
        let named = self
            .fields()
            .chain(self.parameters.names())
            .find_map(|name| Some((name, message.strip_prefix(name)?.strip_prefix(": ")?)));
        named.map_or(message.clone(), |(name, cause)| {
            format!("{}: {cause}", wording::label(name))
        })
    }

    fn page(&self, visit: &Visit, preview: Option<Changed>, failure: Option<Failure>) -> Page {
        let about = self.operation.about;
        let further = Vec::from_iter(
            self.fields()
                .filter(|name| !self.entry.first.contains(name)),
        );
        let subject = self.subject();
        let is_last_step = !self.has_preview() || preview.is_some();
        let look = if is_last_step && self.entry.is_destructive() {
            "danger"
        } else {
            "primary"
        };
        let body = html! {
            form.card.narrow method="post" data-draft {
                (super::csrf::csrf_field(&visit.principal))
                @if !subject.is_empty() { h2 { (subject) } }
                @if let Some(failure) = &failure { p.notice.failing role="alert" { (self.refusal(failure)) } }
                @else if visit.form.is_some() { p.notice.progressing role="status" { "Nothing is saved yet. Check what would change, and press “" (about) "”." } }
                @for name in self.entry.first { (self.field(name, failure.as_ref())) }
                @if let Some(asker) = self.parameters.asker() {
                    input type="hidden" name=(SHOWN_FOR) value=(asker);
                    @for name in self.parameters.names() { (self.field(name, failure.as_ref())) }
                }
                @if !further.is_empty() {
                    details open[failure.is_some()] { summary { "More options" } @for name in further { (self.field(name, failure.as_ref())) } }
                }
                @if let Some(preview) = &preview {
                    input type="hidden" name="seen" value=(preview.seen);
                    input type="hidden" name=(SHOWN) value=(self.digest());
                    (difference::show(preview, ["approve", "undo_promotion"].contains(&self.operation.name)))
                }
                div.actions {
                    button.(look) { (if is_last_step { about } else { "Show the difference" }) }
                    a.button href=(self.entry.back(&self.call)) { "Back" }
                }
            }
        };
        let status = failure.map(|failure| failure.status).unwrap_or_default();
        Page {
            status,
            title: about.into(),
            section: "Projects",
            body,
            ..Default::default()
        }
        .below(At::of(&self.call))
    }

    async fn open(visit: &Visit) -> Result<Self, Failure> {
        let name = visit.call.name("operation");
        let found = Operation::named(name).zip(Entry::named(name));
        let (operation, entry) =
            found.ok_or_else(|| Failure::unknown("form", "there is no such form"))?;
        let mut call = visit.call.clone();
        for name in operation.parameters().skip(1) {
            call.names
                .insert(name.into(), visit.asked(name).unwrap_or_default().into());
        }
        let plane = call.open().await?;
        let mut typed = visit.form.clone().unwrap_or(visit.query.clone());
        if visit.form.is_none() {
            for (name, value) in entry
                .current(&call, &plane, &visit.query)
                .unwrap_or_default()
            {
                typed.entry(name.into()).or_insert(value);
            }
        }
        // A browser sends each line break as CRLF.
        for value in typed.values_mut() {
            *value = value.replace("\r\n", "\n");
        }
        let parameters = if name == "init_component" {
            Parameters::of(&plane.read, &typed)
        } else {
            Parameters::default()
        };
        Ok(Self {
            operation,
            entry,
            call,
            typed,
            parameters,
        })
    }
}

/// Shows an operation's form, or takes it in.
pub async fn page(visit: Visit) -> Result<Answer, Failure> {
    let form = Form::open(&visit).await?;
    let seen = form.typed.get("seen").map(String::as_str);
    let mut failure = None;
    // A type that has just been chosen first shows its own fields.
    let has_shown_all = form.parameters.asker().is_none_or(|asker| {
        form.typed
            .get(SHOWN_FOR)
            .is_some_and(|shown| shown == asker)
    });
    if visit.form.is_some() && has_shown_all {
        let is_agreed = !form.has_preview() || form.typed.get(SHOWN) == Some(&form.digest());
        // With other values, only the object itself must be as it was seen.
        let seen = if is_agreed {
            seen
        } else {
            seen.and_then(|seen| seen.split('.').next())
        };
        match form.run(!is_agreed, seen).await {
            Ok(outcome) if is_agreed => {
                return Ok(Answer::Go(form.entry.next(
                    &form.call,
                    &form.typed,
                    &outcome,
                )));
            }
            outcome => failure = outcome.err(),
        }
    }
    // A form that is there to be filled in shows no difference of what is about to be replaced.
    let is_filled = visit.form.is_some()
        || form
            .entry
            .first
            .iter()
            .all(|name| ["reason", "data", "from"].contains(name));
    let mut preview = None;
    if form.has_preview() && is_filled {
        match form.run(true, None).await {
            Ok(changed) => preview = api_types::decode(&changed).ok(),
            Err(refusal) => failure = failure.or(Some(refusal)),
        }
    }
    Ok(form.page(&visit, preview, failure).into())
}
