fn main() -> std::process::ExitCode {
    plane_agent::main(std::env::args_os())
}
