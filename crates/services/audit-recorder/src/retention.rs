//! Keeps the trail within its time and its size.

use std::{collections::BTreeMap, time::Duration};

use api_types::{Problem, duration, labels};
use controller_runtime::{Trail, Writer, trail};
use k8s_openapi::jiff::Timestamp;
use kube::api::ListParams;

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Limits {
    /// How long an entry is kept
    #[arg(long, env = "PAVANE_RETENTION", default_value = "90d", value_parser = duration::parse_with_days)]
    retention: Duration,
    /// How much of the control plane's storage the trail may take. Past it, the user who has the most loses their oldest
    #[arg(long, env = "PAVANE_MAX_SIZE", default_value = "64Mi", value_parser = bytes)]
    pub max_size: usize,
}

fn bytes(text: &str) -> Result<usize, String> {
    render::check::quantity("it", text)
        .map(|bytes| bytes as usize)
        .map_err(|problem| problem.message)
}

/// One user's entries: their names and sizes, the newest first.
type Owned = Vec<(String, usize)>;

impl Limits {
    /// The names of the entries that must go. One user's flood pushes out no other's.
    fn surplus(self, mut users: Vec<Owned>, now: Timestamp) -> Vec<String> {
        let is_old =
            |name: &str| trail::time_of(name).is_some_and(|time| time + self.retention < now);
        let mut going = Vec::new();
        for own in &mut users {
            going.extend(
                own.extract_if(.., |(name, _)| is_old(name))
                    .map(|(name, _)| name),
            );
        }
        let mut sizes = Vec::from_iter(
            users
                .iter()
                .map(|own| own.iter().map(|(_, size)| size).sum::<usize>()),
        );
        while sizes.iter().sum::<usize>() > self.max_size
            && let Some((total, own)) = sizes
                .iter_mut()
                .zip(&mut users)
                .max_by_key(|(total, _)| **total)
            && let Some((name, size)) = own.pop()
        {
            *total -= size;
            going.push(name);
        }
        going
    }

    /// Deletes what is past them.
    pub async fn enforce(self, trail: &Trail) -> Result<(), Problem> {
        let mut users = BTreeMap::<String, Owned>::new();
        let mut page = ListParams::default()
            .labels(&format!("{}!={}", trail::STATE, trail::ATTEMPTED))
            .limit(500);
        loop {
            let listed = Writer::call("list the trail", trail.api.list_metadata(&page)).await?;
            for entry in listed.items.into_iter().map(|found| found.metadata) {
                let user = labels::get(&entry.labels, trail::USER).unwrap_or_default();
                let size =
                    labels::get(&entry.annotations, trail::SIZE).and_then(|size| size.parse().ok());
                users
                    .entry(user.into())
                    .or_default()
                    .push((entry.name.unwrap_or_default(), size.unwrap_or_default()));
            }
            match api_types::given(&listed.metadata.continue_) {
                Some(token) => page = page.continue_token(token),
                None => break,
            }
        }
        let going = self.surplus(users.into_values().collect(), Timestamp::now());
        for name in &going {
            Writer::call(
                "delete an entry",
                trail.api.delete(name, &Default::default()),
            )
            .await?;
        }
        if !going.is_empty() {
            tracing::info!(
                count = going.len(),
                "entries past --retention or --max-size are deleted"
            );
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use api_types::audit::Entry;

    use super::*;

    #[test]
    fn what_is_old_goes_and_then_the_oldest_of_whoever_has_the_most() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let own = |seconds: &[i64]| {
            let name = |second: &i64| {
                trail::name_of(&Entry {
                    time: at(*second).to_string(),
                    ..Default::default()
                })
            };
            Vec::from_iter(seconds.iter().map(|second| (name(second), 10)))
        };
        let limits = Limits {
            retention: Duration::from_secs(100),
            max_size: 50,
        };
        let going = limits.surplus(
            vec![own(&[120, 110, 99]), own(&[195, 194, 193, 192, 191])],
            at(200),
        );
        assert_eq!(
            Vec::from_iter(going.iter().filter_map(|name| trail::time_of(name))),
            [99, 191, 192].map(at)
        );
    }
}
