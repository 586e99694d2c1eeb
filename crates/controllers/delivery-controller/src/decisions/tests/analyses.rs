use api_types::AnalysisRunDetails;

use super::*;
use crate::decisions::analysis;

#[test]
fn every_measurement_must_pass_and_no_data_is_no_pass() {
    let end = |samples: &[&[&str]]| {
        let mut state = AnalysisRunDetails::default();
        for values in samples {
            let result = Vec::from_iter(
                values
                    .iter()
                    .map(|value| json!({ "metric": {}, "value": [1, value] })),
            );
            let values = analysis::values(&json!({ "resultType": "vector", "result": result }));
            analysis::measure(
                &mut state,
                &api_types::decode(&yaml("{query: q, min: 0, max: 0.5, count: 2}")).unwrap(),
                values,
            );
        }
        (state.passed, state.finding.unwrap())
    };
    assert_eq!(end(&[&["0"], &[], &["0.5"]]).0, Some(true));
    assert_eq!(
        end(&[&["0"], &["0.1", "+Inf"]]),
        (
            Some(false),
            "measurement 2 is inf, above the max 0.5".into()
        )
    );
    assert_eq!(end(&[&["-1"]]).0, Some(false));
    assert_eq!(end(&[&["0"], &[], &["NaN"], &[], &[]]).0, None);
    assert_eq!(
        end(&[&[], &[], &["NaN"], &[], &[]]),
        (
            Some(false),
            "measurement 1 had no data, 5 of 5 times; is Prometheus' namespace in the DataPlane's spec.policy.trustedNamespaces?".into()
        )
    );
    assert!(analysis::values(&json!({ "resultType": "matrix" })).is_err());
}
