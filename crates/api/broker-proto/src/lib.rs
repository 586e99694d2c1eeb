//! The gRPC interfaces of the credential broker and of the relay, generated from `proto/`, and how they are called.
//!
//! ```text
//! dataplane-client ── WatchCredential(plane) ──▶ credential-broker
//!                  ◀── Grant | Obstacle, … ──
//! ```

mod call;
mod pipe;

pub use call::{authorized, bearer_token, dial, https};
pub use generated::broker::v1::*;

#[expect(clippy::too_many_lines, reason = "tonic writes it")]
mod generated {
    pub mod broker {
        pub mod v1 {
            tonic::include_proto!("pavane.broker.v1");
        }
    }

    pub mod tunnel {
        pub mod v1 {
            tonic::include_proto!("pavane.tunnel.v1");
        }
    }
}

pub mod tunnel {
    pub use crate::{generated::tunnel::v1::*, pipe::pipe};

    /// The audience of the token that the broker presents.
    pub const AUDIENCE: &str = "pavane-relay";
    /// The name in the relay's certificate, under whatever address it is reached.
    pub const SERVER_NAME: &str = "plane-relay";
    /// The metadata of a `Carry` call that names its order.
    pub const ORDER: &str = "order";
    /// All of a plane's connections share one. It is far larger than a stream's, so that slow readers hold up no other.
    pub const CONNECTION_WINDOW: u32 = 1 << 30;
    /// HTTP/2's window for one stream, in bytes.
    pub const STREAM_WINDOW: u32 = 256 << 10;
}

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
        let grant = super::Grant {
            token: "hunter2".into(),
            client_key: "hunter2".into(),
            ..Default::default()
        };
        assert!(!format!("{grant:?}").contains("hunter2"));
    }
}
