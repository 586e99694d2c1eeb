fn main() -> std::process::ExitCode {
    controller_kit::main::<deploymenttrack_controller::Options>()
}
