//! The command line. Each command has a file that holds its flags, and runs it.

mod access;
mod admin;
mod api_client;
mod backup;
mod database;
mod demo;
mod endpoints;
mod new_file;
mod output;
mod plans;
mod serve;
mod server;
mod template;

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use tracing_subscriber::EnvFilter;

/// Nodes, cost and provisioning history of Kubernetes fleets.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: serve::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Watch clusters, and serve the dashboard and the API (the default)
    Serve(Box<serve::Args>),
    /// Serve a simulated fleet; contacts no cluster or cloud
    Demo(demo::Args),
    /// Show which nodes Karpenter would launch for some manifests, and what they cost
    Plan(Box<plans::Args>),
    /// Validate, convert and preview node templates
    #[command(subcommand)]
    Template(template::Command),
    /// Manage users
    User(admin::UserArgs),
    /// Manage API tokens
    Token(admin::TokenArgs),
    /// Write the whole database to a file, also while the server runs
    Backup(backup::Args),
    /// Fill an empty database from a backup
    Restore(backup::Args),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the program with the process's arguments. Exit code 1 is a failure, and 2 is bad usage.
pub fn run() -> ExitCode {
    let cli = Cli::parse();
    start_logging();

    let command = cli.command.unwrap_or(Command::Serve(Box::new(cli.serve)));
    match run_to_end(command) {
        Ok(code) => code,
        Err(error) => {
            eprintln!("nodeledger: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn start_logging() {
    let chosen_levels = std::env::var("NODELEDGER_LOG").unwrap_or_default();
    let mut levels = vec!["warn", "nodeledger=info"];
    levels.extend(chosen_levels.split(',').filter(|level| !level.is_empty()));
    // kube logs the bodies of replies that it cannot read, and a Pod's can hold secrets.
    levels.push("kube_client=off");

    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::builder().parse_lossy(levels.join(",")))
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false)
        .init();
}

fn run_to_end(command: Command) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        // The parser of the rules in CRDs recurses deeply.
        .thread_stack_size(8 << 20)
        .build()?;
    let outcome = runtime.block_on(execute(command));

    // A credential program that hangs must not keep the process alive.
    runtime.shutdown_background();
    outcome
}

async fn execute(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Serve(args) => serve::run(*args).await?,
        Command::Demo(args) => demo::run(args).await?,
        Command::User(args) => admin::user(args).await?,
        Command::Token(args) => admin::token(args).await?,
        Command::Backup(args) => backup::backup(args).await?,
        Command::Restore(args) => backup::restore(args).await?,
        Command::Completions { shell } => print_completions(shell)?,
        // Only these commands have exit codes of their own.
        Command::Plan(args) => return plans::run(&args).await,
        Command::Template(command) => return template::run(command).await,
    }
    Ok(ExitCode::SUCCESS)
}

fn print_completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    // The generator panics if its output is closed.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "nodeledger", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
