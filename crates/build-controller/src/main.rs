fn main() -> std::process::ExitCode {
    controller_kit::main::<build_controller::Options>()
}
