use serde_json::json;

use super::*;

#[test]
fn an_expression_that_is_nested_too_deep_is_refused_in_plain_words() {
    let deep = format!("{}1{}", "(".repeat(80), ")".repeat(80));
    assert_eq!(
        Expression::parse(&deep).unwrap_err(),
        "it is nested more than 64 deep"
    );
}

#[test]
fn an_object_is_seen_whole_and_by_its_fields() {
    let object = json!({ "metadata": { "generation": 2 }, "status": { "seen": 1, "conditions": [{ "type": "Synced" }] } });
    let holds = |source: &str| Expression::parse(source).unwrap().holds(&object);
    assert_eq!(
        holds("status.seen + 1 == self.metadata.generation"),
        Ok(true)
    );
    assert_eq!(
        holds("status.conditions.exists(c, c.type == 'Ready')"),
        Ok(false)
    );
    assert_eq!(holds("has(spec.size)"), Ok(false));
    assert_eq!(
        holds("status.phase == 'Up'"),
        Err("a field that it reads is missing".into())
    );
    assert!(holds("status.seen").is_err());
}

#[test]
fn an_expression_is_compiled_once() {
    let [first, second] = [(); 2].map(|()| Expression::parse("1 + 1").unwrap());
    assert!(Arc::ptr_eq(&first.0, &second.0));
}

#[test]
fn loops_are_stopped_at_the_cost_limit_wherever_they_are() {
    let loops =
        |source: &str, length: usize| run(source, Dialect::Class, json!({ "a": vec![1; length] }));
    assert_eq!(loops("a.map(x, x + 1)", 2), Ok(json!([2, 2])));
    assert_eq!(loops("a.all(x, a.all(y, x == y))", 90), Ok(json!(true)));
    for source in [
        "a.all(x, a.all(y, a.all(z, true))) || true",
        "{'k': [size(a.map(x, a.map(y, y)))]}.k",
    ] {
        assert!(
            loops(source, 1000).unwrap_err().contains("cost limit"),
            "{source}"
        );
    }
}

fn run(source: &str, dialect: Dialect, values: Value) -> Result<Value, String> {
    let value = Expression::parse(source)?.evaluate(&Variables::new(dialect, &values));
    value
        .map(Option::unwrap_or_default)
        .map_err(|failure| failure.cause)
}

#[test]
fn what_could_take_long_or_is_no_cel_is_refused() {
    for (source, cause) in [
        (format!("a{}", ".b".repeat(2000)), "more than 64 deep"),
        (format!("a{}", "[0]".repeat(1000)), "more than 64 deep"),
        (format!("a{}", ".f()".repeat(1000)), "more than 64 deep"),
        (format!("{}1", "a?1:".repeat(1000)), "more than 64 deep"),
        (format!("{}1", "1+".repeat(2000)), "more than 64 deep"),
        (
            format!("{}true", " ".repeat(4093)),
            "longer than 4096 bytes",
        ),
        ("status.phase ==".into(), "it is not CEL"),
        ("a.all(x, x, true)".into(), "two variables"),
    ] {
        let refusal = Expression::parse(&source).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
    for at_the_limit in [
        format!("{}true", " ".repeat(4092)),
        format!("{}1==61", "1+".repeat(60)),
        format!("{}true{}", "[1].all(x, ".repeat(25), ")".repeat(25)),
        format!("{}true{}", "(".repeat(60), ")".repeat(60)),
        format!("{}true", "1<2&&".repeat(800)),
    ] {
        assert_eq!(
            Expression::parse(&at_the_limit).unwrap().holds(&json!({})),
            Ok(true)
        );
    }
}

#[test]
fn no_function_builds_or_compares_past_the_cost_limit() {
    let values = json!({ "text": "x".repeat(100_000), "list": Vec::from_iter(0..2000) });
    for source in [
        "text.replace('x', text)",
        "list.map(n, 'x').join(text)",
        "lists.range(1000000)",
        "list.distinct()",
        "sets.intersects(list, list)",
        "list.map(n, text.upperAscii())",
        "list.transformMap(i, n, text)",
        "list.sortBy(n, list.map(m, m).size())",
    ] {
        let refusal = run(source, Dialect::Type, values.clone()).unwrap_err();
        assert!(refusal.contains("cost limit"), "{source}: {refusal}");
    }
}

#[test]
fn loops_take_two_variables_and_a_map_in_the_order_of_its_keys() {
    let values = json!({ "m": { "b": 2, "a": 1, "d": 4, "c": 3 }, "l": ["x", "y"] });
    for (source, wanted) in [
        ("m.all(k, v, v > 0) && !m.all(k, v, k < 'd')", json!(true)),
        (
            "m.exists(k, v, k == 'b' && v == 2) && !l.exists(i, v, i == 2)",
            json!(true),
        ),
        (
            "[m.existsOne(k, v, v > 3), m.existsOne(k, v, v > 2)]",
            json!([true, false]),
        ),
        ("m.transformList(k, v, k)", json!(["a", "b", "c", "d"])),
        ("m.map(k, k).join('')", json!("abcd")),
        ("l.transformList(i, v, i > 0, [i, v])", json!([[1, "y"]])),
        (
            "m.transformMap(k, v, v > 2, v * 2.0)",
            json!({ "c": 6, "d": 8 }),
        ),
        (
            "l.transformMapEntry(i, v, {v: l.transformList(j, w, v + w)})",
            json!({ "x": ["xx", "xy"], "y": ["yx", "yy"] }),
        ),
        (
            "[m.?a, m.?z].filter(o, o.hasValue()).map(o, o.value())",
            json!([1]),
        ),
        (
            "{?'z': m.?z, 'gone': oc_omit(), 'l': [oc_omit(), 1]}",
            json!({ "l": [1] }),
        ),
        (
            "oc_merge({'a': 1, 'b': 1}, {'b': 2})",
            json!({ "a": 1, "b": 2 }),
        ),
        (
            "[oc_hash(''), oc_hash('a')]",
            json!(["811c9dc5", "e40c292c"]),
        ),
        (
            "oc_dns_label(['A b', 'c']) == oc_generate_name('A b', 'c')",
            json!(true),
        ),
        (
            "['a.b.c'.replace('.', '-', 1), base64.encode(b'a'), math.greatest(1, 2)]",
            json!(["a-b.c", "YQ==", 2]),
        ),
        (
            "sets.contains(l, ['x']) && !sets.equivalent(l, ['x'])",
            json!(true),
        ),
    ] {
        assert_eq!(
            run(source, Dialect::Type, values.clone()),
            Ok(wanted),
            "{source}"
        );
    }
    let twice = run("l.transformMapEntry(i, v, {'k': v})", Dialect::Type, values);
    assert!(twice.unwrap_err().contains("each key once"));
}

#[test]
fn a_types_error_names_the_expression_and_the_values_but_for_configurations() {
    let values = json!({ "parameters": { "n": 2 }, "configurations": { "v": "hunter2" } });
    let fault = |source| run(source, Dialect::Type, values.clone()).unwrap_err();
    let sum = fault("parameters.n + 1");
    assert!(
        sum.starts_with("${parameters.n + 1}: ") && sum.ends_with("; parameters.n is 2"),
        "{sum}"
    );
    assert!(fault("parameters.lost").ends_with(
        r#"no key "lost"; give it a value or a default, or ask has() first; parameters is {"n":2}"#
    ));
    for source in [
        "configurations.v + 1",
        "int(configurations.v)",
        "configurations.v < 1",
    ] {
        assert!(!fault(source).contains("hunter2"), "{source}");
    }
}
