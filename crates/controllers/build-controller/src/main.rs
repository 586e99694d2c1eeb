fn main() -> std::process::ExitCode {
    controller_runtime::main::<build_controller::Options>()
}
