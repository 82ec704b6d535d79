//! The page that lists, adds and deletes price rules: discounts, rates and fees.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Response;

use crate::domain::access::scope::Scope;
use crate::domain::base::cloud::Cloud;
use crate::domain::prices::rule::PriceRule;
use crate::http::shared::auth::Admin;
use crate::http::shared::confirmation::confirm;
use crate::http::shared::extract::Segment;
use crate::http::shared::form::{Button, Form, Label, Typed, relabel, without_id};
use crate::http::shared::layout::PageLayout;
use crate::http::shared::render::render_form;
use crate::http::shared::routing::{get, post};
use crate::service::app::App;
use crate::service::shared::error::Result;

const PATH: &str = "/settings/price-rules";

const LABELS: &[Label] = &[
    Label {
        field: "cloud",
        text: "Cloud",
    },
    Label {
        field: "cluster",
        text: "Cluster",
    },
    Label {
        field: "discount_percent",
        text: "Percent off list prices",
    },
    Label {
        field: "per_core",
        text: "A core",
    },
    Label {
        field: "per_gib",
        text: "A GiB",
    },
    Label {
        field: "per_gpu",
        text: "A GPU",
    },
    Label {
        field: "per_cluster",
        text: "Fee by the hour",
    },
    Label {
        field: "fee_name",
        text: "What the fee is for",
    },
    Label {
        field: "currency",
        text: "Currency",
    },
    Label {
        field: "valid_from",
        text: "From",
    },
    Label {
        field: "valid_to",
        text: "To",
    },
];

pub fn routes() -> Router<App> {
    Router::new()
        .route(PATH, get(open).merge(post(add)))
        .route("/settings/price-rules/{id}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "prices/rules.html")]
struct RulesPage {
    layout: PageLayout,
    rules: Vec<PriceRule>,
    cluster_names: Vec<String>,
    /// What a refused form held.
    typed: Typed,
}

async fn open(State(app): State<App>, scope: Scope, layout: PageLayout) -> Result<Response> {
    show_rules(&app, &scope, layout, Typed::default()).await
}

async fn show_rules(
    app: &App,
    scope: &Scope,
    layout: PageLayout,
    typed: Typed,
) -> Result<Response> {
    let page = RulesPage {
        layout,
        rules: app.price_rules.list(scope).await?,
        cluster_names: app.clusters.names(scope).await?,
        typed,
    };
    render_form(&page, page.layout.refusal.as_ref())
}

async fn add(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    Form(typed): Form<Typed>,
) -> Result<Response> {
    let outcome = match typed.read() {
        Ok(new) => app.price_rules.add(&actor, &new).await,
        Err(error) => Err(error),
    };
    match outcome {
        Ok(rule) => {
            let sentence = format!("The rule is added. {}: {}.", rule.scope(), rule.terms());
            Ok(confirm(PATH, &sentence))
        }
        Err(error) => {
            let layout = layout.refused(PATH, relabel(error, LABELS));
            show_rules(&app, &scope, layout, typed).await
        }
    }
}

async fn delete(
    State(app): State<App>,
    scope: Scope,
    Admin(actor): Admin,
    layout: PageLayout,
    Segment(id): Segment,
    _: Form<Button>,
) -> Result<Response> {
    match app.price_rules.delete(&actor, &id).await {
        Ok(()) => Ok(confirm(PATH, "The rule is deleted.")),
        Err(error) => {
            let layout = layout.refused(PATH, without_id(error, "rule"));
            show_rules(&app, &scope, layout, Typed::default()).await
        }
    }
}
