use std::fmt::Display;

use crate::Reason;

/// Why something is not ready: the reason and message of its `Ready` condition.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    /// A [`Reason`], or one that an object on a plane gave.
    pub reason: String,
    pub message: String,
    pub remedy: Remedy,
}

/// What it takes for a [`Problem`] to end, from the mildest to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    /// Nothing is wrong: work is under way, or was stopped on purpose.
    InProgress,
    /// Something that is watched has to change.
    Wait,
    /// Trying again may help.
    Retry,
    /// Only a change by the user can help.
    Edit,
}

impl Problem {
    /// A problem with any remedy.
    pub fn new(remedy: Remedy, reason: impl Display, message: impl Display) -> Self {
        Self {
            reason: reason.to_string(),
            message: message.to_string(),
            remedy,
        }
    }

    /// Work is under way, and nothing is wrong.
    pub fn progressing(reason: impl Display, message: impl Display) -> Self {
        Self::new(Remedy::InProgress, reason, message)
    }

    /// Something else must change first. A watch tells when it does.
    pub fn waiting(reason: impl Display, message: impl Display) -> Self {
        Self::new(Remedy::Wait, reason, message)
    }

    /// Another try may succeed.
    pub fn retry(reason: impl Display, message: impl Display) -> Self {
        Self::new(Remedy::Retry, reason, message)
    }

    /// Only an edit of the object can help.
    pub fn stalled(reason: impl Display, message: impl Display) -> Self {
        Self::new(Remedy::Edit, reason, message)
    }

    /// A field holds something that can never work.
    pub fn invalid(field: impl Display, cause: impl Display) -> Self {
        Self::stalled(Reason::InvalidConfiguration, format!("{field}: {cause}"))
    }

    /// A reference to an object that does not exist yet.
    pub fn not_found(kind: crate::Kind, name: &str) -> Self {
        Self::waiting(
            Reason::NotFound(kind),
            format!("{kind} {name:?} does not exist; create it, or correct the reference"),
        )
    }

    /// Whether it is that of a canary which pauses as it was planned to.
    pub fn is_a_pause(&self) -> bool {
        self.reason == Reason::RolloutPaused || self.reason == Reason::AwaitingAdvance
    }

    /// Says which object the problem came from.
    pub fn within(self, context: impl Display) -> Self {
        Self {
            message: format!("{context}: {}", self.message),
            ..self
        }
    }

    /// The same message under another reason.
    pub fn with_reason(self, reason: impl Display) -> Self {
        Self {
            reason: reason.to_string(),
            ..self
        }
    }

    /// Gives this reason to a problem that only needs patience.
    pub fn progressing_as(self, reason: impl Display) -> Self {
        if self.remedy == Remedy::InProgress {
            self.with_reason(reason)
        } else {
            self
        }
    }

    /// Joins problems into one that takes the worst one's reason and quotes the first few.
    pub fn join(mut problems: Vec<Problem>) -> Result<(), Problem> {
        const QUOTED: usize = 5;
        problems.sort_by_key(|problem| std::cmp::Reverse(problem.remedy));
        problems.dedup();
        let Some(worst) = problems.first() else {
            return Ok(());
        };
        let mut message = problems
            .iter()
            .take(QUOTED)
            .map(|p| p.message.as_str())
            .collect::<Vec<_>>()
            .join("; ");
        if problems.len() > QUOTED {
            message += &format!("; and {} more", problems.len() - QUOTED);
        }
        // Something that an edit must fix may not stop the retries of something else.
        let retry = problems
            .iter()
            .any(|problem| problem.remedy == Remedy::Retry);
        Err(Self::new(
            if retry { Remedy::Retry } else { worst.remedy },
            &worst.reason,
            message,
        ))
    }
}

/// Fails with `cause` at `field`, unless the condition holds.
pub fn require(
    holds: bool,
    field: impl std::fmt::Display,
    cause: impl std::fmt::Display,
) -> Result<(), Problem> {
    if holds {
        Ok(())
    } else {
        Err(Problem::invalid(field, cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joining_leads_with_the_worst_and_keeps_retrying() {
        let joined = Problem::join(vec![
            Problem::retry("Slow", "a"),
            Problem::stalled("Bad", "b"),
        ]);
        assert_eq!(joined, Err(Problem::retry("Bad", "b; a")));
        assert_eq!(Problem::join(vec![]), Ok(()));
    }

    #[test]
    fn joining_counts_what_it_does_not_quote() {
        let many = (0..8).map(|n| Problem::waiting("R", n)).collect();
        assert_eq!(
            Problem::join(many).unwrap_err().message,
            "0; 1; 2; 3; 4; and 3 more"
        );
    }
}
