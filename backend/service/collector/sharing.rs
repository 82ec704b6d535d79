//! Moving a machine's cost from one cluster to another, when its nodes come and go.

use std::time::Duration;

use tokio::time::sleep;

use crate::service::app::App;
use crate::store;
use crate::store::ingest::sharing;

const IDLE: Duration = Duration::from_secs(1);

pub async fn run(app: &App) {
    loop {
        match sharing::settle_some(&app.db).await {
            Ok(true) => continue,
            Ok(false) => {}
            Err(error) if store::postgres::errors::is_unavailable(&error) => {}
            Err(error) => {
                tracing::error!("cannot settle which cluster pays for a machine: {error}")
            }
        }
        sleep(IDLE).await;
    }
}
