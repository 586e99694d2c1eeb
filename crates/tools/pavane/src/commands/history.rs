//! `pavane history` and `pavane rollback`.

use super::wait;
use crate::output::{note, printable};
use anyhow::Context;
use anyhow::Result;

use super::change::{Options, Which};
use crate::{
    cluster::Target,
    output::{Format, records},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// The environment
    #[arg(long, value_name = "E")]
    env: String,
    /// Print data in place of a table
    #[arg(short, long)]
    output: Option<Format>,
}

#[derive(Debug, clap::Args)]
pub struct RollbackArgs {
    /// The component
    #[arg(required_unless_present = "promotion", requires = "env")]
    name: Option<String>,
    /// The track, Binding or Deployment, where the component has several in one environment
    #[arg(long)]
    track: Option<String>,
    /// The environment
    #[arg(long, value_name = "E")]
    env: Option<String>,
    /// Take back all that this Promotion moved, in reverse order
    #[arg(long, value_name = "NAME", conflicts_with_all = ["name", "track", "env", "to"])]
    promotion: Option<String>,
    /// The revision [default: the newest that differs from what is there now, and was not rolled back]
    #[arg(long, value_name = "N")]
    to: Option<i64>,
    #[command(flatten)]
    change: Options,
}

impl Args {
    /// Prints the revisions.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let revisions =
            operations::history(&target.open().await?, &self.which.into(), &self.env).await?;
        records(
            self.output,
            &[
                "revision", "current", "fate", "time", "author", "approver", "runs",
            ],
            &revisions,
        )
    }
}

impl RollbackArgs {
    /// Goes back to the revision, or undoes the Promotion.
    pub async fn run(self, target: &Target) -> Result<bool> {
        let plane = target.open().await?;
        if let Some(name) = &self.promotion {
            return undo(&plane, name, &self.change).await;
        }
        let which = operations::Selector {
            component: self.name.unwrap_or_default(),
            track: self.track,
        };
        let change =
            operations::rollback(&plane, &which, &self.env.unwrap_or_default(), self.to).await?;
        self.change.make(&plane, change).await
    }
}

async fn undo(plane: &operations::ControlPlane, name: &str, options: &Options) -> Result<bool> {
    let change = operations::rollback_promotion(plane, name).await?;
    note(format!(
        "{} goes back first, and then the rest of what Promotion {name} moved.",
        change.about
    ));
    options.make(plane, change).await?;
    if options.follows() {
        let undone = tokio::time::timeout(
            options.timeout(),
            operations::promotions::await_undone(plane, name),
        );
        let (outcome, targets) = undone.await.with_context(|| {
            format!("the rest is not back yet; kubectl describe promotion {name} says why")
        })??;
        options.tell(printable(&format!("Promotion {name}: {outcome}")));
        let is_a_target = |found: &hierarchy::Summary| {
            api_types::Kind::PLACEMENTS.contains(&found.kind) && targets.contains(&found.name)
        };
        wait::conclude(&wait::follow(plane, is_a_target, |_| false, options.timeout()).await)?;
    }
    Ok(true)
}
