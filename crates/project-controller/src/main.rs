fn main() -> std::process::ExitCode {
    controller_kit::main::<project_controller::Options>()
}
