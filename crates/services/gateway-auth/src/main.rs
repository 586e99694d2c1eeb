fn main() -> std::process::ExitCode {
    gateway_auth::main(std::env::args_os())
}
