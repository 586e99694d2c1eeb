mod cascade;
mod names;
mod summaries;

use fixtures::*;

use crate::{Summary, View};

fn view(own: impl IntoIterator<Item = Value>) -> View {
    View::of(ORG, organization(own))
}

fn summary(manifest: Value) -> Summary {
    Summary::of_manifest(&stored(manifest)).unwrap()
}
