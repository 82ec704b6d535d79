//! Starting and stopping the server, for `serve` and `demo` alike.

use std::io::ErrorKind;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::cli::database::{self, Database, secret_variable};
use crate::http;
use crate::service::app::App;
use crate::service::config::Config;

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";
/// How long requests, applies and collectors get to finish.
const GRACE: Duration = Duration::from_secs(8);

pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    text.to_socket_addrs()
        .ok()
        .and_then(|mut found| found.next())
        .ok_or("write an address and a port, such as 0.0.0.0:8080")
}

pub async fn run(
    address: SocketAddr,
    args: &database::Args,
    offline: bool,
    mut config: Config,
) -> Result<()> {
    config.admin_token = secret_variable("NODELEDGER_ADMIN_TOKEN")?;
    config.viewer_token = secret_variable("NODELEDGER_VIEWER_TOKEN")?;
    if config.viewer_token.is_some() && config.viewer_token == config.admin_token {
        bail!("NODELEDGER_VIEWER_TOKEN must differ from NODELEDGER_ADMIN_TOKEN");
    }
    let stop = stop_on_signal()?;
    let listener = TcpListener::bind(address).await.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("{address} is already in use. Stop the program that has it, or choose another with --listen")
        }
        _ => anyhow!("cannot listen on {address}: {error}. Choose another address with --listen"),
    })?;
    let Some(database) = stop.run_until_cancelled(args.open(offline)).await else {
        return Ok(());
    };
    let mut database = database?;
    let outcome = serve(listener, args, &mut database, config, &stop).await;
    database.close().await;
    outcome
}

async fn serve(
    listener: TcpListener,
    args: &database::Args,
    database: &mut Database,
    mut config: Config,
    stop: &CancellationToken,
) -> Result<()> {
    if database
        .embedded
        .as_ref()
        .is_some_and(|embedded| embedded.is_shared())
    {
        bail!(
            "another nodeledger is using {}. Stop it, or choose another folder with --data-dir",
            args.data_dir()?.display()
        );
    }
    config.is_alone = database.embedded.is_some();
    config.vault = args.vault()?;
    let app = App::new(database.db.clone(), config)?;
    app.seal_stored_templates().await?;
    app.register_clusters().await?;
    if let Some(plan) = &app.config.demo {
        app.store_sample_prices(plan).await?;
        app.store_sample_files(plan).await?;
    }

    let work = tokio::spawn(app.clone().work(stop.clone()));
    stop.run_until_cancelled(await_demo_history(&app))
        .await
        .transpose()?;
    announce(&app, listener.local_addr()?).await?;
    let service = http::router(app.clone()).into_make_service_with_connect_info::<SocketAddr>();
    let server = tokio::spawn(
        axum::serve(listener, service)
            .with_graceful_shutdown(stop.clone().cancelled_owned())
            .into_future(),
    );

    let outcome = tokio::select! {
        () = stop.cancelled() => Ok(()),
        Some(error) = async { Some(database.embedded.as_mut()?.died().await) } => Err(error),
    };
    stop.cancel();
    tracing::info!("stopping");
    app.writes.close();
    let finish = async {
        let _ = tokio::join!(server, work);
        // Last, since a request that ends can leave a write behind.
        app.writes.wait().await;
    };
    if timeout(GRACE, finish).await.is_err() && !app.writes.is_empty() {
        tracing::warn!(
            "a write did not finish in time; a preview's outcome says what an apply may have changed"
        );
    }
    outcome
}

fn stop_on_signal() -> Result<CancellationToken> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signals, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signals.recv().await;
            stop.cancel();
        });
    }
    Ok(stop)
}

async fn await_demo_history(app: &App) -> Result<()> {
    let Some(plan) = &app.config.demo else {
        return Ok(());
    };
    let mut looks = 0;
    while let Some(days) = app.demo_days_left(plan).await? {
        if looks % 20 == 0 {
            tracing::info!("simulating the fleet's history: {days} days to go");
        }
        looks += 1;
        sleep(Duration::from_millis(100)).await;
    }
    Ok(app.store_sample_bill().await?)
}

async fn announce(app: &App, mut address: SocketAddr) -> Result<()> {
    if address.ip().is_unspecified() {
        address.set_ip([127, 0, 0, 1].into());
    }
    let setup = app.offer_setup().await?;
    let has_way_in = app.config.single_sign_on.is_some() || !app.users().await?.is_empty();
    println!("nodeledger is listening on http://{address}");
    if let Some(secret) = setup {
        let base = app
            .config
            .public_url
            .as_ref()
            .map_or(format!("http://{address}/"), ToString::to_string);
        println!("Create the admin with this link, which works once: {base}setup?token={secret}");
    } else if !has_way_in {
        println!(
            "Nobody can sign in to the pages yet. Run `nodeledger user add NAME --role admin`."
        );
    }
    Ok(())
}
