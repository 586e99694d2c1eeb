//! The credential broker's gRPC interface, generated from `proto/`.
//!
//! ```text
//! dataplane-client ── WatchCredential(plane) ──▶ credential-broker
//!                  ◀── Grant | Obstacle, … ──
//! ```

tonic::include_proto!("pavane.broker.v1");

/// The audience of the tokens that callers present.
pub const AUDIENCE: &str = "pavane-broker";

/// The interface's description, for gRPC reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// Leaves the credential out, so that no log can hold it.
impl std::fmt::Debug for Grant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Grant")
            .field("server", &self.server)
            .field("expires_at", &self.expires_at)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_printed_grant_holds_no_credential() {
        let grant = super::Grant { token: "hunter2".into(), client_key: "hunter2".into(), ..Default::default() };
        assert!(!format!("{grant:?}").contains("hunter2"));
    }
}
