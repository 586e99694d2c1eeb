fn main() -> std::process::ExitCode {
    controller_kit::main::<release_controller::Options>()
}
