fn main() -> std::process::ExitCode {
    pavane_services::main()
}
