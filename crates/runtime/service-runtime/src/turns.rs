//! Lets one piece of a tenant's slow work run at a time, so that no tenant takes all of what they share.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use tokio::sync::{Mutex, OwnedMutexGuard};

/// Lets each tenant run one piece of slow work at a time.
#[derive(Clone, Default)]
pub struct Turns {
    tenants: Arc<parking_lot::Mutex<HashMap<String, Weak<Mutex<()>>>>>,
}

impl Turns {
    /// Waits for the tenant's turn, which lasts until the result is dropped.
    pub async fn wait(&self, tenant: &str) -> OwnedMutexGuard<()> {
        let turn = {
            let mut tenants = self.tenants.lock();
            tenants.retain(|_, turn| turn.strong_count() > 0);
            let turn = tenants
                .get(tenant)
                .and_then(Weak::upgrade)
                .unwrap_or_default();
            tenants.insert(tenant.into(), Arc::downgrade(&turn));
            turn
        };
        turn.lock_owned().await
    }
}
