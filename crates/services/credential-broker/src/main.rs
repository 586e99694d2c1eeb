fn main() -> std::process::ExitCode {
    controller_runtime::main::<credential_broker::Options>()
}
