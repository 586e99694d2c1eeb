//! Steady traffic from two clients.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread::JoinHandle,
    time::Duration,
};

const PACE: Duration = Duration::from_millis(20);
const MOST_REQUESTS: usize = 200_000;

#[derive(Default)]
struct State {
    is_over: AtomicBool,
    asked: AtomicUsize,
}

pub struct Load {
    clients: Vec<JoinHandle<Vec<String>>>,
    state: Arc<State>,
}

impl Load {
    /// `ask` makes one request, and says what is wrong with its answer.
    pub fn start(ask: impl Fn() -> Result<(), String> + Clone + Send + 'static) -> Self {
        let state = Arc::<State>::default();
        let client = || {
            let ask = ask.clone();
            let state = state.clone();
            std::thread::spawn(move || {
                let mut errors = Vec::new();
                while !state.is_over.load(Relaxed)
                    && state.asked.fetch_add(1, Relaxed) < MOST_REQUESTS
                {
                    errors.extend(ask().err());
                    std::thread::sleep(PACE);
                }
                errors
            })
        };
        Self {
            clients: vec![client(), client()],
            state,
        }
    }

    /// Waits until it has made this many more requests.
    pub fn go_on_for(&self, requests: usize) {
        let enough = self.state.asked.load(Relaxed) + requests;
        crate::becomes(|| self.state.asked.load(Relaxed) >= enough, true);
    }

    /// Stops it, and asserts that it went on until now and that no request failed.
    #[track_caller]
    pub fn assert_no_error(mut self) {
        self.state.is_over.store(true, Relaxed);
        let errors: Vec<String> = self
            .clients
            .drain(..)
            .flat_map(|client| client.join().unwrap())
            .collect();
        let asked = self.state.asked.load(Relaxed);
        eprintln!("{} of {asked} requests failed", errors.len());
        assert!((100..MOST_REQUESTS).contains(&asked), "{asked} requests");
        assert_eq!(errors, [""; 0]);
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.state.is_over.store(true, Relaxed);
    }
}
