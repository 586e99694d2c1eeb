fn main() -> std::process::ExitCode {
    controller_kit::main::<environment_controller::Options>()
}
