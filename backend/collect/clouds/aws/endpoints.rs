//! The services of AWS that nodeledger contacts.

use crate::collect::clouds::endpoint::Endpoint;

pub const ALL: &[Endpoint] = &[
    PRICE_FEED,
    PRICE_LIST,
    CHINA_PRICE_LIST,
    SPOT_FEED,
    SIGNED_SERVICES,
];

/// The small feed behind AWS's pricing page.
pub const PRICE_FEED: Endpoint = Endpoint {
    flag: "aws-price-feed-url",
    variable: "NODELEDGER_AWS_PRICE_FEED_URL",
    help: "AWS's light price feed",
    default_url: Some("https://b0.p.awsstatic.com"),
};

pub const PRICE_LIST: Endpoint = Endpoint {
    flag: "aws-price-list-url",
    variable: "NODELEDGER_AWS_PRICE_LIST_URL",
    help: "AWS's bulk price list",
    default_url: Some("https://pricing.us-east-1.amazonaws.com"),
};

pub const CHINA_PRICE_LIST: Endpoint = Endpoint {
    flag: "aws-china-price-list-url",
    variable: "NODELEDGER_AWS_CHINA_PRICE_LIST_URL",
    help: "AWS China's bulk price list",
    default_url: Some("https://pricing.cn-north-1.amazonaws.com.cn"),
};

pub const SPOT_FEED: Endpoint = Endpoint {
    flag: "aws-spot-feed-url",
    variable: "NODELEDGER_AWS_SPOT_FEED_URL",
    help: "AWS's public spot feed",
    default_url: Some("https://website.spot.ec2.aws.a2z.com"),
};

pub const SIGNED_SERVICES: Endpoint = Endpoint {
    flag: "aws-endpoint-url",
    variable: "NODELEDGER_AWS_ENDPOINT_URL",
    help: "One URL for all of AWS's signed services, in every region [default: AWS's own]",
    default_url: None,
};
