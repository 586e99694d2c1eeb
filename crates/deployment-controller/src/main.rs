fn main() -> std::process::ExitCode {
    controller_kit::main::<deployment_controller::Options>()
}
