//! Posts each use of the right to recover as a warning, which the project's receivers then get.

use api_types::{Problem, labels};
use controller_runtime::Writer;
use hierarchy::Summary;
use kube::api::ObjectMeta;

/// Hands `warn` each line that `admission` has added to an object since the last call.
pub async fn post(
    write: &Writer,
    summary: &Summary,
    metadata: &ObjectMeta,
    warn: impl Fn(&str),
) -> Result<(), Problem> {
    let [recorded, posted] = [labels::RECOVERIES, labels::RECOVERY_POSTED]
        .map(|key| labels::get(&metadata.annotations, key));
    let lines = recorded.unwrap_or_default().lines().rev();
    let new: Vec<&str> = lines.take_while(|line| Some(*line) != posted).collect();
    let Some(newest) = new.first() else {
        return Ok(());
    };
    for line in new.iter().rev() {
        warn(line);
    }
    write
        .annotate(summary, labels::RECOVERY_POSTED, Some(newest))
        .await
}
