fn main() -> std::process::ExitCode {
    jobtide::main()
}
