//! Cloud accounts.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{
    classify::Cloud,
    ids::CloudAccountId,
    invalid::{self, Invalid},
};

/// Secrets by the names of the environment variables that would otherwise hold them.
pub type AccountCredentials = BTreeMap<String, String>;

/// An AWS account, Azure subscription, Google Cloud project or DigitalOcean team.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct CloudAccount {
    pub id: CloudAccountId,
    pub name: String,
    pub cloud: Cloud,
    /// The subscription's or project's id.
    pub scope: Option<String>,
    /// AWS only.
    pub regions: Vec<String>,
    /// AWS only: a role to assume.
    pub role_arn: Option<String>,
    /// False if it uses the server's standard credentials.
    pub has_credentials: bool,
    pub created_at: DateTime<Utc>,
}

/// A cloud account to read.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"name": "production", "cloud": "aws", "regions": ["us-east-1"]})))]
pub struct NewCloudAccount {
    pub name: String,
    pub cloud: Cloud,
    /// Azure: the subscription's id. Google Cloud: the project's id.
    pub scope: Option<String>,
    /// AWS: the regions to read.
    #[serde(default)]
    pub regions: Vec<String>,
    /// AWS: a role to assume.
    pub role_arn: Option<String>,
    /// Stored encrypted, and never returned. Without them the server's standard credentials are used.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, String>, example = json!({"DIGITALOCEAN_TOKEN": "..."}))]
    pub credentials: AccountCredentials,
}

/// An EKS cluster that an account has.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"name": "prod", "region": "us-east-1"})))]
pub struct EksCluster {
    pub name: String,
    pub region: String,
}

impl CloudAccount {
    pub fn covers(&self, region: &str) -> bool {
        self.regions.is_empty() || self.regions.iter().any(|own| own == region)
    }

    /// The key of each job that lists it, with its region. A cloud that is listed whole has an empty one.
    pub fn jobs(&self) -> Vec<(String, &str)> {
        let by_region = self.regions.iter().map(|region| (format!("{}/{region}", self.name), region.as_str()));
        by_region.chain(self.regions.is_empty().then(|| (self.name.clone(), ""))).collect()
    }

    /// Names one of its lists for good.
    pub fn scope_of(&self, region: &str) -> String {
        format!("{}/{region}", self.id)
    }
}

impl Cloud {
    /// The credentials that it takes, and how many of them, from the first on, must be given together.
    pub fn secrets(self) -> (&'static [&'static str], usize) {
        match self {
            Cloud::Aws => (&["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"], 2),
            Cloud::Azure => (&["AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET"], 3),
            Cloud::Gcp => (&["GOOGLE_CREDENTIALS", "GOOGLE_API_KEY"], 0),
            Cloud::DigitalOcean => (&["DIGITALOCEAN_TOKEN"], 1),
            Cloud::Oci => (&[], 0),
        }
    }
}

impl NewCloudAccount {
    pub fn check(&self) -> Result<(), Vec<Invalid>> {
        // These become parts of host names and paths.
        let is_code = |code: &String| {
            (1..=100).contains(&code.len()) && code.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        };
        let (is_aws, (secrets, together)) = (self.cloud == Cloud::Aws, self.cloud.secrets());
        let is_complete =
            self.credentials.is_empty() || secrets[..together].iter().all(|name| self.credentials.contains_key(*name));
        let is_known = self.credentials.keys().all(|name| secrets.contains(&name.as_str()));
        let needs_scope =
            self.cloud == Cloud::Azure || self.cloud == Cloud::Gcp && !self.credentials.contains_key("GOOGLE_API_KEY");
        let rules = [
            (self.cloud != Cloud::Oci, "cloud", "must be aws, azure, gcp or digitalocean".to_owned()),
            (
                is_aws != self.regions.is_empty() && self.regions.iter().all(is_code),
                "regions",
                "must be given for AWS, and only for it, as codes such as us-east-1".to_owned(),
            ),
            (
                self.scope.as_ref().map_or(!needs_scope, is_code),
                "scope",
                "must be the id of the subscription or project".to_owned(),
            ),
            (
                self.role_arn.as_ref().is_none_or(|arn| is_aws && arn.starts_with("arn:")),
                "role_arn",
                "must be the ARN of an AWS role".to_owned(),
            ),
            (is_complete && is_known, "credentials", format!("must be empty, or have {}", secrets.join(", "))),
        ];
        let broken =
            rules.into_iter().filter(|(holds, ..)| !holds).map(|(_, field, message)| Invalid::field(field, message));
        let faults: Vec<_> = invalid::name(&self.name).err().into_iter().chain(broken).collect();
        if faults.is_empty() { Ok(()) } else { Err(faults) }
    }
}
