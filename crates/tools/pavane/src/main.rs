fn main() -> std::process::ExitCode {
    pavane::main()
}
