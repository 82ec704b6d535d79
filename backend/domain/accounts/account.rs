//! A cloud account as users add it and see it, and the checks of what they enter.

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
    /// AWS only: the regions that are read.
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
    /// Stored encrypted, and never returned. An account without any uses the server's standard
    /// credentials. When an account is replaced, leaving this out keeps the stored credentials, and
    /// `{}` removes them.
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

/// A job that lists an account's machines.
pub struct ListingJob<'a> {
    pub key: String,
    /// This is empty for a cloud that is listed whole.
    pub region: &'a str,
}

impl CloudAccount {
    /// Whether the account reads a region. One that names no regions reads them all.
    pub fn covers(&self, region: &str) -> bool {
        self.regions.is_empty() || self.regions.iter().any(|listed| listed == region)
    }

    /// Whether the account can fetch a region's prices.
    pub fn serves(&self, cloud: Cloud, region: &str) -> bool {
        self.cloud == cloud && self.covers(region)
    }

    /// The jobs that list the account's machines. A cloud that is listed whole has only one.
    pub fn jobs(&self) -> Vec<ListingJob<'_>> {
        if self.regions.is_empty() {
            let key = self.name.clone();
            return vec![ListingJob { key, region: "" }];
        }

        let mut jobs = Vec::new();
        for region in &self.regions {
            let key = format!("{}/{region}", self.name);
            jobs.push(ListingJob { key, region });
        }
        jobs
    }

    pub fn job_keys(&self) -> Vec<String> {
        self.jobs().into_iter().map(|job| job.key).collect()
    }

    /// The name under which the machines of one region are stored. Unlike a job's key, it stays the
    /// same when the account is renamed.
    pub fn scope_of(&self, region: &str) -> String {
        format!("{}/{region}", self.id)
    }
}

impl NewCloudAccount {
    /// Finds all that is wrong with the account. `credentials` are all that it will have, with any
    /// stored ones that it keeps.
    pub fn check(&self, credentials: &AccountCredentials) -> Result<(), Vec<Invalid>> {
        let results = [
            self.check_name(),
            self.check_cloud(),
            self.check_regions(),
            self.check_role(),
            self.check_scope(credentials),
        ];
        let mut faults: Vec<_> = results.into_iter().filter_map(Result::err).collect();
        faults.extend(credentials::faults(self.cloud, credentials));

        if faults.is_empty() {
            Ok(())
        } else {
            Err(faults)
        }
    }

    fn check_name(&self) -> Result<(), Invalid> {
        invalid::name(&self.name)?;
        Ok(())
    }

    fn check_cloud(&self) -> Result<(), Invalid> {
        if self.cloud == Cloud::Oci {
            return Err(Invalid::field(
                "cloud",
                "must be aws, azure, gcp or digitalocean",
            ));
        }
        Ok(())
    }

    fn check_regions(&self) -> Result<(), Invalid> {
        let is_aws = self.cloud == Cloud::Aws;
        let has_regions = !self.regions.is_empty();
        let are_codes = self.regions.iter().all(|region| is_code(region));

        if is_aws && !(has_regions && are_codes) {
            return Err(Invalid::field(
                "regions",
                "must be one or more codes such as us-east-1",
            ));
        }
        if !is_aws && has_regions {
            return Err(Invalid::field("regions", "can only be given for AWS"));
        }
        Ok(())
    }

    fn check_role(&self) -> Result<(), Invalid> {
        if let Some(arn) = &self.role_arn
            && (self.cloud != Cloud::Aws || !arn.starts_with("arn:"))
        {
            return Err(Invalid::field("role_arn", "must be the ARN of an AWS role"));
        }
        Ok(())
    }

    fn check_scope(&self, credentials: &AccountCredentials) -> Result<(), Invalid> {
        let is_required = match self.cloud {
            Cloud::Azure => true,
            // An API key reads only prices, which belong to no project.
            Cloud::Gcp => !credentials.contains_key("GOOGLE_API_KEY"),
            _ => false,
        };
        let is_valid = match &self.scope {
            Some(scope) => is_code(scope),
            None => !is_required,
        };
        if !is_valid {
            return Err(Invalid::field(
                "scope",
                "must be the id of the subscription or project",
            ));
        }
        Ok(())
    }
}

/// Whether a region or scope is safe to put into a host name or a path.
fn is_code(text: &str) -> bool {
    (1..=100).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}
