//! What may be a password, by its name or its look.

use std::sync::LazyLock;

use regex::Regex;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a test uses each pattern")
}

/// Whether a variable of this name usually holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            "(?i)pass|secret|token|credential|private|salt|(^|[_.-])(pwd?|auth|dsn)$|key(s|_base)?$",
        )
    });
    SECRET.is_match(name) && !name.to_uppercase().ends_with("_FILE")
}

/// Whether some text seems to hold a password: before a URL's host, after a name or a flag, or as a key in PEM. One
/// that starts with `$` only names a variable.
pub fn holds_a_secret(text: &str) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"://[^\s/@]+@",
            r"://[^\s/@:]*:[^\s@]*@",
            r"\w:[^\s/@]+@\w",
            r#"(pass(word|wd)?|pwd|secret|token|key)["']?\s*[=:]\s*["']?[^\s$"']"#,
            r#"(^|\s)--?[\w-]*(pass(word|wd)?|secret|token)[=\s]+["']?[^\s$"'-]"#,
            r#"(mysql|maria|mongo)\S*\s(.*\s)?-p\s?["']?[^\s$"']"#,
            r#"(redis|valkey)-cli\s(.*\s)?-a\s["']?[^\s$"']"#,
            "PRIVATE KEY",
        ];
        pattern(&format!("(?i){}", forms.join("|")))
    });
    SECRET.is_match(text)
}

/// Whether the last of these words of a command is, or holds, a password.
pub fn ends_with_a_secret(words: &[String]) -> bool {
    let [before @ .., last] = words else {
        return false;
    };
    let program = before.first().into_iter();
    let flag = before.last().filter(|word| word.starts_with('-'));
    let start = Vec::from_iter(program.chain(flag).map(String::as_str)).join(" ");
    holds_a_secret(last) || (!holds_a_secret(&start) && holds_a_secret(&format!("{start} {last}")))
}
