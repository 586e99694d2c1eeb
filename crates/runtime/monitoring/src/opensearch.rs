//! Searches of the documents that Fluent Bit writes, as OpenSearch maps them by itself.

use std::{borrow::Cow, cmp::Reverse};

use api_types::{DataPlane, Problem, Reason, text};
use jiff::Timestamp;
use kube::Client;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Way,
    store::{Address, Store},
};

const USUAL_INDEX: &str = "pavane-logs-*";
const TIME: &str = "@timestamp";
const NAMESPACE: &str = "kubernetes.namespace_name.keyword";
/// OpenSearch's own limit for one answer.
const MOST_HITS: usize = 10_000;
/// How many times a page asks for more, where few of the lines that have the text's words have the text.
const MOST_BATCHES: usize = 10;

pub struct OpenSearch {
    store: Store,
    index: String,
}

/// Which lines are wanted.
pub struct Search<'a> {
    pub namespace: &'a str,
    /// Labels of the pods, each with the values that it may have.
    pub labels: Vec<(&'a str, Vec<String>)>,
    /// A label that the pods must not have.
    pub without: Option<&'a str>,
    /// What a line must hold, in any case.
    pub text: &'a str,
    pub since: Timestamp,
    /// Only lines before this.
    pub until: Option<Timestamp>,
    /// A page ends with this many, and those of the same instant.
    pub limit: usize,
}

/// One line of a container.
#[derive(Clone, Debug, PartialEq, serde::Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(rename = "StoredLine")]
pub struct Line {
    /// Its document's id.
    pub id: String,
    /// When it was written, in RFC 3339.
    pub time: String,
    pub pod: String,
    pub container: String,
    pub line: String,
}

/// The newest lines that a search finds.
#[derive(Debug, Default, serde::Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(rename = "StoredLines")]
pub struct Lines {
    /// The oldest first.
    pub lines: Vec<Line>,
    /// If there may be earlier ones: the `until` that gives them.
    pub earlier: Option<String>,
}

#[derive(Deserialize)]
struct Found {
    timed_out: bool,
    #[serde(rename = "_shards")]
    shards: Shards,
    hits: Hits,
}

#[derive(Deserialize)]
struct Shards {
    total: u32,
    successful: u32,
}

#[derive(Deserialize)]
struct Hits {
    hits: Vec<Hit>,
}

#[derive(Deserialize)]
struct Hit {
    #[serde(rename = "_id")]
    id: String,
    #[serde(rename = "_source")]
    source: Document,
    sort: [i64; 1],
}

#[derive(Deserialize)]
struct Document {
    #[serde(rename = "@timestamp")]
    time: String,
    #[serde(default)]
    log: String,
    kubernetes: Origin,
}

#[derive(Deserialize)]
struct Origin {
    pod_name: String,
    container_name: String,
}

fn unavailable(cause: impl std::fmt::Display) -> Problem {
    Problem::retry(Reason::LogsUnavailable, format!("OpenSearch: {cause}"))
}

/// Fluent Bit writes each dot in a label's name as `_`.
fn label_field(label: &str) -> String {
    format!("kubernetes.labels.{}.keyword", label.replace('.', "_"))
}

impl Lines {
    /// This page, and then the one that came after it.
    pub fn followed_by(mut self, later: Self) -> Self {
        self.lines.extend(later.lines);
        self
    }
}

impl Line {
    /// When it was written.
    pub fn timestamp(&self) -> Timestamp {
        self.time.parse().unwrap_or_default()
    }
}

impl Search<'_> {
    /// The index knows only words. So it is asked for lines in which the text's longest runs of letters and digits are
    /// within some word, and the text itself is looked for in those. Nothing else of it gets into the query.
    fn query(&self, until: Option<Timestamp>, size: usize) -> Value {
        let range =
            json!({ "gte": self.since.to_string(), "lt": until.map(|time| time.to_string()) });
        let mut filters = vec![
            json!({ "term": { NAMESPACE: self.namespace } }),
            json!({ "range": { TIME: range } }),
        ];
        filters.extend(
            self.labels
                .iter()
                .map(|(label, values)| json!({ "terms": { label_field(label): values } })),
        );
        let mut runs = Vec::from_iter(
            self.text
                .split(|c: char| !c.is_ascii_alphanumeric())
                .filter(|run| run.len() > 1),
        );
        runs.sort_by_key(|run| Reverse(run.len()));
        filters.extend(
            runs.iter()
                .take(3)
                .map(|run| json!({ "wildcard": { "log": format!("*{}*", run.to_lowercase()) } })),
        );
        let without = Vec::from_iter(
            self.without
                .map(|label| json!({ "exists": { "field": label_field(label) } })),
        );
        json!({
            "query": { "bool": { "filter": filters, "must_not": without } },
            "sort": [{ TIME: "desc" }],
            "size": size,
            "track_total_hits": false,
            "_source": [TIME, "log", "kubernetes.pod_name", "kubernetes.container_name"],
        })
    }
}

