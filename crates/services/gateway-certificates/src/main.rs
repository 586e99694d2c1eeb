fn main() -> std::process::ExitCode {
    gateway_certificates::main(std::env::args_os())
}
