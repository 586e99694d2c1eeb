//! One replica's Leases, under a paused clock.

use std::time::Duration;

use api_types::Kind;
use clap::{Args, FromArgMatches};
use kube_cache::{Name, Writer, recorder::Recorder, watch::Target};
use serde_json::json;
use service_runtime::Flags;

use crate::leases::{Leases, OwnWatch, Shards};

/// Starts a replica with Leases of 15 s. Gives a way to ask, after some more seconds, whether it leads.
async fn replica(server: &Recorder) -> impl AsyncFn(u64) -> bool {
    let arguments =
        Flags::augment_args(clap::Command::new("service")).get_matches_from(["", "--identity=me"]);
    let flags = Flags::from_arg_matches(&arguments).unwrap();
    let write = Writer::new(server.client(), "service");
    write.store.cache_with(Kind::Release, |_| ());
    let shards = Shards::new(1, write.store.hub.clone());
    let target = Target::new(&write.client, Kind::Release.resource(), "");
    let mut leases = Leases::new(
        &write,
        &flags,
        &shards,
        vec![OwnWatch {
            kind: Kind::Release,
            watched: String::new(),
            target,
        }],
    );
    let (target, mut observe) = leases.watch();
    tokio::spawn(target.follow(move |event| observe(event.unwrap())));
    advance(1).await;
    tokio::spawn(async move { leases.run().await });
    async move |seconds| {
        advance(seconds).await;
        shards.holds(&Name::new("org", "release"))
    }
}

/// The paused clock moves on once every task waits.
async fn advance(seconds: u64) {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
}

#[tokio::test(start_paused = true)]
async fn anothers_lease_is_taken_only_after_it_was_seen_unchanged_for_its_whole_duration() {
    let server = Recorder::default();
    server.put(json!({
        "kind": "Lease",
        "metadata": { "name": "service-1-of-1", "namespace": "pavane-system" },
        "spec": { "holderIdentity": "other", "leaseDurationSeconds": 15, "renewTime": "2000-01-01T00:00:00.000000Z" },
    }));
    let leads_after = replica(&server).await;
    assert!(!leads_after(13).await);
    assert!(leads_after(3).await);
}

#[tokio::test(start_paused = true)]
async fn a_leader_that_can_not_renew_stops_before_another_may_start() {
    let server = Recorder::default();
    let leads_after = replica(&server).await;
    assert!(leads_after(60).await);
    server.refuse_writes(true);
    assert!(leads_after(4).await);
    assert!(!leads_after(7).await);
    server.refuse_writes(false);
    assert!(leads_after(3).await);
}
