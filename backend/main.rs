//! The `nodeledger` program.

fn main() -> std::process::ExitCode {
    nodeledger::run()
}
