//! Remembers what was made from a text.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
};

/// Results by their source. When it is full, it starts anew.
pub struct Memo<T> {
    known: Mutex<BTreeMap<String, T>>,
    capacity: usize,
}

impl<T: Clone> Memo<T> {
    /// One that holds at most this many.
    pub const fn new(capacity: usize) -> Self {
        Self {
            known: Mutex::new(BTreeMap::new()),
            capacity,
        }
    }

    /// What `make` gives for `source`. An error is not remembered.
    pub fn get<E>(&self, source: &str, make: impl FnOnce(&str) -> Result<T, E>) -> Result<T, E> {
        let lock = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = lock().get(source) {
            return Ok(known.clone());
        }
        let made = make(source)?;
        let mut known = lock();
        if known.len() >= self.capacity {
            known.clear();
        }
        known.insert(source.into(), made.clone());
        Ok(made)
    }
}
