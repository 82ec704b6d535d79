//! What is particular to each cloud and can be stated as data: one constant for each cloud.

use rust_decimal::{Decimal, dec};

use crate::domain::base::cloud::Cloud;

/// What the rules need to know about a cloud.
pub struct CloudFacts {
    /// The prefixes of the labels that only this cloud's nodes have.
    pub label_prefixes: &'static [&'static str],
    /// The credentials that an account can have. There are none if accounts cannot be read.
    pub credential_sets: &'static [CredentialSet],
    /// Parts of the names under which a bill lists a machine's running time, in lower case.
    pub compute_services: &'static [&'static str],
    /// The least that a machine is billed for, if the cloud documents that.
    pub minimum_charge: Option<MinimumCharge>,
    /// Whether a machine that is powered off is billed as if it ran.
    pub bills_stopped_machines: bool,
    /// Whether one price list holds for all regions.
    pub has_one_price_list: bool,
}

/// Credentials that only work together, by the names of their environment variables.
pub struct CredentialSet {
    pub required: &'static [&'static str],
    pub optional: &'static [&'static str],
}

/// A machine is billed until it has reached both this time and this amount.
pub struct MinimumCharge {
    pub seconds: i64,
    pub amount: Decimal,
}

impl Cloud {
    pub fn facts(self) -> &'static CloudFacts {
        match self {
            Self::Aws => &AWS,
            Self::Gcp => &GOOGLE,
            Self::Azure => &AZURE,
            Self::DigitalOcean => &DIGITALOCEAN,
            Self::Oci => &ORACLE,
        }
    }
}

const ONE_MINUTE: MinimumCharge = MinimumCharge {
    seconds: 60,
    amount: Decimal::ZERO,
};

const AWS: CloudFacts = CloudFacts {
    label_prefixes: &[
        "eks.amazonaws.com/",
        "alpha.eksctl.io/",
        "karpenter.k8s.aws/",
    ],
    credential_sets: &[CredentialSet {
        required: &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"],
        optional: &["AWS_SESSION_TOKEN"],
    }],
    compute_services: &["ec2", "elastic compute cloud"],
    minimum_charge: Some(ONE_MINUTE),
    bills_stopped_machines: false,
    has_one_price_list: false,
};

const GOOGLE: CloudFacts = CloudFacts {
    label_prefixes: &["cloud.google.com/"],
    credential_sets: &[
        CredentialSet {
            required: &["GOOGLE_CREDENTIALS"],
            optional: &[],
        },
        CredentialSet {
            required: &["GOOGLE_API_KEY"],
            optional: &[],
        },
    ],
    compute_services: &["compute engine"],
    minimum_charge: Some(ONE_MINUTE),
    bills_stopped_machines: false,
    has_one_price_list: false,
};

const AZURE: CloudFacts = CloudFacts {
    label_prefixes: &["kubernetes.azure.com/", "karpenter.azure.com/"],
    credential_sets: &[CredentialSet {
        required: &["AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET"],
        optional: &[],
    }],
    compute_services: &["virtual machine", "microsoft.compute"],
    minimum_charge: None,
    bills_stopped_machines: false,
    has_one_price_list: false,
};

const DIGITALOCEAN: CloudFacts = CloudFacts {
    label_prefixes: &["doks.digitalocean.com/"],
    credential_sets: &[CredentialSet {
        required: &["DIGITALOCEAN_TOKEN"],
        optional: &[],
    }],
    compute_services: &["droplet", "kubernetes"],
    minimum_charge: Some(MinimumCharge {
        seconds: 60,
        amount: dec!(0.01),
    }),
    // A Droplet is billed until it is destroyed.
    bills_stopped_machines: true,
    has_one_price_list: true,
};

const ORACLE: CloudFacts = CloudFacts {
    label_prefixes: &["oke.oraclecloud.com/"],
    credential_sets: &[],
    compute_services: &["compute"],
    minimum_charge: None,
    bills_stopped_machines: false,
    has_one_price_list: false,
};
