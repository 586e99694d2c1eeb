//! One owner's passes over the planes that it wants, and over those that it leaves.

use std::{collections::BTreeSet, sync::Arc};

use api_types::{PlaneRef, Problem, Reason, Spec, labels};
use controller_kit::{Cx, Name};
use futures::future::{BoxFuture, join_all};
use parking_lot::Mutex;

use crate::{
    Cluster, Delivery, Engine, ObjectKey, Request,
    decide::{self, Decider},
    ledger::Ledger,
    orphans,
    pass::{Findings, Memory, Pass},
    prune::Pruning,
    stuck,
    wanted::Wants,
};

pub struct Job<'a> {
    pub delivery: &'a Delivery,
    pub cluster: Arc<Cluster>,
    pub wants: Wants,
    /// What had no record before this reconcile.
    pub fresh: BTreeSet<ObjectKey>,
}

impl Job<'_> {
    /// Boxed, so that a pass is compiled here, and not in each controller.
    fn carry_out<'a>(&'a self, pass: Pass<'a>, records: &'a mut decide::Records) -> BoxFuture<'a, ()> {
        let delivery = self.delivery;
        Box::pin(async move {
            let mut problems = Vec::new();
            for (key, record) in records.iter().filter(|(_, record)| delivery.withheld.contains(&record.id)) {
                problems.extend(pass.dispose(key, Some(record), true).await.err());
            }
            if pass.deliver(&self.wants, &delivery.homes, delivery.keep_homes, records, &self.fresh).await {
                let pruning = Pruning {
                    wanted: &self.wants.objects,
                    frozen: &delivery.frozen,
                    spared: &BTreeSet::new(),
                    graceful: pass.owner.peers.is_some(),
                    is_moving: false,
                };
                problems.extend(pass.prune(pruning, records).await.err());
                for key in &delivery.discarded {
                    problems.extend(pass.discard(key).await.err());
                }
            }
            pass.findings.lock().unhealthy.extend(problems);
        })
    }
}

pub struct Run<'a, S: Spec> {
    pub engine: &'a Engine,
    pub cx: &'a Cx<S>,
    pub request: &'a Request<'a>,
    pub name: Name,
    pub full: bool,
    pub memory: &'a Mutex<Memory>,
    pub findings: &'a Mutex<Findings>,
}

impl<S: Spec> Run<'_, S> {
    fn pass<'a>(&'a self, cluster: Arc<Cluster>, plane: &'a PlaneRef) -> Pass<'a> {
        Pass {
            cluster,
            read: self.cx,
            owner: Decider { name: self.name.clone(), claim: self.request.claim, plane, peers: self.request.peers },
            uid: &self.cx.summary.uid,
            suspended: self.cx.object().annotation(labels::SUSPEND) == Some("true"),
            full: self.full,
            memory: self.memory,
            findings: self.findings,
        }
    }

    pub async fn converge(&self, jobs: Vec<Job<'_>>, ledger: &mut Ledger) {
        let work = ledger
            .iter_mut()
            .filter_map(|(plane, records)| Some((jobs.iter().find(|job| job.delivery.plane == *plane)?, records)));
        let work: Vec<_> = work
            .map(|(job, records)| job.carry_out(self.pass(job.cluster.clone(), &job.delivery.plane), records))
            .collect();
        join_all(work).await;
        if self.findings.lock().is_delivered() {
            let is_left = |plane: &PlaneRef| self.request.deliveries.iter().all(|delivery| delivery.plane != *plane);
            let problems = self.vacate(ledger, is_left).await;
            self.findings.lock().unhealthy.extend(problems.into_iter().map(stuck));
        }
    }

    /// Empties the planes that `is_left` picks, and strikes them from the ledger.
    pub async fn vacate(&self, ledger: &mut Ledger, is_left: impl Fn(&PlaneRef) -> bool) -> Vec<Problem> {
        let staying = ledger.iter().filter(|(plane, _)| !is_left(plane)).flat_map(|(_, records)| records.values());
        let spared: BTreeSet<String> = staying.filter_map(|record| record.uid.clone()).collect();
        let mut problems = Vec::new();
        for plane in ledger.keys().filter(|plane| is_left(plane)).cloned().collect::<Vec<_>>() {
            let records = ledger.entry(plane.clone()).or_default();
            let emptied = match self.engine.open(self.cx, &plane).await {
                Ok(cluster) => {
                    self.pass(cluster, &plane)
                        .prune(
                            Pruning {
                                wanted: &[],
                                frozen: &[],
                                spared: &spared,
                                graceful: false,
                                is_moving: !self.cx.summary.deleting,
                            },
                            records,
                        )
                        .await
                }
                Err(problem) if records.is_empty() && problem.reason == Reason::NotFound(plane.kind()) => Ok(()),
                Err(_) if orphans(self.cx) => Ok(()),
                Err(problem) => Err(problem),
            };
            match emptied {
                Ok(()) => drop(ledger.remove(&plane)),
                Err(problem) => problems.push(problem),
            }
        }
        problems
    }
}
