use std::sync::Arc;

use api_types::{
    Backup, BackupCause, BackupSchedule, Reason, Resource, RestoreSpec, RestoreStep, labels,
};
use k8s_openapi::jiff::Timestamp;

use super::*;
use crate::{backup, data_format};

fn dumpable_class() -> Value {
    let mut class = with(
        resource_class(),
        "spec: {parameters: {version: {type: integer, default: 1}}, backup: {dump: [dump], load: [load], upgradeOn: [version]}}",
    );
    let server = pods(
        "Deployment",
        "${instance.name}",
        "store:${parameters.version}",
    );
    let templates = class["spec"]["templates"].as_array_mut().unwrap();
    templates.push(json!({ "id": "server", "object": server }));
    class
}

fn provisioned(patch: &str) -> Resource {
    let instances = "status: {instances: [{environment: development, provisioned: true}, {environment: staging}]}";
    typed(with(resource("db", patch), instances))
}

fn schedule(resource: &str, environment: &str) -> BackupSchedule {
    let environment = ours("Environment", "development", yaml(environment));
    let mut all = backup::schedules_of_resource(
        &view([dumpable_class(), environment]),
        &provisioned(resource),
    )
    .unwrap();
    assert_eq!(all.len(), 1);
    all[0].metadata.creation_timestamp = Some(time("01T00:00").into());
    all.remove(0)
}

fn time(in_january: &str) -> Timestamp {
    format!("2030-01-{in_january}:00Z").parse().unwrap()
}

/// A Backup that ended then, with this failure if that is not empty.
fn ended(schedule: &BackupSchedule, cause: BackupCause, when: &str, failure: &str) -> Backup {
    let mut backup = backup::backup(schedule, cause, when);
    backup.metadata.creation_timestamp = Some(time(when).into());
    backup.status.details.failure = (!failure.is_empty()).then(|| failure.into());
    backup.status.details.end();
    backup.status.details.ended = Some(time(when).into());
    backup
}

#[test]
fn a_resources_own_policy_wins_field_by_field_and_the_default_is_nightly() {
    let usual = schedule("{}", "{}").spec;
    assert_eq!(
        json!([usual.policy.enabled, usual.policy.keep, usual.before_hooks]),
        json!([true, { "daily": 7, "weekly": 4 }, false])
    );
    assert!(usual.policy.schedule.unwrap().ends_with(" * * *"));
    let environment =
        "{isProduction: true, backup: {schedule: '0 * * * *', keep: {daily: 30, weekly: 0}}}";
    let stated = schedule("backup: {keep: {daily: 2}}", environment).spec;
    assert_eq!(
        json!([stated.policy, stated.before_hooks]),
        json!([{ "enabled": true, "schedule": "0 * * * *", "keep": { "daily": 2, "weekly": 0 } }, true])
    );
    assert!(
        !schedule("backup: {enabled: false}", environment)
            .spec
            .before_hooks
    );
}

#[test]
fn only_a_scheduled_backup_that_succeeds_answers_the_schedule() {
    use BackupCause::*;
    let schedule = schedule("backup: {schedule: '0 3 * * *'}", "{}");
    let after = |backups: &[(BackupCause, &str, &str)]| {
        let all = backups
            .iter()
            .map(|(cause, when, failure)| Arc::new(ended(&schedule, *cause, when, failure)));
        let standing = backup::standing(&schedule, &Vec::from_iter(all));
        (standing.start.unwrap(), standing.failure.is_some())
    };
    assert_eq!(after(&[]), (time("01T03:00"), false));
    assert_eq!(
        after(&[(Manual, "01T04:00", "")]),
        (time("01T03:00"), false)
    );
    assert_eq!(
        after(&[(Scheduled, "01T03:01", "")]),
        (time("02T03:00"), false)
    );
    assert_eq!(
        after(&[(Scheduled, "01T03:01", "full")]),
        (time("01T03:16"), true)
    );
    assert_eq!(
        after(&[(Scheduled, "01T03:01", "full"), (Upload, "01T03:02", "")]),
        (time("01T03:16"), true)
    );
    assert_eq!(
        after(&[(Scheduled, "01T03:01", "full"), (Scheduled, "01T03:17", "")]),
        (time("02T03:00"), false)
    );
    let running = Arc::new(backup::backup(&schedule, Scheduled, "now"));
    assert_eq!(backup::standing(&schedule, &[running]).start, None);
}

