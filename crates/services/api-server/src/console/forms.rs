//! An operation's form, made from the schema of its input. A change is shown as a difference before it is made.

use api_types::{items, names, text};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::{Answer, Page, Pairs, Visit, urls::At};
use crate::{
    Failure,
    rest::{
        Call, Operation,
        changes::{Changed, Effect},
        input,
    },
};

/// The operations that have a form, each with its first fields. Any others are folded away.
const FORMS: [(&str, &[&str]); 20] = [
    ("create_project", &["name", "displayName", "description"]),
    (
        "init_component",
        &["name", "type", "image", "repo", "port", "expose"],
    ),
    ("set_image", &["image"]),
    ("set_variable", &["key", "value"]),
    ("build", &["commit"]),
    ("cancel_build", &[]),
    ("promote", &[]),
    ("rollback", &["revision"]),
    ("suspend", &[]),
    ("resume", &[]),
    ("restart", &[]),
    ("scale", &["replicas"]),
    ("advance_rollout", &[]),
    ("abort_rollout", &[]),
    ("retry_rollout", &[]),
    ("request_promotion", &["to", "components"]),
    ("approve", &["reason"]),
    ("reject", &["reason"]),
    ("create_backup", &["data"]),
    ("restore_backup", &["data", "from"]),
];
/// The field that stands for the values whose difference was shown.
const SHOWN: &str = "shown";

struct Form {
    operation: &'static Operation,
    first: &'static [&'static str],
    call: Call,
    typed: Pairs,
}

impl Form {
    fn fields(&self) -> impl Iterator<Item = &str> {
        let all = self.operation.input["properties"]
            .as_object()
            .into_iter()
            .flatten();
        all.map(|(name, _)| name.as_str())
            .filter(|name| !["dryRun", "seen"].contains(name))
    }

