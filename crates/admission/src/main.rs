fn main() -> std::process::ExitCode {
    controller_kit::main::<admission::Options>()
}
