//! Reads webhooks' bodies within a bound on memory. Anybody can send one, slowly or in part, so a body counts only with
//! what has arrived, and each project has some room that no other can take.

use std::{collections::HashMap, sync::Arc};

use axum::{body::Body, http::StatusCode};
use futures::TryStreamExt;
use parking_lot::Mutex;

pub const MAX_BYTES: usize = 25 << 20;
/// A body up to this size is read whatever larger ones hold. Nearly every push is far smaller.
const SMALL_BYTES: usize = 1 << 20;
/// For each project's small bodies, and for all the large ones together.
const ROOM_FOR_SMALL: usize = 8 * SMALL_BYTES;
const ROOM_FOR_LARGE: usize = 4 * MAX_BYTES;

#[derive(Default)]
struct InUse {
    small: HashMap<String, usize>,
    large: usize,
}

#[derive(Clone, Default)]
pub struct Bodies(Arc<Mutex<InUse>>);

/// A body, which holds its room until it is dropped.
pub struct Received {
    pub bytes: Vec<u8>,
    project: String,
    bodies: Bodies,
}

impl Received {
    /// The bytes that count as small, and those that count as large.
    fn shares(length: usize) -> (usize, usize) {
        if length <= SMALL_BYTES {
            (length, 0)
        } else {
            (0, length)
        }
    }

    fn extend(&mut self, chunk: &[u8]) -> Result<(), StatusCode> {
        let length = self.bytes.len() + chunk.len();
        if length > MAX_BYTES {
            return Err(StatusCode::PAYLOAD_TOO_LARGE);
        }
        let (before, after) = (Self::shares(self.bytes.len()), Self::shares(length));
        let mut in_use = self.bodies.0.lock();
        let small = in_use.small.get(&self.project).unwrap_or(&0) + after.0 - before.0;
        let large = in_use.large + after.1 - before.1;
        if small > ROOM_FOR_SMALL || large > ROOM_FOR_LARGE {
            return Err(StatusCode::TOO_MANY_REQUESTS);
        }
        in_use.small.insert(self.project.clone(), small);
        in_use.large = large;
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }
}

impl Drop for Received {
    fn drop(&mut self) {
        let (small, large) = Self::shares(self.bytes.len());
        let mut in_use = self.bodies.0.lock();
        in_use.large -= large;
        in_use
            .small
            .entry(self.project.clone())
            .and_modify(|held| *held -= small);
        in_use.small.retain(|_, held| *held > 0);
    }
}

impl Bodies {
    /// `project` is any text that tells it from the others.
    pub async fn read(&self, project: String, body: Body) -> Result<Received, StatusCode> {
        let mut received = Received {
            bytes: Vec::new(),
            project,
            bodies: self.clone(),
        };
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks
            .try_next()
            .await
            .map_err(|_| StatusCode::BAD_REQUEST)?
        {
            received.extend(&chunk)?;
        }
        Ok(received)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn bodies_that_fill_the_memory_keep_out_no_small_one_of_another_project() {
        let bodies = Bodies::default();
        let read =
            async |project: &str, length| bodies.read(project.into(), vec![0; length].into()).await;
        let mut held = Vec::new();
        for length in [[MAX_BYTES; 4].as_slice(), &[SMALL_BYTES; 8]].concat() {
            held.push(read("greedy", length).await.unwrap());
        }
        assert_eq!(
            read("greedy", 1).await.err(),
            Some(StatusCode::TOO_MANY_REQUESTS)
        );
        assert_eq!(
            read("other", SMALL_BYTES + 1).await.err(),
            Some(StatusCode::TOO_MANY_REQUESTS)
        );
        assert_eq!(
            read("other", SMALL_BYTES).await.unwrap().bytes.len(),
            SMALL_BYTES
        );
        held.clear();
        assert_eq!(
            read("greedy", MAX_BYTES).await.unwrap().bytes.len(),
            MAX_BYTES
        );
    }
}
