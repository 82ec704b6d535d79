//! The flags that say where the clouds are.

use url::Url;

use crate::collect::clouds::provider::Endpoints;

pub fn base_url(text: &str) -> Result<Url, &'static str> {
    text.parse::<Url>()
        .ok()
        .filter(|url| ["http", "https"].contains(&url.scheme()))
        .ok_or("it must be an http:// or https:// URL")
}

/// Declares each flag with its default, which `--offline` takes away.
macro_rules! endpoints {
    ($($field:ident: $flag:literal, $variable:literal, $what:literal, $default:literal;)+) => {
        #[derive(clap::Args)]
        #[group(skip)]
        #[command(next_help_heading = "Endpoints")]
        pub struct Args {
            $(
                #[arg(long = $flag, env = $variable, value_name = "URL", value_parser = base_url, help = concat!($what, " [default: ", $default, "]"))]
                $field: Option<Url>,
            )+
            /// One URL for all of AWS's signed services, in every region [default: AWS's own]
            #[arg(long = "aws-endpoint-url", env = "NODELEDGER_AWS_ENDPOINT_URL", value_name = "URL", value_parser = base_url)]
            aws: Option<Url>,
        }

        impl Args {
            pub fn resolve(&self, offline: bool) -> Endpoints {
                Endpoints {
                    $($field: self.$field.clone().or_else(|| $default.parse().ok().filter(|_| !offline)),)+
                    aws: self.aws.clone(),
                    is_online: !offline,
                }
            }
        }
    };
}

endpoints! {
    aws_feed: "aws-price-feed-url", "NODELEDGER_AWS_PRICE_FEED_URL", "AWS's light price feed", "https://b0.p.awsstatic.com";
    aws_list: "aws-price-list-url", "NODELEDGER_AWS_PRICE_LIST_URL", "AWS's bulk price list", "https://pricing.us-east-1.amazonaws.com";
    aws_china_list: "aws-china-price-list-url", "NODELEDGER_AWS_CHINA_PRICE_LIST_URL", "AWS China's bulk price list", "https://pricing.cn-north-1.amazonaws.com.cn";
    aws_spot_feed: "aws-spot-feed-url", "NODELEDGER_AWS_SPOT_FEED_URL", "AWS's public spot feed", "https://website.spot.ec2.aws.a2z.com";
    azure_prices: "azure-price-url", "NODELEDGER_AZURE_PRICE_URL", "Azure's retail prices", "https://prices.azure.com";
    azure: "azure-url", "NODELEDGER_AZURE_URL", "Azure Resource Manager", "https://management.azure.com";
    azure_login: "azure-login-url", "NODELEDGER_AZURE_LOGIN_URL", "Azure's sign-in", "https://login.microsoftonline.com";
    gcp_billing: "gcp-billing-url", "NODELEDGER_GCP_BILLING_URL", "Google's billing catalog", "https://cloudbilling.googleapis.com";
    gcp_compute: "gcp-compute-url", "NODELEDGER_GCP_COMPUTE_URL", "Google Compute Engine", "https://compute.googleapis.com";
    gcp_container: "gcp-container-url", "NODELEDGER_GCP_CONTAINER_URL", "Google Kubernetes Engine", "https://container.googleapis.com";
    digitalocean: "digitalocean-url", "NODELEDGER_DIGITALOCEAN_URL", "DigitalOcean's API", "https://api.digitalocean.com";
}
