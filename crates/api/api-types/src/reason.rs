//! Every reason that Pavane gives. The manual's table of reasons is generated from here.
//!
//! A stored reason is text, since an object on a plane may give one of its own.

use crate::Kind;

/// What a reason means for whoever watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Success,
    /// Work is under way.
    Progress,
    /// Stopped on purpose.
    Rest,
    Fault,
}

macro_rules! reasons {
    ($($class:ident { $(#[doc = $meaning:literal] $name:ident,)* })*) => {
        /// The cause in a condition or an event, as one word.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Reason {
            NotFound(Kind),
            Finalizing(Kind),
            Created(Kind),
            $($(#[doc = $meaning] $name,)*)*
        }

        impl Reason {
            /// Those that are not of a kind.
            pub const PLAIN: &[Reason] = &[$($(Self::$name,)*)*];

            /// As a condition spells it.
            pub const fn as_str(self) -> &'static str {
                match self {
                    Self::NotFound(kind) => kind.reasons()[0],
                    Self::Finalizing(kind) => kind.reasons()[1],
                    Self::Created(kind) => kind.reasons()[2],
                    $($(Self::$name => stringify!($name),)*)*
                }
            }

            /// Whether it speaks of success, progress, rest or a fault.
            pub const fn class(self) -> Class {
                match self {
                    Self::NotFound(_) => Class::Fault,
                    Self::Finalizing(_) => Class::Progress,
                    Self::Created(_) => Class::Success,
                    $($(Self::$name => Class::$class,)*)*
                }
            }

            /// One sentence, for the reference.
            pub const fn meaning(self) -> &'static str {
                match self {
                    Self::NotFound(_) => "A reference names an object of that kind that does not exist.",
                    Self::Finalizing(_) => "The object, or its parent of that kind, is being deleted.",
                    Self::Created(_) => "The Project, Component or plane exists.",
                    $($(Self::$name => $meaning.trim_ascii(),)*)*
                }
            }
        }
    };
}

reasons! {
    Success {
        /// The last backup has succeeded, or the first is not yet due.
        BackupsOnSchedule,
        /// The dump is whole in the store.
        BackupSucceeded,
        /// The data is restored, upgraded or downloaded.
        RestoreSucceeded,
        /// Every object is applied and healthy.
        ResourcesActive,
        /// A task whose run had failed has succeeded since, or is switched off.
        RunsSucceed,
        /// What an alert told of is over.
        AlertEnded,
        /// All of the Component that is meant to run is running.
        ComponentReady,
        /// The Deployment runs, and its Endpoints are published.
        DeploymentReady,
        /// The Endpoint's routes are accepted.
        EndpointReady,
        /// The Environment's plane exists.
        EnvironmentReady,
        /// The Organization's namespace exists.
        OrganizationReady,
        /// The Project has a namespace in each of its environments.
        ProjectReady,
        /// The plane answers.
        PlaneReachable,
        /// Each of the pipeline's environments exists.
        DeploymentPipelineAvailable,
        /// The track takes Builds, artifacts and Deployments.
        DeploymentTrackAvailable,
        /// The artifact has an image.
        DeployableArtifactAvailable,
        /// The Workload can be run.
        WorkloadAccepted,
        /// The API is exposed wherever an APIBinding names it.
        APIAccepted,
        /// The Deployment's artifact has an image.
        ArtifactResolvedSuccessfully,
        /// Every reference has a value.
        ConfigurationResolved,
        /// The Build is accepted.
        BuildInitiated,
        /// The Build's run exists.
        BuildTriggered,
        /// The Build's run has made an image.
        BuildCompleted,
        /// The Workload has the Build's result.
        WorkloadUpdated,
        /// A track's Build has its artifact.
        ArtifactCreated,
        /// Each instance of the Resource is healthy.
        ResourceReady,
        /// The Promotion has moved all that it had to.
        Promoted,
        /// No new version is being tried.
        RolloutComplete,
        /// The analysis has passed.
        AnalysisPassed,
        /// Pushes and pull requests are followed.
        TriggerActive,
        /// The commit is pushed.
        Committed,
        /// An event: a workload was rolled, since a Secret that it uses changed.
        SecretChanged,
    }
    Progress {
        /// A backup runs, or waits for its turn.
        BackupInProgress,
        /// A restore runs, or waits for its turn.
        RestoreInProgress,
        /// A Resource's data is being loaded into a new version.
        UpgradeInProgress,
        /// The objects are on their way to being healthy.
        ResourceHealthProgressing,
        /// The same, on a Deployment.
        DeploymentProgressing,
        /// The same, on an Endpoint.
        EndpointProgressing,
        /// A Resource that it connects to has no healthy instance in this environment yet.
        ResourceNotReady,
        /// A new version is being tried beside the stable one.
        RolloutInProgress,
        /// A canary is at a pause that ends by itself.
        RolloutPaused,
        /// A canary is at a pause that `pavane rollout advance` ends.
        AwaitingAdvance,
        /// The stable version serves until a `preDeploy` hook has ended.
        HookInProgress,
        /// An analysis has not ended.
        AnalysisInProgress,
        /// The Promotion waits for an analysis, or for what it has moved to be Ready.
        PromotionInProgress,
        /// A freeze of the environment holds the change.
        Frozen,
        /// The Component has no Binding, Deployment or Release.
        NothingDeployed,
        /// The Build's run has not ended.
        BuildInProgress,
        /// The Build waits for its GitCommitRequest.
        CommitInProgress,
        /// An object that is not wanted any more is being deleted or handed over.
        PruneInProgress,
        /// A deletion waits for what goes with it.
        CleanupInProgress,
        /// A deletion waits for a child whose own deletion is blocked.
        CleanupBlocked,
        /// The DataPlane is being deleted.
        DataplaneFinalizing,
        /// The Organization's namespace is being deleted, and is then made again.
        NamespaceFinalizing,
    }
    Rest {
        /// The Build was cancelled by the annotation `pavane.dev/cancelled`.
        BuildCancelled,
        /// `backup.enabled` is false.
        BackupsDisabled,
        /// It came from a backup of the platform, and waits for `pavane restore resume`.
        Held,
        /// `releaseState` is `Suspend`.
        ResourcesSuspended,
        /// `releaseState` is `Undeploy`.
        ResourcesUndeployed,
        /// The Promotion was rejected, or a newer version has taken its place.
        PromotionDropped,
        /// In the command line's output: a rollback keeps an earlier Workload or earlier values.
        Pinned,
    }
    Fault {
        /// A field holds something that can't work; the message names it.
        InvalidConfiguration,
        /// The object can't be read as its kind.
        InvalidObject,
        /// A type or a trait can't be rendered, or one of its rules does not hold. What runs stays.
        RenderingFailed,
        /// A trait's patch does not fit the object. What runs stays.
        PatchFailed,
        /// The expressions of a type or a trait run past their cost limit. What runs stays.
        TemplateTooCostly,
        /// An entry of a Release has a repeated id or object, no name, or a bad expression.
        InvalidResource,
        /// A field is accepted but not acted on.
        FieldIgnored,
        /// A project's `access` gives no right on the control plane, since `admission` is not there to limit it.
        AccessWithheld,
        /// The caller has no role in the project that would allow this.
        RoleRequired,
        /// Another Project has the same logical name.
        NameTaken,
        /// The Deployment's artifact does not exist.
        ArtifactNotFound,
        /// No Build that the artifact means has succeeded.
        ArtifactBuildNotFound,
        /// A group has no value for a key in this environment.
        ConfigurationKeyNotFound,
        /// A Secret does not exist, or lacks the project's label.
        SecretNotFound,
        /// A Secret lacks a key.
        SecretKeyNotFound,
        /// The Build's template does not exist.
        TemplateNotFound,
        /// The pipeline no longer begins where the component first ran. What runs stays.
        FirstEnvironmentChanged,
        /// Another Binding has that name, or runs the component in that environment.
        BindingConflict,
        /// Another Release has the Binding's name.
        ReleaseConflict,
        /// Another Deployment runs the track in that environment.
        DeploymentConflict,
        /// Another Deployment's Endpoint has that name.
        EndpointConflict,
        /// Another component has that host and path on the plane.
        AddressTaken,
        /// The plane's `allowedDomains` does not give the project that domain.
        DomainNotAllowed,
        /// A domain's certificate is for another host, or can't be read.
        CertificateUnfit,
        /// A domain's certificate is being ordered by ACME.
        CertificatePending,
        /// A domain's certificate could not be got or renewed. The message has the authority's words, and the next attempt's time.
        CertificateRefused,
        /// The Gateway does not exist, or is of a class whose policies Pavane can't write.
        GatewayUnsupported,
        /// `gateway-auth` can't fetch the keys that tokens are verified with.
        KeysUnavailable,
        /// Another artifact has the Build's name.
        ArtifactConflict,
        /// The object on the plane is someone else's.
        OwnershipConflict,
        /// The namespace on the plane is someone else's.
        NamespaceConflict,
        /// The plane refused an object; the message quotes it.
        ApplyFailed,
        /// The object can change only by being made again.
        ImmutableField,
        /// The plane refused a deletion.
        DeleteFailed,
        /// The plane does not serve a kind yet.
        UnknownKind,
        /// The plane has `policy.confineToProject`, or is another organization's.
        NotPermitted,
        /// Another writer, which is named, keeps changing the object.
        FieldContested,
        /// A write is due, and the owner has `pavane.dev/suspend`.
        WritesSuspended,
        /// A route is not published until its policy is applied.
        RouteWithheld,
        /// A kind on the plane can't be watched for changes.
        WatchFailed,
        /// A namespace or CRD is not deleted while it holds a claim or another's object.
        NotEmpty,
        /// A Project or Environment is not deleted while it holds kept data; `pavane resource purge` deletes that.
        HoldsData,
        /// A hook has failed; the message has its last lines. `pavane restart` tries it again.
        HookFailed,
        /// The new version was withdrawn, and the stable one serves. `pavane rollout retry` tries it again.
        RolloutAborted,
        /// A measurement was outside its limits or had no data, or the Job failed.
        AnalysisFailed,
        /// The DataPlane names no Prometheus, or that does not answer.
        PrometheusUnavailable,
        /// The DataPlane names no OpenSearch, or that does not answer in full.
        LogsUnavailable,
        /// A figure is past the limit of an alert.
        AlertFiring,
        /// A volume in production is more than 90% full.
        VolumeNearlyFull,
        /// A version's errors or latency have kept it from being promoted by itself.
        SoakFailing,
        /// The Promotion has stopped; the message says at what.
        PromotionFailed,
        /// An event: `autoRollback` has undone a promotion.
        RolledBack,
        /// The git host does not answer, limits us, refuses the credential, or is not in `--git-hosts`.
        GitHostUnavailable,
        /// A claim stays where it was, since its data did not move.
        ClaimLeftBehind,
        /// An event: a claim that was dropped is deleted with its data.
        ClaimDeleted,
        /// A claim or a password that somebody else deleted was made anew. `pavane backup restore` mends it.
        DataLost,
        /// A backup failed, and does not count.
        BackupFailed,
        /// A scheduled backup has been due for six hours, and none has succeeded.
        BackupOverdue,
        /// A restore failed. The data is as it was.
        RestoreFailed,
        /// The data could not be loaded into the new version. The old one serves.
        UpgradeFailed,
        /// An event: an edit or a deletion on the plane was undone.
        DriftRepaired,
        /// A Release's objects can't be removed.
        CleanupFailed,
        /// An object is not healthy; the message quotes it.
        ResourceHealthDegraded,
        /// A pod's image can't be pulled.
        ImagePullBackOff,
        /// A container keeps crashing: the exit code, with the last lines or the probe that kills it.
        CrashLoopBackOff,
        /// A task's last run has failed. The next success clears it, and in `Ready` a new version or `pavane restart` too.
        RunFailed,
        /// A task did not start within two minutes of its time, as when the run before had not ended.
        RunMissed,
        /// An event: somebody has used the right to recover.
        Recovered,
        /// A container passes its memory limit.
        OOMKilled,
        /// No node takes a pod.
        Unschedulable,
        /// A pod runs but is not ready. That is Progressing until the rollout's deadline.
        ProbeFailing,
        /// The plane's agent has not joined, or has lost its tunnel: see its log and the relay's.
        AgentDisconnected,
        /// The plane does not answer: check `server`, the network and `tls.ca`.
        PlaneUnreachable,
        /// The environment is gone, and the status does not name the plane.
        PlaneUnknown,
        /// The plane refuses its stored credential: replace it, give it more rights, or set `passthrough`.
        CredentialRefused,
        /// The plane's stored credential can't be used.
        InvalidCredential,
        /// The plane's credential is in the object itself, and not in a Secret.
        InlineCredential,
        /// The credential broker does not answer: see its log and its certificate.
        BrokerUnavailable,
        /// The credential broker refuses the controller: see its RBAC.
        BrokerRefused,
        /// The Build names no engine that Pavane has.
        UnknownEngine,
        /// The build plane does not serve the engine's kind.
        EngineNotInstalled,
        /// The Build's run failed; the message has the step.
        BuildFailed,
        /// The Workload can't be given the Build's result.
        WorkloadUpdateFailed,
        /// An event: old Builds could not be deleted.
        OldBuildsKept,
        /// Something that runs uses the object, so it is not deleted.
        InUse,
        /// The preview would get a Secret, a database or a connection that is not its own to use.
        PreviewNotIsolated,
        /// A fetch or a push failed.
        GitFailed,
        /// A notification's URL is not of a host in `--notification-hosts`.
        ReceiverNotAllowed,
        /// The write, or the Promotion, needs somebody with the verb `approve`.
        ApprovalRequired,
        /// From admission: the deletion would take down something in production.
        InProduction,
        /// A request to an API server failed, and is tried again.
        RequestFailed,
        /// In metrics: a write lost a race, and is tried again quietly.
        Superseded,
        /// The controller panicked; its log has the cause.
        InternalError,
    }
}

impl Reason {
    /// The reasons that each kind has.
    pub const OF_A_KIND: [fn(Kind) -> Reason; 3] =
        [Self::NotFound, Self::Finalizing, Self::Created];

    /// `None` for a reason that is not ours.
    pub fn parse(text: &str) -> Option<Self> {
        let of_kinds = Kind::ALL
            .iter()
            .flat_map(|kind| Self::OF_A_KIND.map(|of| of(*kind)));
        Self::PLAIN
            .iter()
            .copied()
            .chain(of_kinds)
            .find(|reason| reason.as_str() == text)
    }

    /// Whether a parent gives this in place of its child's own reason.
    pub fn sums_up_children(self) -> bool {
        matches!(
            self,
            Self::ResourceHealthProgressing
                | Self::ResourceHealthDegraded
                | Self::DeploymentProgressing
                | Self::EndpointProgressing
                | Self::NothingDeployed
        )
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.as_str())
    }
}

impl AsRef<str> for Reason {
    fn as_ref(&self) -> &str {
        self.as_str()
    }
}

impl From<Reason> for &'static str {
    fn from(reason: Reason) -> Self {
        reason.as_str()
    }
}

impl PartialEq<Reason> for String {
    fn eq(&self, reason: &Reason) -> bool {
        self == reason.as_str()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_reason_has_a_spelling_of_its_own() {
        let of_kinds = Kind::ALL
            .iter()
            .flat_map(|kind| Reason::OF_A_KIND.map(|of| of(*kind)));
        for reason in of_kinds.chain(Reason::PLAIN.iter().copied()) {
            assert_eq!(Reason::parse(reason.as_str()), Some(reason));
        }
        assert_eq!(
            Reason::NotFound(Kind::APIClass).as_str(),
            "APIClassNotFound"
        );
        assert_eq!(Reason::parse("StillProgressing"), None);
    }
}
