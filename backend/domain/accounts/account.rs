//! Cloud accounts.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::accounts::credentials::{self, AccountCredentials};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::CloudAccountId;
use crate::domain::base::invalid::{self, Invalid};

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
    /// Stored encrypted, and never returned. An account without any uses the server's standard credentials.
    /// When an account is replaced, leaving this out keeps the stored credentials, and `{}` removes them.
    #[schema(value_type = Option<std::collections::BTreeMap<String, String>>)]
    #[schema(example = json!({"DIGITALOCEAN_TOKEN": "..."}))]
    pub credentials: Option<AccountCredentials>,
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

    /// Whether it can fetch a region's prices.
    pub fn serves(&self, cloud: Cloud, region: &str) -> bool {
        self.cloud == cloud && self.covers(region)
    }

    /// The key of each job that lists it, with its region. A cloud that is listed whole has an empty one.
    pub fn jobs(&self) -> Vec<(String, &str)> {
        let by_region = self
            .regions
            .iter()
            .map(|region| (format!("{}/{region}", self.name), region.as_str()));
        by_region
            .chain(self.regions.is_empty().then(|| (self.name.clone(), "")))
            .collect()
    }

    pub fn job_keys(&self) -> Vec<String> {
        self.jobs().into_iter().map(|(key, _)| key).collect()
    }

    /// Names one of its lists for good.
    pub fn scope_of(&self, region: &str) -> String {
        format!("{}/{region}", self.id)
    }
}

impl NewCloudAccount {
    /// `credentials` are all that the account will have, with any stored ones that it keeps.
    pub fn check(&self, credentials: &AccountCredentials) -> Result<(), Vec<Invalid>> {
        let mut faults = Vec::from_iter(invalid::name(&self.name).err());
        if self.cloud == Cloud::Oci {
            faults.push(Invalid::field(
                "cloud",
                "must be aws, azure, gcp or digitalocean",
            ));
        }

        let is_aws = self.cloud == Cloud::Aws;
        if is_aws && (self.regions.is_empty() || !self.regions.iter().all(|region| is_code(region)))
        {
            faults.push(Invalid::field(
                "regions",
                "must be one or more codes such as us-east-1",
            ));
        }
        if !is_aws && !self.regions.is_empty() {
            faults.push(Invalid::field("regions", "can only be given for AWS"));
        }
        if self
            .role_arn
            .as_ref()
            .is_some_and(|arn| !is_aws || !arn.starts_with("arn:"))
        {
            faults.push(Invalid::field("role_arn", "must be the ARN of an AWS role"));
        }

        let needs_scope = match self.cloud {
            Cloud::Azure => true,
            Cloud::Gcp => !credentials.contains_key("GOOGLE_API_KEY"),
            _ => false,
        };
        if !self.scope.as_deref().map_or(!needs_scope, is_code) {
            faults.push(Invalid::field(
                "scope",
                "must be the id of the subscription or project",
            ));
        }

        faults.extend(credentials::faults(self.cloud, credentials));
        if faults.is_empty() {
            Ok(())
        } else {
            Err(faults)
        }
    }
}

/// Whether it is safe as part of a host name or a path.
fn is_code(text: &str) -> bool {
    (1..=100).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}
