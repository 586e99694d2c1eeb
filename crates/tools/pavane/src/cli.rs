//! The commands, and which code runs each.

use anyhow::Result;
use api_types::Verdict;
use clap::{CommandFactory, Parser, Subcommand};

use crate::{cluster::Target, commands::*, dev, install, up};

/// Describe a component; Pavane builds it, runs it, exposes it and keeps it that way.
#[derive(Debug, Parser)]
#[command(name = "pavane", version, max_term_width = 110)]
pub struct Cli {
    #[command(flatten)]
    target: Target,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Run the whole platform on this machine, with real pods and no Docker or root
    Up(up::Args),
    /// Run the whole platform on this machine, with simulated pods
    Dev(dev::Args),
    /// Install Pavane on the kubeconfig's cluster, or upgrade it there
    Install(install::Args),
    /// Remove Pavane's services; users' objects, pods and data stay, and their addresses go on answering
    Uninstall(install::Uninstall),
    /// Sign in to a console, and write a kubeconfig that goes through it
    Login(login::Args),
    /// Build a folder and run it, and print its address
    Deploy(crate::commands::deploy::Args),
    /// Print the manifests of an image or a repository, or write this folder's Dockerfile and manifests
    Init(init::Args),
    /// List the ComponentTypes, or show what one takes
    Types(types::Args),
    /// Print the manifests for a Compose file, for Deployments with their Services and Ingresses, or for OpenChoreo
    /// 1.2's components, and list what is not carried over
    Import(import::Args),
    /// Check files without a cluster; exits 1 on an error
    Validate(validate::Args),
    /// Print the objects that files would put on the plane, without a cluster
    Render(render::Args),
    /// Show what files would change on the plane; exits 1 if anything would, and 2 on an error
    Diff(diff::Args),
    /// Show what files would change, apply them, and follow them to Ready or to the cause
    Apply(apply::Args),
    /// Wait until components run as their objects ask; exits 1 with the cause if they don't
    Wait(wait::Args),
    /// Say whether you may do something, and if not, which role you need; exits 1 for no
    CanI(can_i::Args),
    /// Show each component in each environment, with its pods and what is wrong
    Status(status::Args),
    /// Show a component down to the plane's objects, with the cause of whatever is not Ready
    Tree(tree::Args),
    /// Show the events of a component and everything below it
    Events(events::Args),
    /// Print a component's logs: of its pods of now, or with --since or --grep from the plane's store
    Logs(logs::Args),
    /// Show a component's requests, errors, latency, CPU, memory and restarts over time
    Metrics(metrics::Args),
    /// List the same figures for each of a project's components
    Top(metrics::Top),
    /// List a project's alerts that fire, and those of the last day
    Alerts(metrics::Alerts),
    /// Show who did what
    Audit(audit::Args),
    /// Start a Build from a Component's spec.build, and follow it
    Build(build::Args),
    /// Copy what runs in one environment to the next
    Promote(promote::Args),
    /// Ask for a Promotion of components or a whole project, which waits for the pipeline's checks and approval
    Request(promotions::Request),
    /// Show what a Promotion would change, and agree to exactly that
    Approve(promotions::Decide),
    /// Turn a Promotion down, or withdraw your own
    Reject(promotions::Decide),
    /// List the Promotions: who asked and decided, what moved, when, and the outcome
    Promotions(promotions::List),
    /// Follow and steer a canary
    #[command(subcommand)]
    Rollout(rollout::Command),
    /// List the revisions that became Ready in an environment
    History(history::Args),
    /// Go back to an earlier revision, or take back all that a Promotion moved
    Rollback(history::RollbackArgs),
    /// Stop a component's pods in an environment, and keep its objects
    Suspend(state::Args),
    /// Run a suspended or undeployed component again
    Resume(state::Args),
    /// Remove a component's objects from an environment's plane
    Undeploy(state::Args),
    /// Replace a component's pods in an environment, and try a failed hook again
    Restart(state::RestartArgs),
    /// Set a component's number of pods in an environment
    Scale(scale::Args),
    /// Run a task now, or one command in a component's image and configuration; exits with its code
    Run(run::Args),
    /// List the runs of a task or of scheduled processes, with their outcome and their last lines
    Runs(runs::Args),
    /// Run a command in a pod of a component or a Resource; exits with its code
    Exec(exec::Args),
    /// Open a Resource's own client, such as psql
    Connect(exec::ConnectArgs),
    /// Give a component a new name; the old one goes on working
    Rename(rename::Args),
    /// Reach a component's ports from this machine
    PortForward(port_forward::Args),
    /// Show a component's variables, and where each comes from; secrets are masked
    Env(env::Args),
    /// Show how two environments differ: images, variables and settings
    Compare(compare::Args),
    /// Set, list and delete a project's Secrets
    Secret(secret::Args),
    /// Back up and restore Resources and volumes, or save the platform's own objects
    #[command(subcommand)]
    Backup(backup::Command),
    /// Bring back a control plane from a backup of the platform
    #[command(subcommand)]
    Restore(platform::Command),
    /// Delete kept data
    #[command(subcommand)]
    Resource(resource::Command),
    /// Load images into pavane up, and build Pavane's own
    #[command(subcommand)]
    Image(image::Command),
    /// Register clusters
    #[command(subcommand)]
    Plane(plane::Command),
    /// Check the installation, and say how to fix what is not in order; exits 1 if anything is not
    Check(check::Args),
    /// Say what taking over a running OpenChoreo would change, and what is left to do; exits 1 if anything would break
    Migrate(migrate::Args),
    /// Make Workloads, as a build's last step does
    #[command(subcommand)]
    Workload(workload::Command),
    /// What the steps of a build call
    #[command(subcommand, hide = true)]
    Step(crate::commands::step::Command),
    /// Serve the operations as MCP tools on standard input and output; read-only by default
    Mcp(mcp::Args),
    /// Print a completion script for a shell
    Completion { shell: clap_complete::Shell },
}

