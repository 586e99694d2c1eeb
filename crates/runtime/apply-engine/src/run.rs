//! One owner's passes over the planes that it wants, and over those that it leaves.

use std::{collections::BTreeSet, sync::Arc};

use api_types::{PlaneRef, Problem, Reason, Spec, labels};
use controller_runtime::{Cx, Name};
use futures::future::{BoxFuture, join_all};
use parking_lot::Mutex;

use crate::{
    Cluster, DesiredState, Engine, ObjectKey, Request,
    decide::{self, Decider},
    orphans,
    pass::{Findings, Memory, Pass},
    prune::Pruning,
    records_by_plane::RecordsByPlane,
    stuck,
    wanted::DesiredObjects,
};

/// What one plane is to get.
pub struct Job<'a> {
    pub desired_state: &'a DesiredState,
    pub cluster: Arc<Cluster>,
    pub desired: DesiredObjects,
    /// What had no record before this reconcile.
    pub fresh: BTreeSet<ObjectKey>,
}

impl Job<'_> {
    /// Boxed, so that a pass is compiled here, and not in each controller.
    fn carry_out<'a>(
        &'a self,
        pass: Pass<'a>,
        records: &'a mut decide::Records,
    ) -> BoxFuture<'a, ()> {
        let desired_state = self.desired_state;
        Box::pin(async move {
            let mut problems = Vec::new();
            for (key, record) in records
                .iter()
                .filter(|(_, record)| desired_state.withheld.contains(&record.id))
            {
                problems.extend(pass.dispose(key, Some(record), true).await.err());
            }
            if pass
                .deliver(
                    &self.desired,
                    &desired_state.own_namespaces,
                    desired_state.sync_namespaces,
                    records,
                    &self.fresh,
                )
                .await
            {
                let pruning = Pruning {
                    wanted: &self.desired.objects,
                    frozen: &desired_state.frozen,
                    spared: &BTreeSet::new(),
                    graceful: pass.owner.peers.is_some(),
                    is_moving: false,
                };
                problems.extend(pass.prune(pruning, records).await.err());
                for key in &desired_state.discarded {
                    problems.extend(pass.discard(key).await.err());
                }
            }
            pass.findings.lock().unhealthy.extend(problems);
        })
    }
}

/// One owner's reconcile across its planes.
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
            owner: Decider {
                name: self.name.clone(),
                claim: self.request.claim,
                plane,
                peers: self.request.peers,
            },
            uid: self.cx.first_uid(),
            suspended: self.cx.object().annotation(labels::SUSPEND) == Some("true"),
            full: self.full,
            memory: self.memory,
            findings: self.findings,
        }
    }

    /// Carries out the jobs. Once all is delivered, empties the planes that are not wanted any more.
    pub async fn converge(&self, jobs: Vec<Job<'_>>, records_by_plane: &mut RecordsByPlane) {
        let work = records_by_plane.iter_mut().filter_map(|(plane, records)| {
            Some((
                jobs.iter().find(|job| job.desired_state.plane == *plane)?,
                records,
            ))
        });
        let work: Vec<_> = work
            .map(|(job, records)| {
                job.carry_out(
                    self.pass(job.cluster.clone(), &job.desired_state.plane),
                    records,
                )
            })
            .collect();
        join_all(work).await;
        if self.findings.lock().is_delivered() {
            let is_left = |plane: &PlaneRef| !self.request.wants(plane);
            let problems = self.vacate(records_by_plane, is_left).await;
            self.findings
                .lock()
                .unhealthy
                .extend(problems.into_iter().map(stuck));
        }
    }

    /// Empties the planes that `is_left` picks, and strikes them from the inventory.
    pub async fn vacate(
        &self,
        records_by_plane: &mut RecordsByPlane,
        is_left: impl Fn(&PlaneRef) -> bool,
    ) -> Vec<Problem> {
        let staying = records_by_plane
            .iter()
            .filter(|(plane, _)| !is_left(plane))
            .flat_map(|(_, records)| records.values());
        let spared: BTreeSet<String> = staying.filter_map(|record| record.uid.clone()).collect();
        let mut problems = Vec::new();
        for plane in records_by_plane
            .keys()
            .filter(|plane| is_left(plane))
            .cloned()
            .collect::<Vec<_>>()
        {
            let records = records_by_plane.entry(plane.clone()).or_default();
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
                Err(problem)
                    if records.is_empty() && problem.reason == Reason::NotFound(plane.kind()) =>
                {
                    Ok(())
                }
                Err(_) if orphans(self.cx) => Ok(()),
                Err(problem) => Err(problem),
            };
            match emptied {
                Ok(()) => drop(records_by_plane.remove(&plane)),
                Err(problem) => problems.push(problem),
            }
        }
        problems
    }
}
