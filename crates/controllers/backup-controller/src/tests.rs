use api_types::{Kind, Reason};
use controller_runtime::{
    harness::{Harness, Lifecycle},
    lifecycle_tests,
};
use fixtures::*;

use crate::Options;

const OF_THE_VOLUME: &str =
    "{owner: {projectName: default}, environment: development, data: cart/files}";

/// The schedule of a volume, which was made long ago and has never run.
fn schedule(patch: &str) -> Value {
    let view = hierarchy::View::of(ORG, organization([]));
    let name = plan::backup::schedule_name(&view, "default", "development", "cart/files");
    let spec = with(
        yaml(OF_THE_VOLUME),
        "{claim: files, policy: {schedule: '0 3 * * *'}}",
    );
    with(
        ours("BackupSchedule", &name, with(spec, patch)),
        "metadata: {creationTimestamp: '2020-01-01T00:00:00Z'}",
    )
}

fn backup(name: &str, day: u8, status: &str) -> Value {
    let time = format!("2020-01-{day:02}T00:00:00Z");
    let backup = ours(
        "Backup",
        name,
        with(yaml(OF_THE_VOLUME), "cause: Scheduled"),
    );
    with(
        backup,
        &format!(
            "{{metadata: {{creationTimestamp: '{time}'}}, status: {{ended: '{time}', {status}}}}}"
        ),
    )
}

fn named(manifest: &Value) -> &'static str {
    name_of(manifest).leak()
}

lifecycle_tests!(
    schedules,
    Lifecycle {
        harness: Harness::of(organization([schedule("{}")])),
        object: named(&schedule("{}")),
        reason: Reason::BackupsOnSchedule,
        changes: &["create backups"],
        without: |harness| harness.control.remove("Environment/development"),
        missing: Reason::NotFound(Kind::Environment),
        cleanup: &[],
    },
    first_run,
    missing_reference,
    failed_write
);

#[test]
fn a_schedule_takes_no_backup_of_lost_data_and_says_when_one_failed_or_is_overdue() {
    let reconciled = |patch: &str, backups: Vec<Value>| {
        let effects = Harness::of(organization([vec![schedule(patch)], backups].concat()))
            .reconcile::<Options>(named(&schedule("{}")));
        json!([effects.reason(), effects.changes()])
    };
    assert_eq!(
        reconciled("dataLost: true", vec![]),
        json!(["DataLost", []])
    );
    assert_eq!(
        reconciled("policy: {enabled: false}", vec![]),
        json!(["BackupsDisabled", []])
    );
    assert_eq!(
        reconciled("{}", vec![backup("a", 2, "phase: Failed, failure: full")]),
        json!(["BackupFailed", ["create backups"]])
    );
    let stuck = with(backup("a", 2, "phase: Running"), "status: {ended: null}");
    assert_eq!(reconciled("{}", vec![stuck]), json!(["BackupOverdue", []]));
}

#[test]
fn a_backup_is_deleted_only_once_a_later_one_of_its_store_has_pruned_it() {
    let stored = |name: &str, day, path: &str, kept: &str| {
        let store = format!("{{plane: {{namespace: default, name: default}}, path: {path}}}");
        backup(
            name,
            day,
            &format!(
                "phase: Succeeded, store: {store}, snapshot: {{id: {name}-id, bytes: 1, kept: [{kept}]}}"
            ),
        )
    };
    let all = [
        schedule("policy: {enabled: false}"),
        stored("elsewhere", 1, "old", ""),
        stored("pruned", 2, "new", ""),
        stored("kept", 3, "new", ""),
        stored("last", 4, "new", "kept, last"),
        backup("failed", 5, "phase: Failed, failure: full"),
    ];
    let harness = Harness::of(organization(all));
    harness.reconcile::<Options>(named(&schedule("{}")));
    let left = Vec::from_iter(harness.control.all("Backup").iter().map(name_of));
    assert_eq!(
        left,
        [
            "Backup/elsewhere",
            "Backup/failed",
            "Backup/kept",
            "Backup/last"
        ]
    );
}

#[test]
fn a_backup_or_a_restore_of_unknown_data_fails_and_writes_nothing_to_the_plane() {
    for (kind, reason) in [("Backup", "BackupFailed"), ("Restore", "RestoreFailed")] {
        let harness = Harness::of(organization([ours(kind, "a", yaml(OF_THE_VOLUME))]));
        let effects = harness.reconcile::<Options>(&format!("{kind}/a"));
        assert_eq!((effects.reason(), effects.plane_writes.len()), (reason, 0));
        assert!(
            effects
                .condition("Ready")
                .to_string()
                .contains("has no data")
        );
    }
}

#[test]
fn nothing_acts_on_an_object_that_is_held() {
    let held = with(
        schedule("{}"),
        "metadata: {annotations: {pavane.dev/held: 'true'}}",
    );
    let effects = Harness::of(organization([held.clone()])).reconcile::<Options>(named(&held));
    assert!(effects.writes.is_empty());
}
