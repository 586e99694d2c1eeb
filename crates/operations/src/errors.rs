//! The wording of errors.

#[derive(Debug, thiserror::Error)]
#[error("{}", kit_cache::describe(request))]
pub struct Refused {
    pub request: kube::Error,
}

/// A request's failure, in the server's words.
pub fn refused(error: kube::Error) -> anyhow::Error {
    Refused { request: error }.into()
}

/// "; did you mean …?" if one of `known` is near `typed`, else nothing.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let typed: String = typed.to_lowercase().chars().take(100).collect();
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name));
    let nearest = scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.map(|(_, name)| format!("; did you mean {name}?")).unwrap_or_default()
}
