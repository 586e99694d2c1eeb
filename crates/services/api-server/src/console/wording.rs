//! Messages as a page shows them. They are written for the command line, whose flags a form has as fields.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// What the command line is told, and what a page says in its place.
const PHRASES: [(&str, &str); 14] = [
    (r"pavane resource purge", "“Delete kept data” for"),
    (r"; --skip-steps skips all that is left, analyses too", ""),
    (
        r"in pavane\.dev/freeze-override, as --override-freeze writes it",
        "in the field “Override freeze”",
    ),
    (r"pass --force", "tick the field “Force”"),
    (r", or set spec\.releaseState to Active", ""),
    (r"; pavane approve \S+ agrees", ""),
    (r"pavane (tree|status) (says|shows)", "the overview $2"),
    (
        r"pavane history lists them, and --to names one",
        "the history lists them",
    ),
    (r"pavane history", "the history"),
    (r"pavane check says", "the page Platform says"),
    (r"pavane rollout retry", "“Try again”"),
    (r"pavane rollout advance", "“Advance”"),
    (r"pavane (rollback --to|rollback)", "“Roll back”"),
    (
        r"; give a command after --",
        "; fill in the field “Command”",
    ),
];

/// A field's name as its label has it.
pub fn label(name: &str) -> String {
    let mut label = String::new();
    for sign in name.chars() {
        match sign {
            _ if label.is_empty() => label.extend(sign.to_uppercase()),
            '-' => label.push(' '),
            '.' => label.push_str(": "),
            _ if sign.is_uppercase() => label.extend([' '].into_iter().chain(sign.to_lowercase())),
            _ => label.push(sign),
        }
    }
    label
}

/// A message without the command line's words. What a program printed, after the first line, stays as it is.
pub fn for_a_page(message: &str) -> String {
    static PATTERNS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        PHRASES
            .iter()
            .map(|(pattern, words)| (Regex::new(pattern).expect("a test reads them"), *words))
            .collect()
    });
    static FLAG: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("with --(track|from|project)").expect("a test reads it"));
    let (first, printed) = message.split_at(message.find('\n').unwrap_or(message.len()));
    let mut line = first.to_owned();
    for (pattern, words) in PATTERNS.iter() {
        line = pattern.replace_all(&line, *words).into_owned();
    }
    let line = FLAG.replace_all(&line, |found: &Captures| {
        format!("in the field “{}”", label(&found[1]))
    });
    line.into_owned() + printed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_becomes_its_field_and_a_programs_own_lines_stay() {
        assert_eq!(
            for_a_page("it is not Ready; wait, or pass --force"),
            "it is not Ready; wait, or tick the field “Force”"
        );
        assert_eq!(
            for_a_page("choose with --track"),
            "choose in the field “Track”"
        );
        assert_eq!(
            for_a_page("its last lines:\npass --force"),
            "its last lines:\npass --force"
        );
        assert_eq!(label("overrideFreeze"), "Override freeze");
    }
}
