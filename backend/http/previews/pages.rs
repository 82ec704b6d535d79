//! A preview, and applying it.

use askama::Template as Page;
use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use rust_decimal::Decimal;
use serde::Deserialize;

use crate::domain::access::scope::Scope;
use crate::domain::base::money::Money;
use crate::domain::previews::view::{
    Action, Blocker, CostRange, DryRun, Fit, ObjectChange, Preview, Replaced,
};
use crate::domain::templates::drift::Likelihood;
use crate::domain::templates::view::Forecast;
use crate::domain::templates::visibility::text::is_incomplete;
use crate::http::shared::auth::Editor;
use crate::http::shared::extract::Segment;
use crate::http::shared::form::Form;
use crate::http::shared::layout::PageLayout;
use crate::http::shared::link::Link;
use crate::http::shared::render::render;
use crate::http::shared::routing::{get, post};
use crate::http::shared::show;
use crate::http::templates::lines;
use crate::service::app::App;
use crate::service::previews::creating::PreviewRequest;
use crate::service::shared::error::Result;

/// How many nodes are listed before "Show all".
const FIRST_NODES: usize = 10;
/// The chart of nodes has this many columns, and at most three rows.
const COLUMNS: usize = 60;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/previews", post(create))
        .route("/previews/{id}", get(detail))
        .route("/previews/{id}/apply", post(apply))
}

#[derive(Page)]
#[template(path = "previews/preview.html")]
struct PreviewPage {
    chrome: PageLayout,
    preview: Preview,
    /// Why this user cannot apply it.
    refusal: Option<String>,
    forecast: Option<Forecast>,
    /// Whether its download lacks parts for this user.
    is_incomplete: bool,
}

/// The nodes in one state.
struct Share {
    label: &'static str,
    tone: &'static str,
    nodes: usize,
}

/// One square of the chart of nodes.
struct Square {
    tone: &'static str,
    x_percent: f64,
    y_pixels: usize,
}

/// How a node that is to go stands now.
#[derive(Clone, Copy, PartialEq)]
enum NodeState {
    Unblocked,
    May,
    HeldByBudget,
    Blocked,
}

impl NodeState {
    fn of(node: &Replaced) -> Self {
        if !node.blocked_by.is_empty() {
            Self::Blocked
        } else if node.held_by_budget {
            Self::HeldByBudget
        } else if node.certainty == Likelihood::May {
            Self::May
        } else {
            Self::Unblocked
        }
    }
}

async fn create(
    State(app): State<App>,
    chrome: PageLayout,
    Form(request): Form<PreviewRequest>,
) -> Result<Response> {
    Ok(Redirect::to(&format!(
        "/previews/{}",
        app.previews.create(&chrome.actor, &request).await?.id
    ))
    .into_response())
}

async fn detail(
    State(app): State<App>,
    scope: Scope,
    chrome: PageLayout,
    Segment(id): Segment,
) -> Result<Response> {
    let preview = app.previews.get(&scope, &id).await?;
    let cluster = app
        .clusters
        .get(&scope, &preview.cluster_id.to_string())
        .await?;
    let refusal = app
        .previews
        .may_apply(&chrome.actor, &cluster)
        .err()
        .map(|error| error.to_string());
    let is_incomplete = is_incomplete(&app.previews.export(&scope, &id).await?.text);
    let page = PreviewPage {
        forecast: app.previews.forecast(&scope, preview.id).await?,
        chrome,
        preview,
        refusal,
        is_incomplete,
    };
    render(&page, page.chrome.refusal.as_ref())
}

#[derive(Deserialize)]
struct Choice {
    #[serde(default)]
    force: bool,
}

async fn apply(
    State(app): State<App>,
    scope: Scope,
    Editor(actor): Editor,
    chrome: PageLayout,
    Segment(id): Segment,
    Form(choice): Form<Choice>,
) -> Result<Response> {
    let applied = app.previews.apply(&actor, &id, choice.force).await;
    // After a double click, the first request has done what the second asks for.
    let preview = app.previews.get(&scope, &id).await?;
    let is_done = preview
        .outcome
        .as_ref()
        .is_some_and(|outcome| outcome.succeeded && outcome.applied_by == actor.name);
    match applied {
        Err(_) if is_done => Ok(Redirect::to(&format!("/previews/{}", preview.id)).into_response()),
        Ok(preview) => Ok(Redirect::to(&format!("/previews/{}", preview.id)).into_response()),
        Err(error) => {
            detail(
                State(app),
                Scope::of(&chrome.actor),
                chrome.refused(&format!("/previews/{id}"), error),
                Segment(id),
            )
            .await
        }
    }
}

impl PreviewPage {
    fn only_object(&self) -> Option<&ObjectChange> {
        self.preview
            .impact
            .objects
            .first()
            .filter(|_| self.preview.impact.objects.len() == 1)
    }

    fn command(&self) -> Option<&str> {
        self.only_object()?.command.as_deref()
    }

