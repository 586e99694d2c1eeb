use api_types::AnalysisRunDetails;

use super::*;
use crate::decisions::analysis;

#[test]
fn every_measurement_must_pass_and_no_data_is_no_pass() {
    let end = |samples: &[&[f64]]| {
        let mut state = AnalysisRunDetails::default();
        for values in samples {
            let values = Ok(values.to_vec());
            analysis::measure(
                &mut state,
                &api_types::decode(&yaml("{query: q, min: 0, max: 0.5, count: 2}")).unwrap(),
                values,
            );
        }
        (state.passed, state.finding.unwrap())
    };
    assert_eq!(end(&[&[0.0], &[], &[0.5]]).0, Some(true));
    assert_eq!(
        end(&[&[0.0], &[0.1, f64::INFINITY]]),
        (
            Some(false),
            "measurement 2 is inf, above the max 0.5".into()
        )
    );
    assert_eq!(end(&[&[-1.0]]).0, Some(false));
    assert_eq!(end(&[&[0.0], &[], &[], &[], &[]]).0, None);
    let (passed, finding) = end(&[&[], &[], &[], &[], &[]]);
    assert_eq!(passed, Some(false));
    assert!(finding.starts_with("measurement 1 had no data, 5 of 5 times"));
}

#[test]
fn traffic_passes_only_with_enough_requests_for_long_enough_and_fails_at_once() {
    let sample = render::analysis::Sample::of("", &Default::default()).unwrap();
    let figures = |counts: Option<(f64, f64)>| monitoring::Figures {
        requests: counts.map(|(requests, _)| requests),
        errors: counts.map(|(_, errors)| errors),
        ..Default::default()
    };
    for (seconds, counts, passed, finding) in [
        (
            60,
            Some((100.0, 0.0)),
            Some(true),
            "0 of 100 requests failed",
        ),
        (59, Some((900.0, 0.0)), None, "0 of 900 requests failed"),
        (
            5,
            Some((50.0, 10.0)),
            Some(false),
            "10 of 50 requests failed, against 0.0% of the stable version's",
        ),
        (
            600,
            Some((99.0, 0.0)),
            None,
            "it has had 99 of the 100 requests that it needs",
        ),
        (
            1800,
            Some((0.0, 0.0)),
            Some(false),
            "it has had 0 of the 100 requests that it needs",
        ),
        (
            1800,
            None,
            Some(false),
            "Prometheus has no series of Traefik or Envoy",
        ),
    ] {
        let mut state = AnalysisRunDetails::default();
        let age = std::time::Duration::from_secs(seconds);
        analysis::compare(
            &mut state,
            sample,
            age,
            &figures(counts),
            &figures(Some((400.0, 0.0))),
        );
        assert_eq!(
            (state.passed, state.finding.unwrap()),
            (passed, finding.into())
        );
    }
}
