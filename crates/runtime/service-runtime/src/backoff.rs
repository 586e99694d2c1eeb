use std::time::Duration;

/// `delay` plus up to a fifth, so that what started together does not stay together.
pub fn jittered(delay: Duration) -> Duration {
    delay.mul_f64(1.0 + fastrand::f64() / 5.0)
}

/// Delays that double from a quarter of a second up to a ceiling.
#[derive(Clone, Debug)]
pub struct Backoff {
    failures: u32,
    ceiling: Duration,
}

impl Backoff {
    /// Delays that double from 250 ms to `ceiling`.
    pub const fn up_to(ceiling: Duration) -> Self {
        Self {
            failures: 0,
            ceiling,
        }
    }

    /// Counts a failure, and gives the time to wait.
    pub fn fail(&mut self) -> Duration {
        let delay = Duration::from_millis(250 << self.failures.min(20));
        self.failures = self.failures.saturating_add(1);
        jittered(delay.min(self.ceiling))
    }

    /// Starts again from the shortest delay.
    pub fn reset(&mut self) {
        self.failures = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_to_the_ceiling_and_starts_again() {
        let mut backoff = Backoff::up_to(Duration::from_secs(1));
        for least in [250, 500, 1000, 1000].into_iter().chain([1000; 80]) {
            assert!((least..=least * 6 / 5).contains(&backoff.fail().as_millis()));
        }
        backoff.reset();
        assert!(backoff.fail().as_millis() <= 300);
    }
}
