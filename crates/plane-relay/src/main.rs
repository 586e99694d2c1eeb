fn main() -> std::process::ExitCode {
    controller_kit::main::<plane_relay::Options>()
}
