//! What a component did in some while, and whether that is worse than what another version did. Pure.

/// The share of further errors that is never held against a version.
const TOLERATED: f64 = 0.01;
/// How many standard deviations chance is allowed.
const DEVIATIONS: f64 = 3.0;
/// A version is slower if its latency is this many times the other's, and this many seconds more.
const SLOWER: (f64, f64) = (2.0, 0.1);
/// With fewer requests, a 95th percentile is one or two of them.
const FEWEST_FOR_LATENCY: f64 = 100.0;

/// Each is left out where the plane's Prometheus does not have it.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
pub struct Figures {
    /// How many requests came through the gateways.
    pub requests: Option<f64>,
    /// How many of those failed by the server's fault.
    pub errors: Option<f64>,
    /// The seconds within which 95% of them were answered.
    pub latency: Option<f64>,
    /// The cores that the pods used, on average.
    pub cpu: Option<f64>,
    /// The bytes that the pods used at the end.
    pub memory: Option<f64>,
    /// How often their containers were restarted.
    pub restarts: Option<f64>,
}

/// One figure, as people read it.
pub struct Figure {
    pub name: &'static str,
    pub title: &'static str,
    pub value: fn(&Figures) -> Option<f64>,
    unit: fn(f64) -> String,
}

impl Figure {
    /// A value of this figure with its unit.
    pub fn show(&self, value: Option<f64>) -> String {
        value.map_or("-".into(), self.unit)
    }
}

fn whole(value: f64) -> String {
    format!("{value:.0}")
}

fn millis(seconds: f64) -> String {
    format!("{:.0} ms", seconds * 1000.0)
}

impl Figures {
    /// Every figure.
    pub const ALL: [Figure; 6] = [
        Figure {
            name: "requests",
            title: "Requests",
            value: |all| all.requests,
            unit: whole,
        },
        Figure {
            name: "errors",
            title: "Errors",
            value: |all| all.errors,
            unit: whole,
        },
        Figure {
            name: "latency",
            title: "Latency, 95%",
            value: |all| all.latency,
            unit: millis,
        },
        Figure {
            name: "cpu",
            title: "CPU, in cores",
            value: |all| all.cpu,
            unit: |cores| format!("{cores:.3}"),
        },
        Figure {
            name: "memory",
            title: "Memory",
            value: |all| all.memory,
            unit: |bytes| format!("{:.0} MiB", bytes / f64::from(1 << 20)),
        },
        Figure {
            name: "restarts",
            title: "Restarts",
            value: |all| all.restarts,
            unit: whole,
        },
    ];

    pub(crate) fn set(&mut self, name: &str, value: f64) {
        let figure = match name {
            "requests" => &mut self.requests,
            "errors" => &mut self.errors,
            "latency" => &mut self.latency,
            "cpu" => &mut self.cpu,
            "memory" => &mut self.memory,
            "restarts" => &mut self.restarts,
            _ => return,
        };
        *figure = Some(value);
    }

    /// The share of the requests that failed, if there were any.
    pub fn error_rate(&self) -> Option<f64> {
        Some(self.errors? / self.requests.filter(|count| *count > 0.0)?)
    }

    /// Its errors in words.
    pub fn failures(&self) -> String {
        format!(
            "{:.0} of {:.0} requests failed",
            self.errors.unwrap_or_default(),
            self.requests.unwrap_or_default()
        )
    }

    /// How these are worse than `other`'s, by more than chance explains. `who` names the other.
    pub fn worse_than(&self, other: &Self, who: &str) -> Option<String> {
        let requests = self.requests?;
        let usual = other.error_rate().unwrap_or_default();
        let spread = usual.max(TOLERATED);
        // The other's rate is itself a guess, the more so the fewer requests it had.
        let doubt = other
            .requests
            .filter(|count| *count > 0.0)
            .map_or(1.0, |count| 1.0 + requests / count);
        let doubt = if usual > 0.0 { doubt } else { 1.0 };
        let allowed = requests * (usual + TOLERATED)
            + DEVIATIONS * (requests * spread * (1.0 - spread) * doubt).sqrt();
        if self.errors? > allowed.max(2.0) {
            return Some(format!(
                "{}, against {:.1}% {who}",
                self.failures(),
                usual * 100.0
            ));
        }
        let (own, theirs) = self.latency.zip(other.latency)?;
        let (times, more) = SLOWER;
        (requests >= FEWEST_FOR_LATENCY && own > theirs * times && own > theirs + more).then(|| {
            format!(
                "95% of its requests take up to {}, against {} {who}",
                millis(own),
                millis(theirs)
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(requests: u32, errors: u32, latency: f64) -> Figures {
        Figures {
            requests: Some(requests.into()),
            errors: Some(errors.into()),
            latency: Some(latency),
            ..Default::default()
        }
    }

    #[test]
    fn a_version_is_worse_only_beyond_chance() {
        for (own, other, is_worse) in [
            (of(100, 20, 0.01), of(400, 0, 0.01), true),
            (of(100, 20, 0.01), of(1, 0, 0.01), true),
            (of(100, 20, 0.01), Figures::default(), true),
            (of(3, 3, 0.01), of(400, 0, 0.01), true),
            (of(2, 2, 0.01), of(400, 0, 0.01), false),
            (of(100, 3, 0.01), of(400, 0, 0.01), false),
            (of(10_000, 150, 0.01), of(40_000, 0, 0.01), true),
            (of(100, 26, 0.01), of(400, 80, 0.01), false),
            (of(100, 50, 0.01), of(400, 400, 0.01), false),
            (of(100, 0, 0.5), of(400, 0, 0.2), true),
            (of(99, 0, 0.5), of(400, 0, 0.2), false),
            (of(100, 0, 0.05), of(400, 0, 0.005), false),
            (of(100, 0, 1.5), of(400, 0, 1.0), false),
        ] {
            assert_eq!(
                own.worse_than(&other, "").is_some(),
                is_worse,
                "{own:?} {other:?}"
            );
        }
        assert_eq!(
            of(100, 20, 0.0)
                .worse_than(&of(400, 2, 0.0), "before")
                .unwrap(),
            "20 of 100 requests failed, against 0.5% before"
        );
    }
}
