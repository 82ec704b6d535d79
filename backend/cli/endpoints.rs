//! The flags that say where the clouds' services are.
//!
//! Their defaults are not left to clap, because `--offline` takes the defaults away and keeps the
//! URLs that were given.

use url::Url;

use crate::collect::clouds::provider::Endpoints;

const AWS_FEED_URL: &str = "https://b0.p.awsstatic.com";
const AWS_LIST_URL: &str = "https://pricing.us-east-1.amazonaws.com";
const AWS_CHINA_LIST_URL: &str = "https://pricing.cn-north-1.amazonaws.com.cn";
const AWS_SPOT_FEED_URL: &str = "https://website.spot.ec2.aws.a2z.com";
const AZURE_PRICES_URL: &str = "https://prices.azure.com";
const AZURE_URL: &str = "https://management.azure.com";
const AZURE_LOGIN_URL: &str = "https://login.microsoftonline.com";
const GCP_BILLING_URL: &str = "https://cloudbilling.googleapis.com";
const GCP_COMPUTE_URL: &str = "https://compute.googleapis.com";
const GCP_CONTAINER_URL: &str = "https://container.googleapis.com";
const DIGITALOCEAN_URL: &str = "https://api.digitalocean.com";

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Endpoints")]
pub struct Args {
    #[arg(
        long = "aws-price-feed-url",
        env = "NODELEDGER_AWS_PRICE_FEED_URL",
        value_name = "URL",
        value_parser = base_url,
        help = help_with_default("AWS's light price feed", AWS_FEED_URL)
    )]
    aws_feed: Option<Url>,

    #[arg(
        long = "aws-price-list-url",
        env = "NODELEDGER_AWS_PRICE_LIST_URL",
        value_name = "URL",
        value_parser = base_url,
        help = help_with_default("AWS's bulk price list", AWS_LIST_URL)
    )]
    aws_list: Option<Url>,

    #[arg(
        long = "aws-china-price-list-url",
        env = "NODELEDGER_AWS_CHINA_PRICE_LIST_URL",
        value_name = "URL",
        value_parser = base_url,
        help = help_with_default("AWS China's bulk price list", AWS_CHINA_LIST_URL)
    )]
    aws_china_list: Option<Url>,

    #[arg(
        long = "aws-spot-feed-url",
        env = "NODELEDGER_AWS_SPOT_FEED_URL",
        value_name = "URL",
        value_parser = base_url,
        help = help_with_default("AWS's public spot feed", AWS_SPOT_FEED_URL)
    )]
    aws_spot_feed: Option<Url>,

    #[arg(
        long = "azure-price-url",
        env = "NODELEDGER_AZURE_PRICE_URL",
        value_name = "URL",
        value_parser = base_url,
        help = help_with_default("Azure's retail prices", AZURE_PRICES_URL)
    )]
    azure_prices: Option<Url>,

    #[arg(
        long = "azure-url",
        env = "NODELEDGER_AZURE_URL",
        value_name = "URL",
        value_parser = base_url,
        help = help_with_default("Azure Resource Manager", AZURE_URL)
    )]
    azure: Option<Url>,

    #[arg(
        long = "azure-login-url",
        env = "NODELEDGER_AZURE_LOGIN_URL",
        value_name = "URL",
        value_parser = base_url,
        help = help_with_default("Azure's sign-in", AZURE_LOGIN_URL)
    )]
    azure_login: Option<Url>,

    #[arg(
        long = "gcp-billing-url",
        env = "NODELEDGER_GCP_BILLING_URL",
        value_name = "URL",
        value_parser = base_url,
        help = help_with_default("Google's billing catalog", GCP_BILLING_URL)
    )]
    gcp_billing: Option<Url>,

    #[arg(
        long = "gcp-compute-url",
        env = "NODELEDGER_GCP_COMPUTE_URL",
        value_name = "URL",
        value_parser = base_url,
        help = help_with_default("Google Compute Engine", GCP_COMPUTE_URL)
    )]
    gcp_compute: Option<Url>,

    #[arg(
        long = "gcp-container-url",
        env = "NODELEDGER_GCP_CONTAINER_URL",
        value_name = "URL",
        value_parser = base_url,
        help = help_with_default("Google Kubernetes Engine", GCP_CONTAINER_URL)
    )]
    gcp_container: Option<Url>,

    #[arg(
        long = "digitalocean-url",
        env = "NODELEDGER_DIGITALOCEAN_URL",
        value_name = "URL",
        value_parser = base_url,
        help = help_with_default("DigitalOcean's API", DIGITALOCEAN_URL)
    )]
    digitalocean: Option<Url>,

    /// One URL for all of AWS's signed services, in every region [default: AWS's own]
    #[arg(
        long = "aws-endpoint-url",
        env = "NODELEDGER_AWS_ENDPOINT_URL",
        value_name = "URL",
        value_parser = base_url
    )]
    aws: Option<Url>,
}

impl Args {
    /// The URLs that may be contacted.
    pub fn resolve(&self, offline: bool) -> Endpoints {
        let or_default = |given: &Option<Url>, default: &str| match given {
            Some(url) => Some(url.clone()),
            None if offline => None,
            None => default.parse().ok(),
        };
        Endpoints {
            aws_feed: or_default(&self.aws_feed, AWS_FEED_URL),
            aws_list: or_default(&self.aws_list, AWS_LIST_URL),
            aws_china_list: or_default(&self.aws_china_list, AWS_CHINA_LIST_URL),
            aws_spot_feed: or_default(&self.aws_spot_feed, AWS_SPOT_FEED_URL),
            azure_prices: or_default(&self.azure_prices, AZURE_PRICES_URL),
            azure: or_default(&self.azure, AZURE_URL),
            azure_login: or_default(&self.azure_login, AZURE_LOGIN_URL),
            gcp_billing: or_default(&self.gcp_billing, GCP_BILLING_URL),
            gcp_compute: or_default(&self.gcp_compute, GCP_COMPUTE_URL),
            gcp_container: or_default(&self.gcp_container, GCP_CONTAINER_URL),
            digitalocean: or_default(&self.digitalocean, DIGITALOCEAN_URL),
            aws: self.aws.clone(),
            is_online: !offline,
        }
    }
}

fn help_with_default(help: &str, default: &str) -> String {
    format!("{help} [default: {default}]")
}

/// Parses a flag that takes the URL of a web service.
pub fn base_url(text: &str) -> Result<Url, &'static str> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err("it must be an http:// or https:// URL"),
    }
}
