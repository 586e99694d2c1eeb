fn main() -> std::process::ExitCode {
    services::main()
}
