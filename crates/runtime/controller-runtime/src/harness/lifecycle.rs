//! The five tests that every reconciler has.

use api_types::{Reason, Remedy, items, text};

use super::{Effects, Harness};
use crate::Service;

/// A deletion that takes more reconciles than this is stuck.
const MOST_PASSES: usize = 8;

/// What a reconciler does in the life of one object. Changes are spelt as by [`Effects::changes`].
pub struct Lifecycle {
    pub harness: Harness,
    /// As `Kind/name`.
    pub object: &'static str,
    /// The reason of `Ready` after the first run, and that run's changes.
    pub reason: Reason,
    pub changes: &'static [&'static str],
    /// Takes away something that the object refers to, and the reason that it then has.
    pub without: fn(&mut Harness),
    pub missing: Reason,
    /// The changes from its deletion until it has no finalizer.
    pub cleanup: &'static [&'static str],
}

impl Lifecycle {
    fn reconcile<S: Service>(&self) -> Effects {
        self.harness.reconcile::<S>(self.object)
    }

    /// Checks the first reconcile's reason and writes.
    pub fn first_run<S: Service>(self) {
        let first = self.reconcile::<S>();
        assert_eq!(
            first.reason(),
            self.reason.as_str(),
            "{:#}",
            first.object["status"]
        );
        assert_eq!(first.changes(), self.changes);
        let is_a_part = hierarchy::Summary::of_manifest(&first.object)
            .is_some_and(|about| crate::reconcile::events::is_a_part(&about));
        assert_eq!(
            first.events.contains(&self.reason.to_string()),
            !is_a_part,
            "{:?}",
            first.events
        );
        for condition in items(&first.object["status"]["conditions"]) {
            assert!(
                Reason::parse(text(&condition["reason"])).is_some(),
                "{condition} has no reason of ours"
            );
        }
    }

    /// Checks that a second reconcile writes nothing.
    pub fn settled<S: Service>(self) {
        self.reconcile::<S>();
        let second = self.reconcile::<S>();
        assert_eq!(second.reason(), self.reason.as_str());
        assert!(
            second.writes.is_empty() && second.plane_writes.is_empty() && second.events.is_empty(),
            "{second:#?}"
        );
    }

    /// Checks what is reported while a reference is missing.
    pub fn missing_reference<S: Service>(mut self) {
        (self.without)(&mut self.harness);
        let effects = self.reconcile::<S>();
        assert_eq!(
            effects.reason(),
            self.missing.as_str(),
            "{:#}",
            effects.object["status"]
        );
        assert_eq!(effects.condition("Ready")["status"], "False");
        assert!(effects.condition("Stalled").is_null(), "it may yet appear");
    }

    /// Checks that a refused write is tried again.
    pub fn failed_write<S: Service>(self) {
        self.harness.control.refuse_writes(true);
        let refused = self.reconcile::<S>();
        assert_eq!(
            refused
                .retry
                .map(|problem| (problem.reason, problem.remedy)),
            Some((Reason::RequestFailed.to_string(), Remedy::Retry))
        );
        assert!(
            refused.events.is_empty(),
            "an event tells only of what is stored"
        );
        self.harness.control.refuse_writes(false);
        assert_eq!(self.reconcile::<S>().reason(), self.reason.as_str());
    }

    /// Checks the writes that a deletion makes.
    pub fn deletion<S: Service>(self) {
        self.reconcile::<S>();
        self.harness.delete(self.object);
        let mut changes = Vec::new();
        for _ in 0..MOST_PASSES {
            let effects = self.reconcile::<S>();
            changes.extend(effects.changes());
            if items(&effects.object["metadata"]["finalizers"]).is_empty() {
                return assert_eq!(changes, self.cleanup);
            }
        }
        panic!(
            "it is stuck after {changes:?}: {:#}",
            self.harness.get(self.object)["status"]
        );
    }
}

/// Declares a module with the five tests of a [`Lifecycle`], for the `Options` that are in scope.
#[macro_export]
macro_rules! lifecycle_tests {
    ($module:ident, $lifecycle:expr) => {
        $crate::lifecycle_tests!($module, $lifecycle, first_run, settled, missing_reference, failed_write, deletion);
    };
    ($module:ident, $lifecycle:expr, $($test:ident),+) => {
        mod $module {
            use super::*;

            $(#[test]
            fn $test() {
                $lifecycle.$test::<Options>();
            })+
        }
    };
}
