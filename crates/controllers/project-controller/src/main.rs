fn main() -> std::process::ExitCode {
    controller_runtime::main::<project_controller::Options>()
}
