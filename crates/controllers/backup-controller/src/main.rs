fn main() -> std::process::ExitCode {
    controller_runtime::main::<backup_controller::Options>()
}
