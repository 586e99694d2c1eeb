fn main() -> std::process::ExitCode {
    controller_runtime::main::<release_controller::Options>()
}
