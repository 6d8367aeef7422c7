fn main() -> std::process::ExitCode {
    kubemoor::main()
}
