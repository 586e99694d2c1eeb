fn main() -> std::process::ExitCode {
    controller_runtime::main::<endpoint_controller::Options>()
}
