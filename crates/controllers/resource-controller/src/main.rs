fn main() -> std::process::ExitCode {
    controller_runtime::main::<resource_controller::Options>()
}
