fn main() -> std::process::ExitCode {
    controller_kit::main::<resource_controller::Options>()
}
