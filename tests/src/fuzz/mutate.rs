//! Ways to damage a text and a manifest.

use std::{collections::BTreeMap, sync::LazyLock};

use api_types::{Kind, crd, items};
use fastrand::Rng;
use serde_json::{Value, json};

/// Whatever means something to one of the parsers, and characters of each length.
const SCRAPS: &str = "{{ }} { } [ ] / // . .. % %2F %2e %ff : @ , # & * ! | > - ? ' \" \\ $( 0 9 -1 1e999 99999999999999999999 \
                      ms h µ é İ € 😀 \u{feff} \0 \t \n \r\n \n---\n *k &k <<: !!binary sha256:";
/// Values that get past a first check, so that what lies behind it is reached.
const WORDS: &str = "default development cart stock settings key api main a /a /books/{id} * 1s 5m 100m 1Gi 10.0.0.0/8 ::1 GET \
                     REST HTTP gRPC TCP oauth2 cors rate-limit minute https://x.example/y x.example Europe/Oslo";
const NUMBERS: [i64; 11] = [
    0,
    1,
    2,
    -1,
    80,
    8080,
    65535,
    65536,
    i32::MAX as i64,
    i32::MIN as i64,
    i64::MAX,
];

fn pick<'a, T>(random: &mut Rng, all: &'a [T]) -> &'a T {
    &all[random.usize(..all.len())]
}

fn word(random: &mut Rng, words: &'static str) -> &'static str {
    random
        .choice(Vec::from_iter(words.split(' ')))
        .unwrap_or_default()
}

/// One of the texts, with up to four stretches cut, repeated or replaced.
pub fn text(random: &mut Rng, good: &[&str]) -> String {
    let mut text = pick(random, good).to_string();
    for _ in 0..random.usize(1..5) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let stretch = start..text.floor_char_boundary(start + random.usize(..6));
        let new = match random.u8(..12) {
            0..=2 => String::new(),
            3 => text[stretch.clone()].repeat(*pick(random, &[2, 64, 600])),
            4..=6 => random.char(' '..='~').into(),
            _ => word(random, SCRAPS).into(),
        };
        text.replace_range(stretch, &new);
    }
    text
}

fn string(random: &mut Rng) -> String {
    let good = word(random, WORDS);
    if random.u8(..4) == 0 {
        text(random, &[good, "* * * * *"])
    } else {
        good.into()
    }
}

/// A value that nearly always fits the schema.
fn invent(random: &mut Rng, schema: &Value, depth: usize) -> Value {
    let choices = items(&schema["enum"]);
    if !choices.is_empty() {
        return pick(random, choices).clone();
    }
    let any = *pick(
        random,
        &["string", "integer", "boolean", "array", "object", "null"],
    );
    let some = 0..random.usize(..if depth < 5 { 3 } else { 1 });
    match (
        schema["type"]
            .as_str()
            .filter(|_| random.u8(..200) > 0)
            .unwrap_or(any),
        schema["properties"].as_object(),
    ) {
        ("string", _) => string(random).into(),
        ("integer" | "number", _) => (*pick(random, &NUMBERS)).into(),
        ("boolean", _) => random.bool().into(),
        ("array", _) => some
            .map(|_| invent(random, &schema["items"], depth + 1))
            .collect(),
        ("object", Some(fields)) => {
            let mut field = |(key, of): (&String, &Value)| {
                let is_set = items(&schema["required"]).contains(&json!(key))
                    || random.usize(..fields.len()) < 2;
                is_set.then(|| (key.clone(), invent(random, of, depth + 1)))
            };
            fields.iter().filter_map(&mut field).collect()
        }
        ("object", None) => some
            .map(|_| {
                (
                    string(random),
                    invent(random, &schema["additionalProperties"], depth + 1),
                )
            })
            .collect(),
        _ => Value::Null,
    }
}

/// Replaces one part of a value, which may be a field that it lacks.
fn replace(random: &mut Rng, value: &mut Value, schema: &Value, chance_to_stop: u8) {
    match value {
        _ if random.u8(..100) < chance_to_stop => *value = invent(random, schema, 0),
        Value::Array(all) if !all.is_empty() => {
            let index = random.usize(..all.len());
            replace(random, &mut all[index], &schema["items"], 10);
        }
        Value::Object(fields) => {
            let known = schema["properties"]
                .as_object()
                .filter(|_| random.bool())
                .unwrap_or(fields);
            let key = random
                .choice(known.keys())
                .cloned()
                .unwrap_or_else(|| string(random));
            let of = schema["properties"]
                .get(&key)
                .unwrap_or(&schema["additionalProperties"]);
            replace(random, fields.entry(key).or_insert(Value::Null), of, 10);
        }
        _ => *value = invent(random, schema, 0),
    }
}

/// Changes one part of a manifest's spec, as its CRD's schema suggests, or now and then of its metadata.
pub fn manifest(random: &mut Rng, manifest: &mut Value) {
    static SCHEMAS: LazyLock<BTreeMap<Kind, Value>> = LazyLock::new(|| {
        Kind::ALL
            .iter()
            .map(|kind| (*kind, crd::schema(*kind)))
            .collect()
    });
    let Some(kind) = Kind::of(manifest) else {
        return;
    };
    let part = if random.u8(..20) == 0 {
        "metadata"
    } else {
        "spec"
    };
    replace(
        random,
        &mut manifest[part],
        &SCHEMAS[&kind]["properties"][part],
        0,
    );
}
