//! Backs up Resources, volumes and the platform's own objects with restic, and restores them. No dump passes through it.
//!
//! Watches what holds data, its own three kinds, and through the engine the Jobs that carry the dumps.
//!
//! ```text
//! Resource | volume ─▶ BackupSchedule ─▶ Backup ──▶ two Jobs: dump ─▶ store
//!                                        Restore ─▶ two Jobs: store ─▶ a new claim, whose volume then takes the old one's place
//! ```

mod backup;
mod claims;
mod data;
mod platform;
mod restic;
mod restore;
mod schedule;
mod sources;
pub mod step;
mod store;
#[cfg(test)]
mod tests;
mod transfer;

use std::path::PathBuf;

use api_types::Kind;
use apply_engine::{Engine, Profile, kinds};
use controller_runtime::{Flags, Kit, Service};
use dataplane_client::Broker;
use plan::reads;

static PROFILE: Profile = Profile::new(
    "backup-controller",
    "backup",
    &[kinds::JOB, kinds::SECRET, kinds::SERVICE],
);

/// The default image of the Jobs, which is this controller's own.
pub const STEP_IMAGE: &str = concat!("pavane/backup-controller:", env!("CARGO_PKG_VERSION"));

/// Backs up Resources, volumes and the platform, and restores them.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "backup-controller", version)]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    broker: Broker,
    /// The image of the Jobs on the planes
    #[arg(long, env = "PAVANE_STEP_IMAGE", default_value = STEP_IMAGE)]
    step_image: String,
    /// The program with which the platform's own objects are stored
    #[arg(long, env = "PAVANE_RESTIC", default_value = "restic")]
    restic: PathBuf,
    /// A host in a bucket's endpoint that this process reaches on its own loopback, as in pavane up
    #[arg(long, env = "PAVANE_LOOPBACK_HOST")]
    loopback_host: Option<String>,
}

impl Service for Options {
    const NAME: &'static str = PROFILE.manager;

    fn flags(&self) -> &Flags {
        &self.flags
    }

    fn set_up(self, kit: &mut Kit) -> impl Future<Output = anyhow::Result<()>> {
        let transfers = transfer::Transfers {
            engine: Engine::new(&PROFILE, self.broker, kit),
            image: self.step_image,
        };
        let platform = platform::Platform {
            restic: self.restic,
            loopback_host: self.loopback_host,
        };
        kit.watch(reads::BACKUPS.objects)
            .watch_summaries(reads::BACKUPS.summaries);
        sources::observe(kit);
        kit.control(schedule::Schedules { platform })
            .control(backup::Backups(transfers.clone()))
            .control(restore::Restores(transfers));
        std::future::ready(Ok(()))
    }
}

/// The kinds whose objects have data, or name a store for the platform's.
const SOURCES: [Kind; 7] = [
    Kind::Resource,
    Kind::ServiceBinding,
    Kind::WebApplicationBinding,
    Kind::ScheduledTaskBinding,
    Kind::ComponentBinding,
    Kind::Deployment,
    Kind::DataPlane,
];
