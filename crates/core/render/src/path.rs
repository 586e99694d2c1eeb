//! Paths, as routes match them and as policies' patterns do.

use api_types::Problem;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// Everything that Gateway API does not allow in a path's segment.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'!')
    .remove(b'$')
    .remove(b'&')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b'+')
    .remove(b',')
    .remove(b';')
    .remove(b'=')
    .remove(b':')
    .remove(b'@');

/// A path that is empty, or starts with a slash and does not end with one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct BasePath(String);

fn encode(segment: &str) -> String {
    utf8_percent_encode(&percent_decode_str(segment).decode_utf8_lossy(), ESCAPED).to_string()
}

pub(crate) fn literal(text: &str) -> String {
    text.chars()
        .flat_map(|c| {
            r"\.+*?()|[]{}^$"
                .contains(c)
                .then_some('\\')
                .into_iter()
                .chain([c])
        })
        .collect()
}

/// Each path that a backend may take a request's to be. They differ on dots, on `;` and on encoded slashes.
pub fn readings(path: &str) -> Vec<String> {
    let resolved = |segments: &mut dyn Iterator<Item = &str>| {
        let mut kept = Vec::new();
        for segment in segments.map(encode) {
            match segment.split(';').next().unwrap_or_default() {
                "" | "." => {}
                ".." => drop(kept.pop()),
                name => kept.push(name.to_owned()),
            }
        }
        format!("/{}", kept.join("/"))
    };
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    let unresolved = Vec::from_iter(path.split('/').map(encode)).join("/");
    let mut all = vec![
        unresolved,
        resolved(&mut path.split('/')),
        resolved(&mut decoded.split(['/', '\\'])),
    ];
    all.dedup();
    all
}

impl BasePath {
    /// Checks and encodes a path. The error names `field`.
    pub fn parse(field: &str, text: &str) -> Result<Self, Problem> {
        let segments: Vec<String> = text
            .split('/')
            .filter(|segment| !segment.is_empty())
            .map(encode)
            .collect();
        let path: String = segments
            .iter()
            .map(|segment| format!("/{segment}"))
            .collect();
        if segments
            .iter()
            .any(|segment| segment == "." || segment == ".." || segment.contains("%2F"))
            || path.len() > 500
        {
            Err(Problem::invalid(
                field,
                format!(
                    "{text:?} can't be routed; use at most 500 characters, without ., .. or %2F"
                ),
            ))
        } else {
            Ok(Self(path))
        }
    }

    pub(crate) fn below(&self, project: &str, component: &str) -> Self {
        Self(format!(
            "/{}/{}{}",
            encode(project),
            encode(component),
            self.0
        ))
    }

    /// This path, and then `other` below it.
    pub fn join(&self, other: &Self) -> Self {
        Self(self.0.clone() + &other.0)
    }

    /// Its text, which is empty for the root.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn or_root(&self) -> &str {
        if self.0.is_empty() { "/" } else { &self.0 }
    }

    /// A regular expression for an operation such as `/books/{id}` below this path. It also takes the spellings
    /// that backends commonly treat as the same, so that none of them slips past a rule: other letter case, more
    /// slashes, parameters such as `;a=b` after any segment, and a query.
    pub(crate) fn pattern(&self, target: &str) -> String {
        let mut pattern = format!("(?i)^{}", literal(&self.0));
        for segment in target.split('/').filter(|segment| !segment.is_empty()) {
            pattern += "((;[^/?]*)?/)+";
            let mut rest = segment;
            while let Some((before, (_, after))) = rest
                .split_once('{')
                .and_then(|(before, after)| Some((before, after.split_once('}')?)))
            {
                pattern += &(literal(&encode(before)) + "[^/?]+");
                rest = after;
            }
            pattern += &if segment == "*" {
                ".*".into()
            } else {
                literal(&encode(rest))
            };
        }
        pattern + "/*([?;].*)?$"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_path_is_tidied_and_encoded_once() {
        let parse = |text| BasePath::parse("f", text).map(|path| path.0);
        assert_eq!(parse("api//v1/").unwrap(), "/api/v1");
        assert_eq!(parse("/a b/a%20b/#").unwrap(), "/a%20b/a%20b/%23");
        assert_eq!(parse("/").unwrap(), "");
        assert!(
            parse("/../other").is_err() && parse("/%2e%2e").is_err() && parse("/a%2fb").is_err()
        );
    }

    #[test]
    fn a_request_is_read_in_each_way_that_a_backend_may() {
        for path in [
            "/b%6Foks/%31",
            "/x/%2e%2e/books/1",
            "/x/..;/books/1",
            "/books%2F1",
            "/books%5C1",
            "/books/./1",
        ] {
            assert!(readings(path).contains(&"/books/1".into()), "{path}");
        }
        assert_eq!(readings("/books/1"), ["/books/1"]);
        assert_eq!(readings("/books/a%2Fb"), ["/books/a%2Fb", "/books/a/b"]);
    }

    fn matches(base: &str, target: &str, path: &str) -> bool {
        regex::Regex::new(&BasePath(base.into()).pattern(target))
            .unwrap()
            .is_match(path)
    }

    #[test]
    fn a_targets_text_is_not_a_pattern() {
        let matches = |path| matches("/v1.0", "/books/{id}.json/(a+)", path);
        assert!(matches("/v1.0/books/1.json/(a+)"));
        assert!(
            !matches("/v1x0/books/1.json/(a+)")
                && !matches("/v1.0/books/1xjson/(a+)")
                && !matches("/v1.0/books/1.json/aa")
        );
    }

    #[test]
    fn no_spelling_that_a_backend_takes_for_an_operation_slips_past_its_rule() {
        for path in [
            "/books/1",
            "/Books//1/",
            "/books;a=b/1",
            "/;a/books/;b/1",
            "/books/1;a=b",
            "/books/1?a=/b",
        ] {
            assert!(matches("", "/books/{id}", path), "{path}");
        }
        for path in ["/books", "/bookshelf/1", "/books/1/reviews", "/books?a=/1"] {
            assert!(!matches("", "/books/{id}", path), "{path}");
        }
    }
}
