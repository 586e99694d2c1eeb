use tests::fuzz;

#[test]
#[ignore = "slow: just partners"]
fn a_short_fault_run_loses_nothing() {
    tests::chaos::run(1, 12, &indicatif::ProgressBar::hidden());
}

#[test]
fn damaged_input_is_accepted_or_refused_and_never_a_panic() {
    for (name, target) in fuzz::TARGETS {
        let accepted =
            fuzz::spawn(move || (0..300).filter(|case| fuzz::case(target, *case)).count())
                .join()
                .unwrap();
        assert!(
            (1..300).contains(&accepted),
            "{name} reaches only one of the two outcomes"
        );
    }
}

#[test]
fn a_few_sequences_of_real_commands_break_no_rule_of_versions() {
    let report = tests::chaos::sequences::run(1..4, 6, 1, &indicatif::ProgressBar::hidden());
    assert!(
        report.failures.is_empty() && report.accepted.len() > 4,
        "{report:#?}"
    );
}
