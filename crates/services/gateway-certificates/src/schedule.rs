//! When a certificate is asked for, and whether it is Ready. Pure.

use api_types::Reason;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

const FIRST_DELAY: SignedDuration = SignedDuration::from_mins(1);
const LONGEST_DELAY: SignedDuration = SignedDuration::from_hours(6);

/// When an issued certificate holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Validity {
    pub from: Timestamp,
    pub until: Timestamp,
}

impl Validity {
    fn life(self) -> SignedDuration {
        self.until.duration_since(self.from)
    }
}

/// The attempts since the last success. They are in the status, so that a restart hastens none.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Attempts {
    pub count: u32,
    pub retry_at: Option<Timestamp>,
    /// Why the last one failed.
    pub failure: Option<String>,
}

impl Attempts {
    /// When the authority is next asked: with a third of the certificate's life left, and not before a retry is due.
    pub fn due(&self, issued: Option<Validity>) -> Timestamp {
        let renewal = issued.map(|issued| issued.until - issued.life() / 3);
        renewal.max(self.retry_at).unwrap_or(Timestamp::UNIX_EPOCH)
    }

    /// Counts an attempt before it is made. The delay grows fourfold, since Let's Encrypt allows five failures an hour.
    pub fn begin(&mut self, issued: Option<Validity>, now: Timestamp) {
        let longest = issued.map_or(LONGEST_DELAY, |issued| {
            LONGEST_DELAY.min(issued.life() / 24)
        });
        self.retry_at = Some(now + longest.min(FIRST_DELAY * 4_i32.pow(self.count.min(5))));
        self.count = self.count.saturating_add(1);
    }

    /// Notes its failure, with any time before which the authority wants no further request.
    pub fn fail(&mut self, cause: String, not_before: Option<Timestamp>) {
        self.retry_at = self.retry_at.max(not_before);
        self.failure = Some(cause);
    }

    /// The reason and the message of `Ready`. A renewal that fails counts once a sixth of the life is left.
    pub fn readiness(
        &self,
        host: &str,
        issued: Option<Validity>,
        now: Timestamp,
    ) -> (Reason, String) {
        let state = match issued {
            Some(issued) if issued.until <= now => {
                format!("the certificate of {host} expired at {}", issued.until)
            }
            Some(issued) => format!("the certificate of {host} expires at {}", issued.until),
            None => format!("{host} has no certificate yet"),
        };
        let holds_beyond = |share: fn(SignedDuration) -> SignedDuration| {
            issued.is_some_and(|issued| now < issued.until - share(issued.life()))
        };
        let retry = self
            .retry_at
            .map(|at| format!("; the next attempt is not before {at:.0}"));
        match &self.failure {
            _ if holds_beyond(|life| life / 6) => (Reason::ResourcesActive, state),
            None if holds_beyond(|_| SignedDuration::ZERO) => (Reason::ResourcesActive, state),
            None => (Reason::CertificatePending, state),
            Some(cause) => (
                Reason::CertificateRefused,
                format!("{state}: {cause}{}", retry.unwrap_or_default()),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(number: i64) -> Timestamp {
        Timestamp::UNIX_EPOCH + SignedDuration::from_hours(24 * number)
    }

    fn ninety_days() -> Option<Validity> {
        Some(Validity {
            from: day(10),
            until: day(100),
        })
    }

    #[test]
    fn a_certificate_is_renewed_with_a_third_of_its_life_left() {
        assert_eq!(Attempts::default().due(ninety_days()), day(70));
        assert!(Attempts::default().due(None) < day(1));
    }

    #[test]
    fn no_hour_has_five_attempts_and_none_waits_longer_than_six_hours() {
        for issued in [None, ninety_days()] {
            let mut attempts = Attempts::default();
            let mut times = vec![day(70)];
            for index in 0..40 {
                attempts.begin(issued, times[index]);
                times.push(attempts.due(issued));
            }
            let apart = |count: usize| {
                Vec::from_iter(
                    times
                        .windows(count)
                        .map(|run| run[count - 1].duration_since(run[0])),
                )
            };
            assert!(apart(5).iter().all(|span| span.as_mins() > 60));
            assert_eq!(apart(2).into_iter().max(), Some(LONGEST_DELAY));
        }
    }

    #[test]
    fn the_authority_may_put_an_attempt_off_and_not_bring_it_forward() {
        let mut attempts = Attempts::default();
        attempts.begin(None, day(1));
        attempts.fail("too many".into(), Some(day(0)));
        assert_eq!(attempts.due(None), day(1) + FIRST_DELAY);
        attempts.fail("too many".into(), Some(day(8)));
        assert_eq!(attempts.due(None), day(8));
    }

    #[test]
    fn a_failed_renewal_shows_in_ready_before_the_certificate_expires() {
        let mut attempts = Attempts::default();
        let reasons = |attempts: &Attempts| {
            [84, 86, 101].map(|now| attempts.readiness("a.test", ninety_days(), day(now)).0)
        };
        assert_eq!(
            reasons(&attempts),
            [
                Reason::ResourcesActive,
                Reason::ResourcesActive,
                Reason::CertificatePending
            ]
        );
        attempts.fail("the authority says no".into(), Some(day(2)));
        assert_eq!(
            reasons(&attempts),
            [
                Reason::ResourcesActive,
                Reason::CertificateRefused,
                Reason::CertificateRefused
            ]
        );
        assert_eq!(
            attempts.readiness("a.test", None, day(1)).1,
            "a.test has no certificate yet: the authority says no; the next attempt is not before 1970-01-03T00:00:00Z"
        );
    }
}
