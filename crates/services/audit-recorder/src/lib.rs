//! Keeps the audit trail. Only a webhook learns who asks for a change, and only a watch whether it was stored. So the
//! webhook stores the attempt before it lets the write go on, and a crash at any point loses nothing.
//!
//! ```text
//! API server ─▶ webhook ─▶ an attempt ─▶ outcome ─▶ an entry ─▶ export
//!                       admission, api-server ────▶    └──────▶ retention
//! ```

mod attempt;
mod difference;
mod export;
mod outcome;
mod recorder;
mod retention;
mod webhook;

use controller_runtime::{Flags, Kit, Service, Webhooks};
use futures::FutureExt;

/// Keeps the audit trail.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "audit-recorder", version)]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    webhooks: Webhooks,
    #[command(flatten)]
    retention: retention::Limits,
    #[command(flatten)]
    export: export::Collector,
}

impl Service for Options {
    const NAME: &'static str = "audit-recorder";

    fn flags(&self) -> &Flags {
        &self.flags
    }

    fn set_up(self, kit: &mut Kit) -> impl Future<Output = anyhow::Result<()>> {
        async move {
            recorder::start(kit, self.export, self.retention);
            let router = webhook::router(kit.write.clone(), self.flags.lease_namespace);
            self.webhooks.serve(kit, "pavane-audit", router).await
        }
        .boxed_local()
    }
}