impl Cli {
    pub(crate) fn failure_code(&self) -> u8 {
        if matches!(self.command, Command::Diff(_)) {
            2
        } else {
            1
        }
    }

    pub(crate) fn is_passing_input(&self) -> bool {
        matches!(
            self.command,
            Command::Exec(_) | Command::Connect(_) | Command::Mcp(_)
        )
    }

    fn print_completion(shell: clap_complete::Shell) -> Result<bool> {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Self::command(), "pavane", &mut script);
        crate::output::say(String::from_utf8(script)?);
        Ok(true)
    }

    /// `Ok(false)` is an answer of no, which has been printed.
    #[expect(clippy::too_many_lines, reason = "one line for each command")]
    pub(crate) async fn run(self) -> Result<bool> {
        use api_types::ReleaseState::{Active, Suspend, Undeploy};
        let target = &self.target;
        match self.command {
            Command::Up(args) => args.run(target).await,
            Command::Image(command) => command.run().await,
            Command::Dev(args) => args.run(target).await,
            Command::Install(args) => args.run(target).await,
            Command::Uninstall(args) => args.run(target).await,
            Command::Login(args) => args.run(target),
            Command::Mcp(args) => args.run(target).await,
            Command::Deploy(args) => args.run(target).await,
            Command::Step(command) => command.run(),
            Command::Init(args) => args.run(target).await,
            Command::Types(args) => args.run(target).await,
            Command::Import(args) => args.run(target),
            Command::Validate(args) => args.run(target),
            Command::Render(args) => args.run(target),
            Command::Diff(args) => args.run(target).await,
            Command::Apply(args) => args.run(target).await,
            Command::Wait(args) => args.run(target).await,
            Command::CanI(args) => args.run(target).await,
            Command::Status(args) => args.run(target).await,
            Command::Tree(args) => args.run(target).await,
            Command::Events(args) => args.run(target).await,
            Command::Logs(args) => args.run(target).await,
            Command::Metrics(args) => args.run(target).await,
            Command::Top(args) => args.run(target).await,
            Command::Alerts(args) => args.run(target).await,
            Command::Audit(args) => args.run(target).await,
            Command::Build(args) => args.run(target).await,
            Command::Promote(args) => args.run(target).await,
            Command::Request(args) => args.run(target).await,
            Command::Approve(args) => args.run(target, Verdict::Approved).await,
            Command::Reject(args) => args.run(target, Verdict::Rejected).await,
            Command::Promotions(args) => args.run(target).await,
            Command::Rollout(command) => command.run(target).await,
            Command::History(args) => args.run(target).await,
            Command::Rollback(args) => args.run(target).await,
            Command::Suspend(args) => args.run(target, Suspend).await,
            Command::Resume(args) => args.run(target, Active).await,
            Command::Undeploy(args) => args.run(target, Undeploy).await,
            Command::Restart(args) => args.run(target).await,
            Command::Scale(args) => args.run(target).await,
            Command::Run(args) => args.run(target).await,
            Command::Exec(args) => args.run(target).await,
            Command::Runs(args) => args.run(target).await,
            Command::Connect(args) => args.run(target).await,
            Command::Rename(args) => args.run(target).await,
            Command::PortForward(args) => args.run(target).await,
            Command::Env(args) => args.run(target).await,
            Command::Compare(args) => args.run(target).await,
            Command::Secret(args) => args.run(target).await,
            Command::Backup(command) => command.run(target).await,
            Command::Restore(command) => command.run(target).await,
            Command::Resource(command) => command.run(target).await,
            Command::Plane(command) => command.run(target).await,
            Command::Check(args) => args.run(target).await,
            Command::Migrate(args) => args.run(target).await,
            Command::Workload(command) => command.run(target),
            Command::Completion { shell } => Self::print_completion(shell),
        }
    }
}