    fn input(&self) -> Value {
        let typed = self
            .fields()
            .filter_map(|name| Some((name, self.typed.get(name)?)));
        let encoded = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(typed)
            .finish();
        input::from_pairs(&self.operation.input, encoded.as_bytes()).into()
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

    fn is_complete(&self) -> bool {
        items(&self.operation.input["required"])
            .iter()
            .all(|name| !self.input()[text(name)].is_null())
    }

    async fn run(&self, dry_run: bool, seen: Option<&str>) -> Result<Value, Failure> {
        let mut input = self.input();
        input["dryRun"] = dry_run.into();
        if self.has_preview() {
            input["seen"] = json!(seen);
        }
        self.operation.run(self.call.clone(), input).await
    }

    /// The page that shows what came of it.
    fn next(&self, outcome: &Value) -> String {
        let at = At::of(&self.call);
        let made = text(&outcome["name"]);
        match self.operation.name {
            "create_project" => at.project(made).url(&[]),
            "init_component" => at.component(&self.typed["name"]).url(&[]),
            "build" => at.url(&["builds", made]),
            "cancel_build" => at.url(&["builds"]),
            "create_backup" | "restore_backup" => at.url(&["backups"]),
            "set_variable" => super::urls::with_query(
                &at.url(&["configuration"]),
                [("environment", self.call.name("environment"))],
            ),
            "request_promotion" | "approve" | "reject" => at.project("").url(&["promotions"]),
            _ => at.url(&[]),
        }
    }

    fn field(&self, name: &str, failure: Option<&Failure>) -> Markup {
        let schema = &self.operation.input["properties"][name];
        let usual = schema
            .get("default")
            .map(|value| value.as_str().map_or(value.to_string(), String::from));
        let value = self.typed.get(name).cloned().or(usual).unwrap_or_default();
        let variants = items(&schema["oneOf"]).iter().chain([schema]);
        let choices = Vec::from_iter(
            variants
                .flat_map(|variant| items(&variant["enum"]).iter().chain(variant.get("const")))
                .map(text),
        );
        let is_at_fault = failure.is_some_and(|failure| {
            failure.field.as_deref() == Some(name)
                || failure.error.starts_with(&format!("{name}: "))
        });
        let help = format!("{name}-help");
        let label = name.chars().flat_map(|letter| {
            letter
                .is_uppercase()
                .then_some(' ')
                .into_iter()
                .chain(letter.to_lowercase())
        });
        html! {
            label for=(name) { (String::from_iter(label)) }
            @if !choices.is_empty() {
                select id=(name) name=(name) aria-describedby=(help) { @for choice in choices { option selected[choice == value] { (choice) } } }
            } @else if input::is_of_type(schema, "boolean") {
                input id=(name) name=(name) type="checkbox" value="true" checked[value == "true"] aria-describedby=(help);
            } @else if name == "value" {
                // A parser drops the first line break.
                textarea id=(name) name=(name) rows="2" aria-describedby=(help) { "\n" (value) }
            } @else {
                input id=(name) name=(name) value=(value) autocomplete="off" aria-describedby=(help)
                    type=(if input::is_of_type(schema, "integer") { "number" } else { "text" })
                    required[items(&self.operation.input["required"]).contains(&json!(name))]
                    aria-invalid=[is_at_fault.then_some("true")];
            }
            p.help id=(help) { (text(&schema["description"])) }
        }
    }

    fn page(&self, visit: &Visit, preview: Option<Changed>, failure: Option<Failure>) -> Page {
        let at = At::of(&self.call);
        let further = Vec::from_iter(self.fields().filter(|name| !self.first.contains(name)));
        let subject = ["component", "name", "environment"].map(|part| self.call.name(part));
        let subject =
            Vec::from_iter(subject.into_iter().filter(|name| !name.is_empty())).join(" · ");
        let body = html! {
            form.card.narrow method="post" {
                (super::csrf::csrf_field(&visit.principal))
                @if !subject.is_empty() { h2 { (subject) } }
                @if let Some(failure) = &failure { p.notice.failing role="alert" { (failure.error) } }
                @for name in self.first { (self.field(name, failure.as_ref())) }
                @if !further.is_empty() {
                    details open[failure.is_some()] { summary { "More options" } @for name in further { (self.field(name, failure.as_ref())) } }
                }
                @if let Some(preview) = &preview {
                    input type="hidden" name="seen" value=(preview.seen);
                    input type="hidden" name=(SHOWN) value=(self.digest());
                    @for effect in &preview.effects { (difference(effect)) }
                }
                div.actions {
                    button.primary { (if self.has_preview() && preview.is_none() { "Show the difference" } else { self.operation.about }) }
                    a.button href=(at.url(&[])) { "Back" }
                }
            }
        };
        let status = failure.map(|failure| failure.status).unwrap_or_default();
        Page {
            status,
            title: self.operation.about.into(),
            section: "Projects",
            body,
            ..Default::default()
        }
        .below(at)
    }
}

fn difference(effect: &Effect) -> Markup {
    let [before, after] = [&effect.before, &effect.after].map(|spec| {
        spec.as_ref()
            .and_then(|spec| serde_saphyr::to_string(spec).ok())
            .unwrap_or_default()
    });
    let lines = similar::TextDiff::from_lines(&before, &after)
        .unified_diff()
        .to_string();
    html! {
        h3 { (effect.object) }
        @if lines.is_empty() { p.help { "Nothing would change." } } @else {
            pre.difference tabindex="0" {
                @for line in lines.lines() {
                    @if line.starts_with('+') { ins { (line) } } @else if line.starts_with('-') { del { (line) } }
                    @else { span { (if line.starts_with('@') { "⋯" } else { line }) } }
                }
            }
        }
    }
}

/// Shows an operation's form, or takes it in.
pub async fn page(visit: Visit) -> Result<Answer, Failure> {
    let found = FORMS
        .iter()
        .find(|(name, _)| *name == visit.call.name("operation"));
    let found = found.and_then(|(name, first)| Some((Operation::named(name)?, *first)));
    let (operation, first) =
        found.ok_or_else(|| Failure::unknown("form", "there is no such form"))?;
    let mut call = visit.call.clone();
    for name in operation.parameters().skip(1) {
        call.names
            .insert(name.into(), visit.asked(name).unwrap_or_default().into());
    }
    call.open().await?;
    let mut typed = visit.form.clone().unwrap_or(visit.query.clone());
    // A browser sends each line break as CRLF.
    for value in typed.values_mut() {
        *value = value.replace("\r\n", "\n");
    }
    let form = Form {
        operation,
        first,
        call,
        typed,
    };

    let seen = form.typed.get("seen").map(String::as_str);
    let mut failure = None;
    if visit.form.is_some() {
        let is_agreed = !form.has_preview() || form.typed.get(SHOWN) == Some(&form.digest());
        // With other values, only the object itself must be as it was seen.
        match form
            .run(
                !is_agreed,
                if is_agreed {
                    seen
                } else {
                    seen.and_then(|seen| seen.split('.').next())
                },
            )
            .await
        {
            Ok(outcome) if is_agreed => return Ok(Answer::Go(form.next(&outcome))),
            outcome => failure = outcome.err(),
        }
    }
    let mut preview = None;
    if form.has_preview() && form.is_complete() {
        match form.run(true, None).await {
            Ok(changed) => preview = api_types::decode(&changed).ok(),
            Err(refusal) => failure = failure.or(Some(refusal)),
        }
    }
    Ok(form.page(&visit, preview, failure).into())
}
