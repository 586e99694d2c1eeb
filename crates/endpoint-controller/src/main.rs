fn main() -> std::process::ExitCode {
    controller_kit::main::<endpoint_controller::Options>()
}
