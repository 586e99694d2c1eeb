//! Rate limits. A window begins with its first request, and lets the stated number pass.

use std::time::Duration;

use api_types::auth_policy::Limit;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::request::{Operation, Refusal, Request};

struct Window {
    ends: Instant,
    used: u64,
}

pub struct Limits {
    pub stated: Vec<Limit>,
    operations: Vec<Option<Operation>>,
    windows: Mutex<Vec<Window>>,
}

impl Limits {
    /// Fails if an operation's pattern is invalid.
    pub fn compile(stated: &[Limit]) -> Result<Self, String> {
        let operations = stated
            .iter()
            .map(|limit| limit.operation.as_ref().map(Operation::compile).transpose());
        let windows = stated.iter().map(|_| Window {
            ends: Instant::now(),
            used: 0,
        });
        Ok(Self {
            stated: stated.into(),
            operations: operations.collect::<Result<_, _>>()?,
            windows: Mutex::new(windows.collect()),
        })
    }

    /// Counts a request against each limit that covers it, or, if one of them is used up, against none.
    pub fn count(&self, request: &Request) -> Result<(), Refusal> {
        let covers = |index: &usize| {
            self.operations[*index].as_ref().is_none_or(|operation| {
                request
                    .paths
                    .iter()
                    .any(|path| operation.matches(request, path))
            })
        };
        let covering = Vec::from_iter((0..self.stated.len()).filter(covers));
        let now = Instant::now();
        let mut windows = self.windows.lock();
        for index in covering.iter().copied() {
            let limit = &self.stated[index];
            let window = &mut windows[index];
            if window.ends <= now {
                *window = Window {
                    ends: now + Duration::from_millis(limit.window_millis),
                    used: 0,
                };
            }
            if window.used >= limit.requests {
                return Err(Refusal::TooMany {
                    wait: window.ends - now,
                });
            }
        }
        for index in covering {
            windows[index].used += 1;
        }
        Ok(())
    }
}
