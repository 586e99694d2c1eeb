//! A reconcile's write to its own object. The watch often shows it before the answer does, and it is then no news.

use api_types::{Kind, Name, version_of};
use kube::api::DynamicObject;

use crate::{Store, Versioned};

/// While it lives, only an edit of the object wakes its queue. Any other change does once it is known not to be this one.
pub(crate) struct OwnWrite<'a> {
    store: &'a Store,
    kind: Kind,
    name: Name,
    answered: Option<u64>,
}

impl<'a> OwnWrite<'a> {
    /// Holds back the wake that this write's own event would cause.
    pub fn begin(store: &'a Store, kind: Kind, name: Name) -> Self {
        if let Some(cache) = store.caches.write().by_kind.get_mut(&kind) {
            cache.writing.entry(name.clone()).or_default();
        }
        Self {
            store,
            kind,
            name,
            answered: None,
        }
    }

    /// Caches the server's answer.
    pub fn end(mut self, answer: DynamicObject) {
        self.answered = Some(version_of(&answer.metadata));
        self.store.record(self.kind, answer, false);
    }
}

impl Drop for OwnWrite<'_> {
    fn drop(&mut self) {
        let mut caches = self.store.caches.write();
        let was_held = caches
            .by_kind
            .get_mut(&self.kind)
            .and_then(|cache| cache.writing.remove(&self.name));
        if was_held == Some(true)
            && caches
                .entry(self.kind, &self.name)
                .map(|entry| entry.version())
                != self.answered
        {
            caches.by_kind[&self.kind].wake(self.name.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::watch::Event;

    fn version(version: u64, generation: i64) -> DynamicObject {
        let metadata = json!({ "name": "r", "resourceVersion": version.to_string(), "generation": generation });
        serde_json::from_value(json!({ "metadata": metadata })).unwrap()
    }

    #[test]
    fn the_watchs_echo_of_a_write_wakes_nothing_and_any_other_change_does() {
        for (watched, answer, wakes) in [
            (version(2, 1), Some(version(2, 1)), false),
            (version(2, 2), Some(version(2, 2)), true),
            (version(3, 1), Some(version(2, 1)), true),
            (version(2, 1), None, true),
        ] {
            let store = Store::of([]);
            store.observe(Kind::Release, "", Event::Apply(version(1, 1)));
            let (sender, mut woken) = tokio::sync::mpsc::unbounded_channel();
            store.feed(Kind::Release, sender);
            let case = format!("{:?} and {answer:?}", watched.metadata);
            let write = OwnWrite::begin(&store, Kind::Release, Name::new("", "r"));
            store.observe(Kind::Release, "", Event::Apply(watched));
            match answer {
                Some(answer) => write.end(answer),
                None => drop(write),
            }
            assert_eq!(woken.try_recv().is_ok(), wakes, "{case}");
        }
    }
}
