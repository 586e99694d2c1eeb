//! Pods that come and go with no lost request, for a type that has no class to say so.

use std::sync::Arc;

use api_types::{Application, Problem};
use serde_json::{Value, json};

use crate::{App, BuiltInType, Manifest, overlay};

/// A type whose new pods get requests only once they listen, and whose old ones serve until the gateway has let go of
/// them. The default classes ask for the same.
#[derive(Debug)]
pub struct Draining(pub Arc<dyn BuiltInType>);

impl BuiltInType for Draining {
    fn base_pod(&self) -> Result<Value, Problem> {
        let main = json!({
            "name": "main",
            "readinessProbe": { "tcpSocket": {}, "periodSeconds": 2 },
            "lifecycle": { "preStop": { "sleep": { "seconds": 5 } } },
        });
        let mut pod = self.0.base_pod()?;
        overlay(&mut pod, json!({ "spec": { "containers": [main] } }));
        Ok(pod)
    }

    fn objects(&self, app: &App, pod: Value) -> Result<Vec<Manifest>, Problem> {
        self.0.objects(app, pod)
    }

    fn ignored_fields(&self, application: &Application) -> Vec<&'static str> {
        self.0.ignored_fields(application)
    }
}
