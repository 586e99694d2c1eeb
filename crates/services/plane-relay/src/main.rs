fn main() -> std::process::ExitCode {
    controller_runtime::main::<plane_relay::Options>()
}
