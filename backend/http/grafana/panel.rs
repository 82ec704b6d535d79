//! Answers the queries of one of Grafana's panels.

use serde_json::{Value, json};

use crate::domain::access::scope::Scope;
use crate::http::grafana::catalog::Target;
use crate::http::grafana::request::{GrafanaRequest, GrafanaTarget};
use crate::http::grafana::settings::Settings;
use crate::http::grafana::{metric_frames, metrics, rows};
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};

const MOST_TARGETS: usize = 50;

/// The frames of all the request's targets. Each has the `refId` of the target that it answers.
pub async fn frames(app: &App, scope: &Scope, request: &GrafanaRequest) -> Result<Vec<Value>> {
    if request.targets.len() > MOST_TARGETS {
        let message = format!("may be at most {MOST_TARGETS}");
        return Err(Error::bad_parameter("targets", message));
    }
    let mut frames = Vec::new();
    for target in &request.targets {
        for mut frame in frames_of_target(app, scope, target, request).await? {
            frame["refId"] = json!(target.ref_id);
            frames.push(frame);
        }
    }
    Ok(frames)
}

async fn frames_of_target(
    app: &App,
    scope: &Scope,
    target: &GrafanaTarget,
    request: &GrafanaRequest,
) -> Result<Vec<Value>> {
    let text = target.target.as_deref().unwrap_or_default();
    if text.is_empty() || target.hide == Some(true) {
        return Ok(Vec::new());
    }

    let mut settings = Settings::read(text, &target.payload)?;
    match Target::named(&settings.name)? {
        Target::Table(table) => {
            let rows = rows::of_table(app, scope, table, settings, request).await?;
            Ok(vec![rows.into_frame()])
        }
        Target::Metric(metric) => {
            let as_table = wants_table(&mut settings, target)?;
            let query = metrics::query(app, scope, metric, settings, request).await?;
            let lines = app.series.lines(scope, &query).await?;
            if as_table {
                Ok(vec![metric_frames::table(&query, &lines)])
            } else {
                Ok(metric_frames::series(&query, &lines))
            }
        }
    }
}

/// Whether a metric is wanted as a table. The setting `format` decides, or else the target's type.
fn wants_table(settings: &mut Settings, target: &GrafanaTarget) -> Result<bool> {
    let format_is_table = settings.take_one("format", |word| match word {
        "series" => Ok(false),
        "table" => Ok(true),
        _ => Err(format!("{word:?} is not one of series, table")),
    })?;
    let type_is_table = target.form.as_deref() == Some("table");
    Ok(format_is_table.unwrap_or(type_is_table))
}
