//! Who may say what about a Promotion.

use api_types::{Problem, Promotion, PromotionPhase, PromotionSpec, Reason, Verdict, labels};
use render::check::require;

/// Refuses what `user` may not write, whatever their rights. Says whether the rest takes the verb `approve`.
pub fn check_write(old: Option<&Promotion>, new: &Promotion, user: &str) -> Result<bool, Problem> {
    let Some(old) = old else {
        return require(
            new.spec.decision.is_none(),
            "spec.decision",
            "it is given once the request can be seen",
        )
        .map(|()| false);
    };
    let request = |promotion: &Promotion| PromotionSpec {
        decision: None,
        ..promotion.spec.clone()
    };
    require(
        request(old) == request(new),
        "spec",
        "only a decision can be added; ask anew instead",
    )?;
    // An approved one can be withdrawn for as long as it only waits, as for a freeze.
    let verdicts =
        [old, new].map(|one| one.spec.decision.as_ref().map(|decision| decision.verdict));
    let is_withdrawn = verdicts == [Some(Verdict::Approved), Some(Verdict::Rejected)]
        && old.status.details.phase == Some(PromotionPhase::Applying)
        && old.status.details.items.iter().all(|item| !item.applied);
    if old.spec.decision.is_some() && !is_withdrawn {
        return require(
            old.spec == new.spec,
            "spec.decision",
            "it is decided already",
        )
        .map(|()| false);
    }
    let Some(decision) = new.spec.decision.as_ref() else {
        return require(
            old.spec == new.spec,
            "spec.decision",
            "it is decided already",
        )
        .map(|()| false);
    };
    let status = &old.status.details;
    require(
        !status.phase.unwrap_or_default().has_ended(),
        "spec.decision",
        "the promotion has ended",
    )?;
    let is_the_asker = old.annotation(labels::REQUESTED_BY) == Some(user);
    if decision.verdict == Verdict::Approved {
        if is_the_asker {
            return Err(Problem::stalled(
                Reason::ApprovalRequired,
                format!("{user} asked for it, so somebody else must approve it"),
            ));
        }
        let is_seen = status.digest.is_some() && decision.digest == status.digest;
        require(
            is_seen,
            "spec.decision.digest",
            "it must be the status.digest of what was seen",
        )?;
    }
    Ok(!is_the_asker)
}

#[cfg(test)]
mod tests {
    use fixtures::*;

    use super::*;

    #[test]
    fn only_somebody_else_approves_and_only_what_they_saw_and_only_once() {
        let asked = with(
            promotion("p", "{}"),
            "{metadata: {annotations: {pavane.dev/requested-by: asker}}, status: {digest: seen}}",
        );
        let decided =
            |decision: &str| with(asked.clone(), &format!("spec: {{decision: {decision}}}"));
        let judge = |old: &Value, new: &Value, user| {
            check_write(Some(&typed(old.clone())), &typed(new.clone()), user).ok()
        };
        let approved = decided("{verdict: Approved, digest: seen}");
        assert_eq!(
            [
                judge(&asked, &approved, "other"),
                judge(&asked, &approved, "asker")
            ],
            [Some(true), None]
        );
        assert_eq!(
            judge(&asked, &decided("{verdict: Rejected}"), "asker"),
            Some(false)
        );
        assert_eq!(
            judge(
                &asked,
                &decided("{verdict: Approved, digest: other}"),
                "other"
            ),
            None
        );
        assert_eq!(
            judge(
                &asked,
                &with(approved.clone(), "spec: {to: production}"),
                "other"
            ),
            None
        );
        assert_eq!(
            judge(&decided("{verdict: Rejected}"), &approved, "other"),
            None
        );
        assert!(check_write(None, &typed(approved), "other").is_err());
    }
}
