//! The `{{ .host }}` placeholders of a connection's variables.

use api_types::{Address, Problem};

/// One part of a template.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece<'a> {
    Text(&'a str),
    /// What is between the braces, with its dot.
    Placeholder(&'a str),
}

/// Splits a template into text and placeholders.
pub fn parse<'a>(field: &str, template: &'a str) -> Result<Vec<Piece<'a>>, Problem> {
    let mut pieces = Vec::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once("{{") {
        let (name, after) = after
            .split_once("}}")
            .ok_or_else(|| Problem::invalid(field, "a {{ is never closed; add }}"))?;
        pieces.extend([Piece::Text(before), Piece::Placeholder(name.trim())]);
        rest = after;
    }
    pieces.push(Piece::Text(rest));
    pieces.retain(|piece| *piece != Piece::Text(""));
    Ok(pieces)
}

/// Fills a template's placeholders with the parts of an address.
pub fn fill(field: &str, template: &str, address: &Address) -> Result<String, Problem> {
    let text = |piece| match piece {
        Piece::Text(text) => Ok(text.into()),
        Piece::Placeholder(".host") => Ok(address.host.clone()),
        Piece::Placeholder(".port") => Ok(address.port.to_string()),
        Piece::Placeholder(".scheme") => Ok(address.scheme.clone().unwrap_or_default()),
        Piece::Placeholder(".basePath") => Ok(address.base_path.clone().unwrap_or_default()),
        Piece::Placeholder(".uri" | ".url") => Ok(address.uri.clone().unwrap_or_default()),
        Piece::Placeholder(other) => {
            let cause = format!(
                "{other:?} is not a placeholder; use .host, .port, .scheme, .basePath, .uri or .url"
            );
            Err(Problem::invalid(field, cause))
        }
    };
    parse(field, template)?.into_iter().map(text).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_filled_in_is_not_read_again() {
        let address = Address {
            host: "{{ .port }}".into(),
            port: 1,
            ..Default::default()
        };
        assert_eq!(
            fill("f", "{{ .host }}:{{.port}}!", &address).unwrap(),
            "{{ .port }}:1!"
        );
        assert!(
            fill("f", "{{ .hots }}", &address)
                .unwrap_err()
                .message
                .contains("\".hots\"")
        );
        assert!(fill("f", "{{ .host", &address).is_err());
    }
}
