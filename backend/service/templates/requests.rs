//! The bodies and parameters of the requests about templates, and the replies that only they have.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::domain::base::invalid::Invalid;
use crate::domain::base::time;
use crate::domain::templates::conversion::options::ApiVersion;
use crate::domain::templates::view::Template;
use crate::service::shared::error::Result;

const LONGEST_MESSAGE: usize = 1_000;

/// Templates to store. Storing is not applying.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({
    "cluster": "prod",
    "source": "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata:\n  name: general\n",
})))]
pub struct NewTemplates {
    /// A cluster's name or id. Without one they are drafts.
    pub cluster: Option<String>,
    /// One document or several, at most 1 MiB.
    pub source: String,
    pub message: Option<String>,
}

/// The first template of a text, and the others.
#[derive(Serialize, ToSchema)]
pub struct CreatedTemplates {
    #[serde(flatten)]
    pub first: Template,
    pub others: Vec<Template>,
    pub warnings: Vec<Invalid>,
    /// Documents that were skipped, and checks that could not be made.
    pub notes: Vec<Invalid>,
}

/// The text of a new revision.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({
    "base_revision": 1,
    "message": "Raise the limit",
    "source": "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata:\n  name: general\n",
})))]
pub struct TemplateEdit {
    pub source: String,
    pub message: Option<String>,
    /// The `latest_revision` that the edit began from. If there is a newer one, the edit is
    /// refused.
    pub base_revision: i32,
}

/// Where a copy goes.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"cluster": "staging"})))]
pub struct TemplateCopy {
    /// The name or id of the copy's cluster. Without one it is a draft.
    pub cluster: Option<String>,
    /// By default, the same name.
    pub name: Option<String>,
    /// By default, the latest.
    pub revision: Option<i32>,
}

/// Which revision of a file has been put into effect, and when.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"revision": 2})))]
pub struct InEffect {
    /// By default, the latest. An earlier one is copied to a new revision.
    pub revision: Option<i32>,
    /// Nodes that started from then on were made from it. By default, now.
    #[serde(default, deserialize_with = "time::from_query")]
    #[schema(value_type = Option<String>)]
    pub since: Option<DateTime<Utc>>,
}

/// Templates to convert to a later generation of Karpenter's API.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({
    "to": "v1",
    "source": "apiVersion: karpenter.sh/v1alpha5\nkind: Provisioner\nmetadata:\n  name: general\n",
})))]
pub struct ConversionRequest {
    /// Pools together with their classes.
    pub source: String,
    pub to: ApiVersion,
    /// The nodes' IAM role, for a template that has no instance profile.
    pub role: Option<String>,
    /// The image for an Ubuntu class that selects none.
    pub ami: Option<String>,
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Compared {
    /// The revision of this template. By default, the latest.
    pub revision: Option<i32>,
    /// The id of the template to compare it with. By default, itself.
    pub with: Option<String>,
    /// That one's revision. By default its latest, or within one template the revision before.
    pub with_revision: Option<i32>,
}

/// An optional text without the space around it. One that is blank counts as absent.
pub fn unless_blank(text: Option<&str>) -> Option<&str> {
    text.map(str::trim).filter(|text| !text.is_empty())
}

/// Checks the message of a revision.
pub fn checked_message(message: Option<&str>) -> Result<Option<&str>> {
    let message = unless_blank(message);
    if message.is_some_and(|message| message.chars().count() > LONGEST_MESSAGE) {
        return Err(Invalid::field("message", "must be at most 1,000 characters").into());
    }
    Ok(message)
}
