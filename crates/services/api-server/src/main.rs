fn main() -> std::process::ExitCode {
    controller_runtime::main::<api_server::Options>()
}
