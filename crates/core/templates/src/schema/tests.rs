use serde_json::json;

use super::*;

#[test]
fn defaults_are_filled_in_through_references_and_nothing_is_pruned() {
    let schema = json!({
        "$defs": { "Size": { "type": "object", "properties": { "cpu": { "type": "string", "default": "1" } } } },
        "properties": { "with": { "$ref": "#/$defs/Size", "default": {} }, "without": { "$ref": "#/$defs/Size" } },
    });
    let filled = completed(
        "p",
        json!({ "other": 1 }),
        &inline("s", &schema).unwrap(),
        Unknown::Allowed,
    );
    assert_eq!(filled, Ok(json!({ "other": 1, "with": { "cpu": "1" } })));
}

#[test]
fn a_schema_that_can_never_be_used_is_refused_at_its_field() {
    let twice = |index: usize| json!({ "allOf": vec![json!({ "$ref": format!("#/$defs/{}", index + 1) }); 2] });
    let doubling = Value::from_iter((0..30).map(|index| {
        (
            index.to_string(),
            if index < 29 { twice(index) } else { json!({}) },
        )
    }));
    for (schema, refusal) in [
        (
            json!({ "$defs": { "A": { "items": { "$ref": "#/$defs/A" } } }, "$ref": "#/$defs/A" }),
            "s.items.$ref: it is a cycle: A -> A",
        ),
        (
            json!({ "$ref": "https://example.com/schema" }),
            "s.$ref: it must be #/$defs/",
        ),
        (json!({ "$ref": "#/$defs/B" }), "s.$ref: $defs has no B"),
        (
            json!({ "properties": { "a": { "type": "text" } } }),
            "s.properties.a.type: give one of",
        ),
        (json!({ "pattern": "(" }), "s.pattern: it is not"),
        (
            json!({ "$defs": doubling, "$ref": "#/$defs/0" }),
            "5000 parts",
        ),
    ] {
        let message = inline("s", &schema).unwrap_err().message;
        assert!(message.contains(refusal), "{message}");
    }
}

#[test]
fn each_keyword_admits_one_value_and_refuses_another() {
    for (schema, fitting, other) in [
        (json!({ "type": ["string", "null"] }), json!(null), json!(1)),
        (json!({ "type": "integer" }), json!(2.0), json!(2.5)),
        (json!({ "const": "a" }), json!("a"), json!("b")),
        (json!({ "exclusiveMinimum": 1 }), json!(2), json!(1)),
        (
            json!({ "maximum": 2, "exclusiveMaximum": true }),
            json!(1),
            json!(2),
        ),
        (json!({ "multipleOf": 0.1 }), json!(0.3), json!(0.35)),
        (json!({ "minLength": 2 }), json!("éé"), json!("é")),
        (json!({ "pattern": "^a" }), json!("ab"), json!("ba")),
        (json!({ "maxItems": 1 }), json!([1]), json!([1, 2])),
        (json!({ "uniqueItems": true }), json!([1, 2]), json!([1, 1])),
        (json!({ "minProperties": 1 }), json!({ "a": 1 }), json!({})),
        (
            json!({ "required": ["a"] }),
            json!({ "a": 1 }),
            json!({ "b": 1 }),
        ),
        (
            json!({ "properties": { "a": {} }, "additionalProperties": false }),
            json!({ "a": 1 }),
            json!({ "b": 1 }),
        ),
        (
            json!({ "oneOf": [{ "minimum": 1 }, { "minimum": 5 }] }),
            json!(2),
            json!(6),
        ),
        (
            json!({ "anyOf": [{ "type": "string" }, { "minimum": 5 }] }),
            json!(6),
            json!(2),
        ),
        (
            json!({ "allOf": [{ "minimum": 1 }], "not": { "const": 3 } }),
            json!(2),
            json!(3),
        ),
    ] {
        assert_eq!(
            check("p", &fitting, &schema, Unknown::Allowed),
            [""; 0],
            "{schema}"
        );
        assert!(
            check("p", &other, &schema, Unknown::Allowed)[0].starts_with('p'),
            "{schema}"
        );
    }
}
