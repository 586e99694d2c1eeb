mod allowances;
mod changes;
mod faults;
mod isolation;
mod resources;
mod warnings;

use fixtures::*;
use hierarchy::Summary;

fn summary(manifest: &Value) -> Summary {
    Summary::of_manifest(&stored(manifest.clone())).unwrap()
}

/// What each message starts with.
fn fields(messages: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    messages
        .into_iter()
        .map(|message| message.to_string().split(": ").next().unwrap().into())
        .collect()
}
