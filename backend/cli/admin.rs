//! `nodeledger user` and `nodeledger token`. They work whether or not the server is running.

use std::io::IsTerminal;

use anyhow::{Context, Result, anyhow};
use clap::Subcommand;

use crate::cli::database;
use crate::domain::access::actor::{Actor, Role};
use crate::service;
use crate::service::access::tokens::NewToken;
use crate::service::access::users::{NewUser, UserChange};
use crate::service::app::App;
use crate::service::config::Config;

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
    let asks = matches!(
        args.command,
        UserCommand::Add { .. } | UserCommand::SetPassword { .. }
    );
    let password = asks.then(read_password).transpose()?;
    operate(&args.database, async |app, actor| match args.command {
        UserCommand::List => app.users().await.map(|users| {
            users
                .iter()
                .for_each(|user| println!("{}\t{}", user.name, user.role))
        }),
        UserCommand::Add { name, role } => app
            .add_user(
                actor,
                &NewUser {
                    name,
                    role,
                    password: password.unwrap_or_default(),
                },
            )
            .await
            .map(drop),
        UserCommand::SetPassword { name } => app
            .change_user(
                actor,
                &name,
                &UserChange {
                    password,
                    role: None,
                },
            )
            .await
            .map(drop),
        UserCommand::SetRole { name, role } => app
            .change_user(
                actor,
                &name,
                &UserChange {
                    password,
                    role: Some(role),
                },
            )
            .await
            .map(drop),
        UserCommand::Remove { name } => {
            for token in app.remove_user(actor, &name).await? {
                eprintln!(
                    "Revoked the token {}, which belonged to {name}.",
                    token.name
                );
            }
            Ok(())
        }
    })
    .await
}

pub async fn token(args: TokenArgs) -> Result<()> {
    operate(&args.database, async |app, actor| match args.command {
        TokenCommand::List => app.tokens().await.map(|tokens| {
            tokens
                .iter()
                .for_each(|token| println!("{}\t{}", token.name, token.role))
        }),
        TokenCommand::Create {
            name,
            role,
            expires_in_days,
        } => app
            .issue_token(
                actor,
                &NewToken {
                    name,
                    role,
                    expires_in_days,
                },
            )
            .await
            .map(|issued| println!("{}", issued.token)),
        TokenCommand::TakeOver { name } => app.take_over_token(actor, &name).await.map(drop),
        TokenCommand::Revoke { name } => app.revoke_token(actor, &name).await,
    })
    .await
}

async fn operate(
    args: &database::Args,
    operation: impl AsyncFnOnce(&App, &Actor) -> service::shared::error::Result<()>,
) -> Result<()> {
    args.require_existing()?;
    let database = args.open(true).await?;
    let outcome = operation(
        &App::new(database.db.clone(), Config::default())?,
        &Actor::operator("command line"),
    )
    .await;
    database.close().await;
    outcome.map_err(|error| anyhow!(error.with_causes()))
}

fn read_password() -> Result<String> {
    if std::io::stdin().is_terminal() {
        return Ok(rpassword::prompt_password("Password: ")?);
    }
    Ok(std::io::stdin()
        .lines()
        .next()
        .context("give the password on standard input")??)
}
