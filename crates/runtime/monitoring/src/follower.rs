//! Follows stored logs by asking again, since OpenSearch tells of nothing by itself.

use std::{collections::HashMap, time::Duration};

use jiff::Timestamp;

use crate::{Line, Lines};

/// How much later than a newer line one may be stored, as when it comes from another node.
const LATENESS: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_secs(1);

/// Hands out each line once.
pub struct Follower {
    since: Timestamp,
    /// The lines from `since` on that have been handed out.
    seen: HashMap<String, Timestamp>,
}

impl Follower {
    /// One for the lines from a time on, but for those that are `known`.
    pub fn new(since: Timestamp, known: Vec<Line>) -> Self {
        let mut follower = Self {
            since,
            seen: HashMap::new(),
        };
        follower.unseen(known);
        follower
    }

    fn unseen(&mut self, mut lines: Vec<Line>) -> Vec<Line> {
        lines.retain(|line| {
            self.seen
                .insert(line.id.clone(), line.timestamp())
                .is_none()
        });
        if let Some(newest) = self.seen.values().max() {
            // A node whose clock is ahead must not hide the others' lines.
            self.since = self.since.max(Timestamp::now().min(*newest) - LATENESS);
        }
        // An index may keep only milliseconds.
        self.seen.retain(|_, time| *time + PAUSE >= self.since);
        lines
    }

    /// The lines that have come after a pause, the oldest first. `search` takes a `since` and an `until`.
    pub async fn next<E, F>(
        &mut self,
        search: impl Fn(String, Option<String>) -> F,
    ) -> Result<Vec<Line>, E>
    where
        F: Future<Output = Result<Lines, E>>,
    {
        tokio::time::sleep(PAUSE).await;
        let mut all = search(self.since.to_string(), None).await?;
        while let Some(until) = all.earlier.take() {
            all = search(self.since.to_string(), Some(until))
                .await?
                .followed_by(all);
        }
        Ok(self.unseen(all.lines))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_is_stored_late_comes_once() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let line = |second: i64| Line {
            id: second.to_string(),
            time: at(second).to_string(),
            pod: String::new(),
            container: String::new(),
            line: String::new(),
        };
        let mut follower = Follower::new(at(0), vec![line(10), line(100)]);
        assert_eq!((follower.since, follower.seen.len()), (at(85), 1));
        assert_eq!(
            follower.unseen(vec![line(90), line(100), line(101)]),
            [line(90), line(101)]
        );
        assert_eq!(follower.unseen(vec![line(90), line(100), line(101)]), []);
    }
}
