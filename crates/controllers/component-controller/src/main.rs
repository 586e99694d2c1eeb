fn main() -> std::process::ExitCode {
    controller_runtime::main::<component_controller::Options>()
}
