//! The `{{ .host }}` placeholders of a connection's variables.

use api_types::{Address, Problem};

pub fn fill(field: &str, template: &str, address: &Address) -> Result<String, Problem> {
    let mut filled = String::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once("{{") {
        let (name, after) =
            after.split_once("}}").ok_or_else(|| Problem::invalid(field, "a {{ is never closed; add }}"))?;
        filled += before;
        filled += &match name.trim() {
            ".host" => address.host.clone(),
            ".port" => address.port.to_string(),
            ".scheme" => address.scheme.clone().unwrap_or_default(),
            ".basePath" => address.base_path.clone().unwrap_or_default(),
            ".uri" | ".url" => address.uri.clone().unwrap_or_default(),
            other => {
                let cause =
                    format!("{other:?} is not a placeholder; use .host, .port, .scheme, .basePath, .uri or .url");
                return Err(Problem::invalid(field, cause));
            }
        };
        rest = after;
    }
    Ok(filled + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_filled_in_is_not_read_again() {
        let address = Address { host: "{{ .port }}".into(), port: 1, ..Default::default() };
        assert_eq!(fill("f", "{{ .host }}:{{.port}}!", &address).unwrap(), "{{ .port }}:1!");
        assert!(fill("f", "{{ .hots }}", &address).unwrap_err().message.contains("\".hots\""));
        assert!(fill("f", "{{ .host", &address).is_err());
    }
}
