fn main() -> std::process::ExitCode {
    controller_kit::main::<delivery_controller::Options>()
}