    fn does(&self, action: Action) -> bool {
        self.preview
            .impact
            .objects
            .iter()
            .any(|object| object.action == action)
    }

    fn editor(&self) -> String {
        match self
            .only_object()
            .and_then(|object| object.template_id)
            .filter(|_| self.preview.revision.is_some())
        {
            Some(id) => format!("/templates/{id}/edit"),
            None => Link::to("/templates/new")
                .with("preview", self.preview.id)
                .with("cluster", &self.preview.cluster)
                .to_string(),
        }
    }

    fn listed(&self) -> &[Replaced] {
        let all = &self.preview.impact.replaced;
        &all[..if self.chrome.here.get("all").is_empty() {
            all.len().min(FIRST_NODES)
        } else {
            all.len()
        }]
    }

    /// What blocks a node, as the rest of "Blocked by".
    fn blockers_of(&self, node: &Replaced) -> String {
        let own = self
            .preview
            .impact
            .blockers
            .iter()
            .filter(|blocker| node.blocked_by.contains(&blocker.name));
        own.map(Blocker::in_words).collect::<Vec<_>>().join(", ")
    }

    fn shares(&self) -> Vec<Share> {
        let impact = &self.preview.impact;
        let count = |state| {
            impact
                .replaced
                .iter()
                .filter(|node| NodeState::of(node) == state)
                .count()
        };
        let unchanged = (impact.governed_nodes as usize).saturating_sub(impact.replaced.len());
        let mut shares = vec![
            Share {
                label: "No blocker found",
                tone: "accent",
                nodes: count(NodeState::Unblocked),
            },
            Share {
                label: "May go",
                tone: "accent hollow",
                nodes: count(NodeState::May),
            },
            Share {
                label: "Held by a budget",
                tone: "interrupted",
                nodes: count(NodeState::HeldByBudget),
            },
            Share {
                label: "Blocked",
                tone: "interrupted hollow",
                nodes: count(NodeState::Blocked),
            },
            Share {
                label: "Unchanged",
                tone: "rest",
                nodes: unchanged,
            },
        ];
        shares.retain(|share| share.nodes > 0);
        shares
    }

    fn nodes_per_square(&self) -> usize {
        (self.preview.impact.governed_nodes as usize)
            .div_ceil(COLUMNS * 3)
            .max(1)
    }

    /// The squares, and the height of them all.
    fn squares(&self) -> (Vec<Square>, usize) {
        let shares = self.shares();
        let tones: Vec<_> = shares
            .iter()
            .flat_map(|share| {
                std::iter::repeat_n(share.tone, share.nodes.div_ceil(self.nodes_per_square()))
            })
            .collect();
        let rows = tones.len().div_ceil(COLUMNS).max(1);
        let square = |(index, tone)| Square {
            tone,
            x_percent: (index / rows) as f64 * 100.0 / COLUMNS as f64,
            y_pixels: index % rows * 14,
        };
        (
            tones.into_iter().enumerate().map(square).collect(),
            rows * 14 - 2,
        )
    }

    /// The owners of the conflicts, each with its fields.
    fn owners(&self) -> Vec<(&str, String)> {
        let mut owners = std::collections::BTreeMap::<_, Vec<_>>::new();
        self.preview.impact.conflicts.iter().for_each(|conflict| {
            owners
                .entry(conflict.owner.as_str())
                .or_default()
                .push(conflict.field.as_str())
        });
        owners
            .into_iter()
            .map(|(owner, fields)| (owner, fields.join(", ")))
            .collect()
    }

    /// What the cost changes by in so many hours, for each currency in which that is known.
    fn cost_changes(&self, hours: i64) -> Vec<String> {
        let change = |row: &CostRange| {
            let (before, currency) = (row.before?.decimal(), row.currency.as_deref()?);
            if [row.least_after, row.most_after] == [row.before; 2] {
                return None;
            }
            let [least, most] = [row.least_after?, row.most_after?].map(|after| {
                let change = (after.decimal() - before) * Decimal::from(hours);
                format!(
                    "{}{}",
                    if change > Decimal::ZERO { "+" } else { "" },
                    show::money(&change.into(), currency)
                )
            });
            Some(if least == most {
                least
            } else {
                format!("{least} to {most}")
            })
        };
        self.preview
            .impact
            .cost
            .iter()
            .filter(|row| row.group == CostRange::ALL)
            .filter_map(change)
            .collect()
    }
}

fn price_range(least: &Option<Money>, most: &Option<Money>, currency: &Option<String>) -> String {
    match (least, most, currency) {
        (Some(least), Some(most), Some(currency)) if least != most => {
            format!(
                "{}–{}",
                show::money(least, currency),
                show::money(most, currency)
            )
        }
        (Some(only), _, Some(currency)) => show::money(only, currency),
        _ => show::UNKNOWN.to_owned(),
    }
}

fn fit_range(fit: &Fit) -> String {
    price_range(&fit.least_per_hour, &fit.most_per_hour, &fit.currency)
}
