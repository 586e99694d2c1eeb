fn main() -> std::process::ExitCode {
    controller_runtime::main::<environment_controller::Options>()
}