#[test]
fn a_hook_waits_for_its_own_backup_or_a_later_one_and_for_none_of_other_data() {
    let schedule = schedule("{}", "isProduction: true");
    let owner = summary(&binding("cart", "development", "cart:1"));
    let needed = |host: &str| {
        backup::before_hook(
            &view([schedule.to_value()]),
            &owner,
            &json!({ "host": host }),
            "job",
        )
        .len()
    };
    assert_eq!(
        (
            needed(schedule.spec.instance.as_ref().unwrap()),
            needed("another")
        ),
        (1, 0)
    );

    let own = ended(&schedule, BackupCause::BeforeHook, "02T00:00", "full");
    let beside = |cause, when| {
        let all = [own.to_value(), ended(&schedule, cause, when, "").to_value()];
        backup::check_backed_up(&view(all), &own).map_err(|problem| problem.reason)
    };
    let failed = Err(Reason::BackupFailed.to_string());
    assert_eq!(beside(BackupCause::Manual, "01T00:00"), failed);
    assert_eq!(beside(BackupCause::Upload, "03T00:00"), failed);
    assert_eq!(beside(BackupCause::Manual, "03T00:00"), Ok(()));
}

/// Plays each kind of Restore with a failure at each step, over what the steps do to the two volumes.
#[test]
fn wherever_a_restore_fails_the_claim_ends_with_whole_data_and_no_write_is_lost() {
    use RestoreStep::*;
    for kind in [
        "{}",
        "{current: true}",
        "{current: true, parameters: {version: 2}}",
        "{download: true}",
    ] {
        let spec: RestoreSpec = api_types::decode(&with(
            yaml(kind),
            "{owner: {projectName: p}, environment: e, data: d}",
        ))
        .unwrap();
        let failing = backup::steps(&spec)
            .iter()
            .filter(|step| backup::may_fail(&spec, **step));
        for fails_at in failing.map(Some).chain([None]) {
            let (mut served, mut is_loaded, mut is_old_backed_up, mut has_failed) =
                (Some("old"), false, false, false);
            let mut next = backup::steps(&spec).first().copied();
            while let Some(step) = next {
                let fails = Some(&step) == fails_at;
                has_failed |= fails;
                match step {
                    // It may fail after it has stopped the data.
                    Stop => served = None,
                    _ if fails => {}
                    BackUpOld => is_old_backed_up = served != Some("old"),
                    Load => is_loaded = !spec.current || is_old_backed_up,
                    Switch => served = (is_loaded && served.is_none()).then_some("new"),
                    Revert => served = served.or(Some("old")),
                    BackUpForTrial | LoadForTrial | DiscardTrial | Download => {
                        assert_eq!(served, Some("old"))
                    }
                    AwaitPods | CleanUp => {}
                }
                next = backup::next_step(&spec, step, has_failed);
            }
            let is_replaced = !has_failed && !spec.download;
            assert_eq!(
                served,
                Some(if is_replaced { "new" } else { "old" }),
                "{kind} {fails_at:?}"
            );
            assert!(is_old_backed_up || !is_replaced, "{kind}");
        }
    }
}

#[test]
fn an_instance_gets_a_new_version_only_from_the_switch_of_its_upgrade() {
    let (old, new) = (provisioned("{}"), provisioned("parameters: {version: 2}"));
    let release = crate::resource::release(&view([dumpable_class()]), &old, "development", None)
        .unwrap()
        .unwrap();
    assert_eq!(
        release.annotation(labels::DATA_FORMAT),
        Some(r#"{"version":1}"#)
    );
    let upgrade = |resource, restores: Vec<Value>| {
        data_format::upgrade(
            &view([vec![dumpable_class()], restores].concat()),
            resource,
            &release,
        )
        .unwrap()
    };
    assert!(upgrade(&old, vec![]).is_none());
    let restore = upgrade(&new, vec![]).unwrap().start.unwrap().to_value();
    let at = |resource, status: &str| {
        let upgrade = upgrade(
            resource,
            vec![with(restore.clone(), &format!("status: {{{status}}}"))],
        )
        .unwrap();
        assert!(upgrade.start.is_none());
        json!([upgrade.runs["version"], upgrade.problem.reason])
    };
    assert_eq!(at(&new, "step: Load"), json!([1, "UpgradeInProgress"]));
    assert_eq!(at(&new, "step: Switch"), json!([2, "UpgradeInProgress"]));
    // Taking the edit back then can't put the old version on the new files.
    assert_eq!(at(&old, "step: Switch"), json!([2, "UpgradeInProgress"]));
    assert_eq!(
        at(&new, "step: CleanUp, failure: full"),
        json!([1, "UpgradeInProgress"])
    );
    assert_eq!(
        at(&new, "phase: Failed, failure: full"),
        json!([1, "UpgradeFailed"])
    );
}
