//! The values of a dimension, which Grafana offers in variables, ad-hoc filters and editors.

use crate::domain::access::scope::Scope;
use crate::domain::advisories::component::Component;
use crate::domain::base::severity::Severity;
use crate::domain::series::metric::Metric;
use crate::http::grafana::catalog::Target;
use crate::http::grafana::dimensions::Dimensions;
use crate::http::grafana::metrics;
use crate::http::grafana::request::GrafanaRequest;
use crate::http::grafana::settings::Settings;
use crate::http::grafana::tables::Table;
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};

/// The sorted values that the dimension `settings.name` had in the request's range, under the
/// filters in `settings`.
///
/// `target` is what the values are for, since `cause` and `kind` differ between targets.
pub async fn of_dimension(
    app: &App,
    scope: &Scope,
    settings: Settings,
    target: Option<Target>,
    request: &GrafanaRequest,
) -> Result<Vec<String>> {
    let is_for_template_changes = target == Some(Target::Table(Table::TemplateChanges));
    let mut values: Vec<String> = match settings.name.as_str() {
        "cluster" => app.clusters.names(scope).await?,
        "severity" => Severity::ALL.iter().map(ToString::to_string).collect(),
        "component" => Component::ALL.iter().map(ToString::to_string).collect(),
        "kind" if is_for_template_changes => {
            let changes = app.series.template_changes(scope, request.range()?).await?;
            changes.into_iter().map(|change| change.kind).collect()
        }
        "name" if is_for_template_changes => {
            let changes = app.series.template_changes(scope, request.range()?).await?;
            changes.into_iter().map(|change| change.name).collect()
        }
        dimension => {
            let metric = metric_with(dimension, target)?;
            groups_of_metric(app, scope, metric, settings, request).await?
        }
    };
    values.sort();
    values.dedup();
    Ok(values)
}

/// Chooses a metric that has the dimension. The target's own metric is preferred.
fn metric_with(dimension: &str, target: Option<Target>) -> Result<Metric> {
    let candidates = match target {
        Some(Target::Metric(metric)) => [metric, Metric::Cost],
        _ => [Metric::Cost, Metric::Terminations],
    };
    for metric in candidates {
        if Dimensions::of_metric(metric).has(dimension) {
            return Ok(metric);
        }
    }
    let of_costs = Dimensions::of_metric(Metric::Cost).listed();
    let message =
        format!("{dimension:?} is not one of {of_costs}, image, cause, label:KEY, pod_label:KEY");
    Err(Error::bad_parameter("target", message))
}

/// Finds the values of the dimension `settings.name` by grouping a metric by it.
async fn groups_of_metric(
    app: &App,
    scope: &Scope,
    metric: Metric,
    settings: Settings,
    request: &GrafanaRequest,
) -> Result<Vec<String>> {
    let dimension = settings.name.clone();
    let mut query = metrics::query(app, scope, metric, settings, request).await?;
    query.step = None;
    query.group_by = vec![dimension.clone()];
    // A filter on the dimension itself would hide every value that is not chosen already.
    query
        .matchers
        .retain(|matcher| matcher.dimension != dimension);

    let lines = app.series.lines(scope, &query).await?;
    let mut values = Vec::new();
    for line in lines.series {
        values.extend(line.group.into_iter().flatten());
    }

    // The history has only the nodes that came or went in the range, so the live ones are added.
    if !metric.is_of_ledger() && dimension != "cause" {
        let field = match dimension.as_str() {
            "pool_name" => "pool",
            same => same,
        };
        let of_live_nodes = app
            .series
            .values_of_live_nodes(scope, field, &query.matchers)
            .await?;
        values.extend(of_live_nodes);
    }
    Ok(values)
}
