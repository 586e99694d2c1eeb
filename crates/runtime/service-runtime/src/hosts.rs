//! The hosts that a service may call at a user's word.

use url::Url;

/// An entry is a host, a host with its port, `*.domain`, or `*` for any.
pub fn is_allowed(hosts: &[String], url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let port = url.port_or_known_default().unwrap_or_default();
    let allows = |entry: &String| match entry.strip_prefix('*') {
        Some(domain) => domain.is_empty() || (domain.starts_with('.') && host.ends_with(domain)),
        None => *entry == host || *entry == format!("{host}:{port}"),
    };
    ["http", "https"].contains(&url.scheme()) && hosts.iter().any(allows)
}

/// Whether a token may be sent there: over HTTPS, or on loopback.
pub fn is_private(url: &Url) -> bool {
    url.scheme() == "https" || matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_hosts_are_called() {
        let hosts = [
            "hooks.example".to_owned(),
            "*.corp.example".into(),
            "127.0.0.1:81".into(),
        ];
        let allowed = |url: &str| is_allowed(&hosts, &Url::parse(url).unwrap());
        assert!(
            allowed("https://hooks.example/x")
                && allowed("https://a.corp.example")
                && allowed("http://127.0.0.1:81")
        );
        assert!(
            !allowed("https://hooks.example@other.example")
                && !allowed("https://evilcorp.example")
                && !allowed("http://127.0.0.1:82")
        );
    }
}
