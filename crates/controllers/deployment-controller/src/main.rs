fn main() -> std::process::ExitCode {
    controller_runtime::main::<deployment_controller::Options>()
}
