//! `nodeledger user` and `nodeledger token`. They work whether or not the server is running.

use std::io::IsTerminal;

use anyhow::{Context, Result, anyhow};
use clap::Subcommand;

use crate::cli::database;
use crate::domain::access::actor::{Actor, Role};
use crate::domain::access::scope::Scope;
use crate::service::access::tokens::NewToken;
use crate::service::access::users::{NewUser, UserChange};
use crate::service::app::App;
use crate::service::config::Config;
use crate::service::parts::Parts;
use crate::service::shared::error::Error;

/// Lets the database be named before or after the subcommand.
fn anywhere(flag: clap::Arg) -> clap::Arg {
    flag.global(true)
}

#[derive(clap::Args)]
#[command(mut_args = anywhere)]
pub struct UserArgs {
    #[command(subcommand)]
    command: UserCommand,
    #[command(flatten)]
    database: database::Args,
}

#[derive(Subcommand)]
enum UserCommand {
    /// List the users
    List,
    /// Add a user; the password is asked for, or read from standard input
    Add {
        name: String,
        /// viewer, editor or admin
        #[arg(long, default_value = "viewer")]
        role: Role,
    },
    /// Set a user's password, and end their sessions
    SetPassword { name: String },
    /// Make a user a viewer, editor or admin; a lower role also lowers their tokens
    SetRole { name: String, role: Role },
    /// Remove a user, and revoke their tokens
    Remove { name: String },
}

#[derive(clap::Args)]
#[command(mut_args = anywhere)]
pub struct TokenArgs {
    #[command(subcommand)]
    command: TokenCommand,
    #[command(flatten)]
    database: database::Args,
}

#[derive(Subcommand)]
enum TokenCommand {
    /// List the tokens
    List,
    /// Make a token, and print it
    Create {
        name: String,
        /// viewer, editor or admin
        #[arg(long, default_value = "viewer")]
        role: Role,
        /// Without it, the token holds until it is revoked
        #[arg(long, value_name = "DAYS")]
        expires_in_days: Option<u16>,
    },
    /// Take a token from its owner, so that it outlasts that user
    TakeOver { name: String },
    /// Revoke a token
    Revoke { name: String },
}

pub async fn user(args: UserArgs) -> Result<()> {
    // The password is asked for first, so that no database runs while someone types.
    let password = match args.command {
        UserCommand::Add { .. } | UserCommand::SetPassword { .. } => Some(read_password()?),
        _ => None,
    };
    with_app(&args.database, async |app| {
        run_user_command(app, args.command, password).await
    })
    .await
}

async fn run_user_command(
    app: &App,
    command: UserCommand,
    password: Option<String>,
) -> Result<(), Error> {
    let actor = Actor::operator("command line");
    match command {
        UserCommand::List => {
            for user in app.users.list(&Scope::everything()).await? {
                println!("{}\t{}", user.name, user.role);
            }
        }
        UserCommand::Add { name, role } => {
            let new = NewUser {
                name,
                role,
                password: password.unwrap_or_default(),
            };
            app.users.add(&actor, &new).await?;
        }
        UserCommand::SetPassword { name } => {
            let change = UserChange {
                password,
                role: None,
            };
            app.users.change(&actor, &name, &change).await?;
        }
        UserCommand::SetRole { name, role } => {
            let change = UserChange {
                password: None,
                role: Some(role),
            };
            app.users.change(&actor, &name, &change).await?;
        }
        UserCommand::Remove { name } => {
            for token in app.users.remove(&actor, &name).await? {
                eprintln!(
                    "Revoked the token {}, which belonged to {name}.",
                    token.name
                );
            }
        }
    }
    Ok(())
}

pub async fn token(args: TokenArgs) -> Result<()> {
    with_app(&args.database, async |app| {
        run_token_command(app, args.command).await
    })
    .await
}

async fn run_token_command(app: &App, command: TokenCommand) -> Result<(), Error> {
    let actor = Actor::operator("command line");
    match command {
        TokenCommand::List => {
            for token in app.tokens.list(&Scope::everything()).await? {
                println!("{}\t{}", token.name, token.role);
            }
        }
        TokenCommand::Create {
            name,
            role,
            expires_in_days,
        } => {
            let new = NewToken {
                name,
                role,
                expires_in_days,
            };
            let issued = app.tokens.issue(&actor, &new).await?;
            println!("{}", issued.token);
        }
        TokenCommand::TakeOver { name } => {
            app.tokens.take_over(&actor, &name).await?;
        }
        TokenCommand::Revoke { name } => app.tokens.revoke(&actor, &name).await?,
    }
    Ok(())
}

/// Opens the database, runs one command with the services, and closes the database again.
async fn with_app(
    args: &database::Args,
    command: impl AsyncFnOnce(&App) -> Result<(), Error>,
) -> Result<()> {
    args.require_existing()?;
    let offline = true;
    let database = args.open(offline).await?;
    let parts = Parts::new(database.db.clone(), Config::default())?;
    let outcome = command(&App::new(&parts)).await;
    database.close().await;
    outcome.map_err(|error| anyhow!(error.with_causes()))
}

fn read_password() -> Result<String> {
    if std::io::stdin().is_terminal() {
        return Ok(rpassword::prompt_password("Password: ")?);
    }
    let first_line = std::io::stdin().lines().next();
    Ok(first_line.context("give the password on standard input")??)
}
