//! The parameters of a question about cost, which pages and REST share.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use chrono::{DateTime, TimeDelta, Utc};
use serde::Deserialize;
use url::form_urlencoded;
use utoipa::IntoParams;
use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::{ObjectBuilder, Required, Type};

use crate::domain::base::invalid::Invalid;
use crate::domain::base::reserved::{EMPTY, NONE};
use crate::domain::base::{search, time};
use crate::domain::costs::query::{Attribute, CostDimension, CostFilter, CostQuery, CostStep};
use crate::http::shared::extract::Query;
use crate::service::shared::error::{Error, Result};
use crate::service::shared::ranges::range;

/// Stands for every `label:` parameter in the OpenAPI document.
pub const ANY_LABEL: &str = "label:KEY";

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CostRange {
    /// By default, the start of the day 29 days before `to`.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>, example = "now-7d")]
    pub from: Option<DateTime<Utc>>,
    /// By default, now.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>)]
    pub to: Option<DateTime<Utc>>,
    /// Without it there is one bucket.
    pub step: Option<CostStep>,
    /// Dimensions with commas between them: the names of the filters.
    #[param(example = "cluster,pool")]
    pub group_by: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LeftOutGroups {
    /// Leaves a group out: its values in the order of `group_by`, with commas between them, and ids for a cluster or pool.
    /// Repeat it for several.
    #[serde(default)]
    #[param(value_type = Option<String>)]
    pub except: Vec<String>,
}

impl CostRange {
    pub fn query(&self, filter: CostFilter) -> Result<CostQuery> {
        let names = self.group_by.iter().flat_map(|names| names.split(','));
        let mut group_by = Vec::new();
        for dimension in names.map(str::parse::<CostDimension>) {
            let dimension =
                dimension.map_err(|fault| Error::BadRequest(Invalid::field("group_by", fault)))?;
            group_by.extend((!group_by.contains(&dimension)).then_some(dimension));
        }
        let from = self.from.unwrap_or_else(|| {
            time::start_of_day(self.to.unwrap_or_else(time::now)) - TimeDelta::days(29)
        });
        Ok(CostQuery {
            range: range(Some(from), self.to, TimeDelta::zero())?,
            step: self.step,
            group_by,
            filter,
        })
    }
}

/// The parameters that are named after a dimension. One that is repeated, or has commas, matches any of its values.
pub struct Filters(pub CostFilter);

impl<S: Sync> FromRequestParts<S> for Filters {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let mut filter = CostFilter::new();
        for (name, text) in form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes())
        {
            let Ok(dimension) = name.parse::<CostDimension>() else {
                continue;
            };
            for value in values_of(&dimension, &text) {
                dimension
                    .check(&value)
                    .map_err(|fault| Error::BadRequest(Invalid::field(&name, fault)))?;
                filter.entry(dimension.clone()).or_default().push(value);
            }
        }
        Ok(Self(filter))
    }
}

fn values_of(dimension: &CostDimension, text: &str) -> Vec<String> {
    let values = search::alternatives(text);
    match dimension {
        // A user chooses a cluster's name, and may put a comma in it.
        CostDimension::Attribute(Attribute::Cluster) if !text.is_empty() => vec![text.to_owned()],
        CostDimension::Attribute(_) => values,
        CostDimension::Label(_) => values
            .into_iter()
            .map(|value| if value == EMPTY { String::new() } else { value })
            .collect(),
    }
}

impl IntoParams for Filters {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        let attributes = Attribute::ALL.iter().map(|attribute| {
            let how = if *attribute == Attribute::Cluster {
                "Repeat it"
            } else {
                "Repeat it, or use commas,"
            };
            let mut description = format!("{}. {how} to match any of several.", attribute.label());
            if ![Attribute::Cluster, Attribute::Kind].contains(attribute) {
                description += &format!(" `{NONE}` matches what has none.");
            }
            (attribute.as_str(), description)
        });
        let of_labels =
            "A node label's value, with its key in place of KEY. An admin chooses the keys.";
        let label = (
            ANY_LABEL,
            format!("{of_labels} `{EMPTY}` matches an empty value."),
        );
        let parameter = |(name, description)| {
            let bare = ParameterBuilder::new()
                .name(name)
                .parameter_in(ParameterIn::Query)
                .required(Required::False);
            bare.description(Some(description))
                .schema(Some(ObjectBuilder::new().schema_type(Type::String)))
                .build()
        };
        attributes.chain([label]).map(parameter).collect()
    }
}

/// The whole question.
pub struct CostRequest {
    pub query: CostQuery,
    /// The keys of the groups to leave out.
    pub except: Vec<String>,
}

impl<S: Sync> FromRequestParts<S> for CostRequest {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let Query(range) = Query::<CostRange>::from_request_parts(parts, state).await?;
        let Filters(filter) = Filters::from_request_parts(parts, state).await?;
        let Query(LeftOutGroups { except }) = Query::from_request_parts(parts, state).await?;
        Ok(Self {
            query: range.query(filter)?,
            except,
        })
    }
}
