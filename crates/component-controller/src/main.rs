fn main() -> std::process::ExitCode {
    controller_kit::main::<component_controller::Options>()
}
