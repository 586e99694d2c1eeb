//! Clients for a service that only now and then asks something of a plane.

use std::{collections::HashMap, sync::Arc};

use api_types::{PlaneRef, Problem};
use kube::Client;
use kube_cache::Store;
use parking_lot::Mutex;

use crate::{Broker, Connection};

/// Each is opened when it is first needed, and kept while its plane exists.
pub struct Connections {
    broker: Broker,
    store: Store,
    open: Mutex<HashMap<PlaneRef, Arc<Connection>>>,
}

impl Connections {
    /// `store` has the planes.
    pub fn new(broker: Broker, store: Store) -> Self {
        Self {
            broker,
            store,
            open: Mutex::default(),
        }
    }

    /// The service's own client for a plane.
    pub async fn client(&self, plane: PlaneRef) -> Result<Client, Problem> {
        let connection = {
            let mut open = self.open.lock();
            open.retain(|known, _| {
                self.store
                    .entry(
                        known.kind(),
                        &api_types::Name::new(&known.namespace, &known.name),
                    )
                    .is_some()
            });
            open.entry(plane.clone())
                .or_insert_with(|| self.broker.connect(plane, || ()).into())
                .clone()
        };
        Ok(Client::clone(&*connection.client().await?))
    }
}
