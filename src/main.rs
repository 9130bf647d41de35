//! The `klogwatch` command.

fn main() -> std::process::ExitCode {
    klogwatch::main()
}
