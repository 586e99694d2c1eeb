fn main() -> std::process::ExitCode {
    controller_runtime::main::<deploymenttrack_controller::Options>()
}
