//! What a CronJob's status says of the runs of its present spec. Pure.

use api_types::{items, text};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

/// A CronJob's last run, if that has not succeeded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LastRun {
    UnderWay,
    /// With when its status last changed.
    Failed(Timestamp),
}

/// `spec_written` and `status_written` are when each last was. A run from before the present spec says nothing of that.
pub fn last_run(
    status: &Value,
    spec_written: Option<Timestamp>,
    status_written: Option<Timestamp>,
) -> Option<LastRun> {
    let time = |field: &str| text(&status[field]).parse::<Timestamp>().ok();
    let began = time("lastScheduleTime")?;
    if Some(began) < spec_written || time("lastSuccessfulTime") >= Some(began) {
        return None;
    }
    Some(if items(&status["active"]).is_empty() {
        LastRun::Failed(status_written.unwrap_or(began))
    } else {
        LastRun::UnderWay
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_run_has_failed_if_it_is_over_and_no_success_followed_its_start() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let judge = |success: Option<i64>, active: usize, spec_written: i64| {
            let success = success.map(|second| at(second).to_string());
            let status = json!({ "lastScheduleTime": at(60).to_string(), "lastSuccessfulTime": success, "active": vec![0; active] });
            last_run(&status, Some(at(spec_written)), Some(at(70)))
        };
        assert_eq!(judge(None, 0, 0), Some(LastRun::Failed(at(70))));
        assert_eq!(judge(Some(10), 0, 0), Some(LastRun::Failed(at(70))));
        assert_eq!(judge(Some(10), 1, 0), Some(LastRun::UnderWay));
        assert_eq!(judge(Some(65), 0, 0), None);
        assert_eq!(judge(None, 0, 61), None);
    }
}
