//! The REST API and the web console. It watches every kind once, for all readers, and writes as the caller
//! all but its sessions and the audit trail.
//!
//! ```text
//! a token or a cookie ─▶ identity ─▶ Principal ─┬▶ rest (one table: routes, OpenAPI, MCP tools) ─▶ operations
//!                                             ├▶ console (pages, and forms from that table)
//!                                             └▶ proxy (the command line's way to the planes)
//! ```

mod console;
mod failure;
mod identity;
pub mod mcp;
mod oidc;
mod options;
mod principal;
mod proxy;
pub mod rest;
mod routes;
mod server;
pub mod sessions;
mod stream;

use std::sync::Arc;

use anyhow::Context;
use axum::serve::ListenerExt;
pub use console::{DEVICE_PATH, REDEEM_PATH};
use controller_runtime::{Flags, Kit, Service};
pub use failure::Failure;
use futures::FutureExt;
use operations::ControlPlane;
pub use options::Options;
pub use proxy::{CONTROL_PATH, plane_path};

impl Service for Options {
    const NAME: &'static str = "api-server";
    const IS_PARALLEL: bool = true;

    fn flags(&self) -> &Flags {
        &self.flags
    }

    fn set_up(self, kit: &mut Kit) -> impl Future<Output = anyhow::Result<()>> {
        async move {
            let provider = oidc::Provider::new(&self.oidc, self.public_url.as_ref())?.map(Arc::new);
            let sessions = sessions::Sessions::new(
                kit.write.client.clone(),
                &self.flags.lease_namespace,
                self.session_lifetime,
            );
            let listener = controller_runtime::listen(self.listen).await?;
            let all = ControlPlane::watch(kit.write.client.clone(), "")
                .await
                .context("the control plane")?;
            let mut without_credentials = kit.config.clone();
            without_credentials.auth_info = Default::default();
            let anonymous = kube::Client::try_from(without_credentials)?;
            let router = routes::router(Arc::new(server::Server {
                planes: dataplane_client::Connections::new(self.broker.clone(), all.store.clone()),
                trail: controller_runtime::Trail::new(&all.client),
                options: self,
                all,
                anonymous,
                provider,
                sessions,
            }));
            let shutdown = kit.shutdown.clone();
            kit.spawn(async move {
                let serving = axum::serve(
                    listener.tap_io(|stream| drop(stream.set_nodelay(true))),
                    router,
                );
                // Streams never end, so they are not waited for; their readers call again.
                Ok(shutdown
                    .run_until_cancelled(serving.into_future())
                    .await
                    .unwrap_or(Ok(()))?)
            });
            Ok(())
        }
        .boxed_local()
    }
}
