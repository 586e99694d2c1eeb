#[test]
fn a_short_fault_run_loses_nothing() {
    tests::chaos::run(1, 12, &indicatif::ProgressBar::hidden());
}
