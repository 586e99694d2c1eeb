fn main() -> std::process::ExitCode {
    controller_kit::main::<credential_broker::Options>()
}