impl OpenSearch {
    /// That of a plane.
    pub async fn open(
        plane: &DataPlane,
        way: Way<impl Future<Output = Result<Client, String>>>,
    ) -> Result<Self, Problem> {
        let missing = || {
            Problem::waiting(
                Reason::LogsUnavailable,
                format!(
                    "DataPlane {} {}.logs.opensearch",
                    plane.name(),
                    crate::UNNAMED
                ),
            )
        };
        let stated = plane.spec.opensearch().ok_or_else(missing)?;
        let address = Address {
            url: &stated.url,
            is_on_plane: stated.on_plane,
            organization: plane.org(),
            secret: stated.secret_ref.as_deref(),
        };
        Ok(Self {
            store: Store::open(address, way).await.map_err(unavailable)?,
            index: stated.index.clone().unwrap_or(USUAL_INDEX.into()),
        })
    }

    async fn hits(&mut self, query: &Value) -> Result<Vec<Hit>, Problem> {
        let path = format!(
            "{}/_search?allow_no_indices=false&allow_partial_search_results=false",
            self.index
        );
        let answer = self
            .store
            .post(&path, "application/json", query.to_string())
            .await
            .map_err(unavailable)?;
        let Ok(found) = serde_json::from_slice::<Found>(&answer.body) else {
            let error: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
            let cause = text(&error["error"]["root_cause"][0]["reason"]);
            let cause = if cause.is_empty() {
                "with no result"
            } else {
                cause
            };
            return Err(unavailable(format!(
                "it answered {}, {cause}",
                answer.status.as_u16()
            )));
        };
        if found.timed_out || found.shards.successful < found.shards.total {
            return Err(unavailable("it answers only in part"));
        }
        Ok(found.hits.hits)
    }

    /// The newest lines that are wanted. Each passes `shown` before it is searched, so that what that hides can't be guessed.
    pub async fn search(
        &mut self,
        search: &Search<'_>,
        shown: impl Fn(&str) -> Cow<str>,
    ) -> Result<Lines, Problem> {
        let wanted = search.text.to_lowercase();
        let mut page = Lines::default();
        let (mut until, mut size) = (search.until, search.limit + 1);
        for _ in 0..MOST_BATCHES {
            let hits = self.hits(&search.query(until, size)).await?;
            let mut instants = Vec::from_iter(hits.chunk_by(|one, other| one.sort == other.sort));
            let is_all = hits.len() < size;
            // The last instant may have more lines, so the next batch begins with it.
            if !is_all && instants.pop().is_some() && instants.is_empty() {
                if size == MOST_HITS {
                    return Err(unavailable(format!(
                        "more than {MOST_HITS} lines have one time"
                    )));
                }
                size = MOST_HITS;
                continue;
            }
            let mut instants = instants.into_iter();
            while page.lines.len() < search.limit
                && let Some(instant) = instants.next()
            {
                let mut lines = Vec::from_iter(instant.iter().map(|hit| hit.line(&shown)));
                lines.sort_by_cached_key(|line| Reverse(line.timestamp()));
                until = lines.last().map(Line::timestamp);
                page.lines.extend(lines.into_iter().filter(|line| {
                    wanted.is_empty() || line.line.to_lowercase().contains(&wanted)
                }));
            }
            page.earlier = until
                .filter(|_| !is_all || instants.len() > 0)
                .map(|time| time.to_string());
            if page.earlier.is_none() || page.lines.len() >= search.limit {
                break;
            }
        }
        if page.lines.is_empty() && page.earlier.is_none() {
            self.check_mapping().await?;
        }
        page.lines.reverse();
        Ok(page)
    }

    /// An index of other documents would otherwise read as no lines.
    async fn check_mapping(&mut self) -> Result<(), Problem> {
        let any = json!({ "query": { "exists": { "field": NAMESPACE } }, "sort": [{ TIME: "desc" }], "size": 1, "track_total_hits": false });
        if self.hits(&any).await?.is_empty() {
            return Err(unavailable(format!(
                "no document of {} has the field {NAMESPACE}",
                self.index
            )));
        }
        Ok(())
    }
}

impl Hit {
    fn line(&self, shown: impl Fn(&str) -> Cow<str>) -> Line {
        let Document {
            time,
            log,
            kubernetes,
        } = &self.source;
        Line {
            id: self.id.clone(),
            time: time.clone(),
            pod: kubernetes.pod_name.clone(),
            container: kubernetes.container_name.clone(),
            line: shown(log.trim_end_matches(['\r', '\n'])).into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_text_is_no_pattern_and_the_namespace_is_always_asked_for() {
        let text = r#"*"}],?Conn\ refused"#;
        let search = Search {
            namespace: "own",
            labels: Vec::new(),
            without: None,
            text,
            since: Timestamp::UNIX_EPOCH,
            until: None,
            limit: 1,
        };
        let filters = search.query(None, 2)["query"]["bool"]["filter"].take();
        assert_eq!(
            [
                &filters[0]["term"][NAMESPACE],
                &filters[2]["wildcard"]["log"],
                &filters[3]["wildcard"]["log"],
                &filters[4]
            ],
            [
                &json!("own"),
                &json!("*refused*"),
                &json!("*conn*"),
                &Value::Null
            ]
        );
    }
}
