fn main() -> std::process::ExitCode {
    controller_runtime::main::<delivery_controller::Options>()
}
