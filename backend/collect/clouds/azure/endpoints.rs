//! The services of Azure that nodeledger contacts.

use crate::collect::clouds::endpoint::Endpoint;

pub const ALL: &[Endpoint] = &[RETAIL_PRICES, RESOURCE_MANAGER, LOGIN];

pub const RETAIL_PRICES: Endpoint = Endpoint {
    flag: "azure-price-url",
    variable: "NODELEDGER_AZURE_PRICE_URL",
    help: "Azure's retail prices",
    default_url: Some("https://prices.azure.com"),
};

pub const RESOURCE_MANAGER: Endpoint = Endpoint {
    flag: "azure-url",
    variable: "NODELEDGER_AZURE_URL",
    help: "Azure Resource Manager",
    default_url: Some("https://management.azure.com"),
};

pub const LOGIN: Endpoint = Endpoint {
    flag: "azure-login-url",
    variable: "NODELEDGER_AZURE_LOGIN_URL",
    help: "Azure's sign-in",
    default_url: Some("https://login.microsoftonline.com"),
};
