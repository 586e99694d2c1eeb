use tests::fuzz;

#[test]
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
