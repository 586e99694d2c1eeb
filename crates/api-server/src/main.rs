fn main() -> std::process::ExitCode {
    controller_kit::main::<api_server::Options>()
}
