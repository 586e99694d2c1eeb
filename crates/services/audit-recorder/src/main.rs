fn main() -> std::process::ExitCode {
    controller_runtime::main::<audit_recorder::Options>()
}
