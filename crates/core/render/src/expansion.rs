//! Kubernetes' rule for a container's variables and arguments: `$(NAME)` is another variable, and `$$` is `$`.

/// What to write so that a container gets exactly `text`.
pub fn escape(text: &str) -> String {
    if text.contains("$(") || text.contains("$$") {
        text.replace('$', "$$")
    } else {
        text.into()
    }
}

/// What a container gets for `written`. A reference that `value_of` does not know stays as it is.
pub fn expand(written: &str, value_of: impl Fn(&str) -> Option<String>) -> String {
    let mut text = String::new();
    let mut rest = written;
    while let Some((before, after)) = rest.split_once('$') {
        text += before;
        match after
            .strip_prefix('(')
            .and_then(|inside| inside.split_once(')'))
        {
            Some((name, after)) => {
                text += &value_of(name).unwrap_or_else(|| format!("$({name})"));
                rest = after;
            }
            None => {
                text.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
            }
        }
    }
    text + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(written: &str) -> String {
        expand(written, |name| (name == "A").then(|| "1".into()))
    }

    #[test]
    fn references_and_doubled_signs_are_read_as_kubernetes_reads_them() {
        assert_eq!(
            expanded("pa$$word $(A) $$(A) $(B) $5 $$$(A) $(A $"),
            "pa$word 1 $(A) $(B) $5 $1 $(A $"
        );
    }

    #[test]
    fn escaped_text_arrives_as_it_was_typed() {
        for typed in ["pa$$word $(A)", "$", "$5", "$$$", "$(", "a$$(A)"] {
            assert_eq!(expanded(&escape(typed)), typed);
        }
    }
}
