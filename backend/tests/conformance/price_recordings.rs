//! Serves recordings of the clouds' price lists from a stand-in, each at its cloud's own path.

use serde_json::{Value, json};

use super::data::{Row, read, rows};
use crate::support::StandIn;

/// Reads a JSON file from the test data's `clouds`.
pub fn recording(path: &str) -> Value {
    serde_json::from_str(&read(&format!("clouds/{path}"))).unwrap()
}

fn values(object: &Value) -> impl Iterator<Item = &Value> {
    object.as_object().unwrap().values()
}

/// Turns one of AWS's bulk lists, which was recorded as JSON, into its CSV form.
pub fn as_csv(offer: &Value) -> String {
    // Each column of the file, with the attribute of a product that fills it.
    let columns = [
        ("Instance Type", "instanceType"),
        ("Tenancy", "tenancy"),
        ("Operating System", "operatingSystem"),
        ("Pre Installed S/W", "preInstalledSw"),
        ("CapacityStatus", "capacitystatus"),
        ("License Model", "licenseModel"),
        ("MarketOption", "marketoption"),
        ("usageType", "usagetype"),
    ];
    let mut file = format!(
        "TermType,Product Family,Unit,Currency,PricePerUnit,{}",
        columns.map(|(column, _)| column).join(",")
    );

    for term in values(&offer["terms"]["OnDemand"]).flat_map(values) {
        let product = &offer["products"][term["sku"].as_str().unwrap()];
        let rate = values(&term["priceDimensions"]).next().unwrap();
        let prices = rate["pricePerUnit"].as_object().unwrap();
        let (currency, price) = prices.iter().next().unwrap();
        let attributes = columns
            .map(|(_, name)| product["attributes"][name].as_str().unwrap_or_default())
            .join(",");
        file += &format!(
            "\nOnDemand,{},{},{currency},{price},{attributes}",
            product["productFamily"], rate["unit"]
        );
    }

    file
}

pub fn serve_recordings(clouds: &StandIn) {
    serve_aws(clouds);
    serve_azure(clouds);
    serve_google(clouds);
    serve_digitalocean(clouds);
}

fn serve_aws(clouds: &StandIn) {
    clouds.reply(
        "/locations/1.0/aws/current/locations.json",
        200,
        read("clouds/aws/web-locations.json"),
    );
    let feed = "/pricing/2.0/meteredUnitMaps/ec2/USD/current/ec2-ondemand-without-sec-sel/\
                US%20East%20(N.%20Virginia)/Linux/index.json";
    clouds.reply(
        feed,
        200,
        read("clouds/aws/web-ondemand-us-east-1-linux.json"),
    );
    clouds.reply("/spot.json", 200, read("clouds/aws/web-spot.json"));

    let preamble: String = read("clouds/aws/bulk-ec2-sample.csv")
        .split_inclusive('\n')
        .take(5)
        .collect();
    clouds.reply(
        "/offers/v1.0/aws/AmazonEC2/current/eu-west-1/index.csv",
        200,
        preamble + &read("clouds/aws/ec2-eu-west-1-all-variants.csv"),
    );
    clouds.reply(
        "/offers/v1.0/aws/AmazonEC2/current/us-east-1/index.csv",
        200,
        as_csv(&recording("aws/bulk-ec2-capacity-block.json")),
    );
}

/// Serves the prices in two pages, and backwards.
fn serve_azure(clouds: &StandIn) {
    let list = recording("azure/retail-prices-francecentral.json");
    let mut items = list["Items"].as_array().unwrap().clone();
    items.reverse();

    let body = json!({
        "Items": items[..1_000],
        "NextPageLink": "https://prices.azure.com:443/api/retail/prices?$skip=1000",
    });
    clouds.json("/api/retail/prices", body);
    let body = json!({"Items": items[1_000..], "NextPageLink": null});
    clouds.json("/api/retail/prices?$skip=1000", body);
}

/// Turns a rate for a core or for memory into an entry of Google's catalog.
fn google_sku(row: &Row) -> Value {
    let family = row["family"].to_uppercase().replace("N1", "N1 Predefined");
    let part = if row["resource"] == "cpu" {
        "Core"
    } else {
        "Ram"
    };
    let (units, nanos) = row["usd_per_unit_hour"].split_once('.').unwrap();
    let price = json!({
        "currencyCode": "USD",
        "units": units,
        "nanos": format!("{nanos:0<9}")[..9].parse::<i32>().unwrap(),
    });
    json!({
        "description": format!("{family} Instance {part} running in Americas"),
        "category": {"usageType": "OnDemand"},
        "serviceRegions": [row["region"]],
        "pricingInfo": [{
            "pricingExpression": {"usageUnit": "h", "tieredRates": [{"unitPrice": price}]},
        }],
    })
}

fn serve_google(clouds: &StandIn) {
    let rates = rows("gcp/core-ram-rates.csv");
    let skus: Vec<_> = rates
        .iter()
        .filter(|row| row["usage"] == "on_demand" && row["family"] != "a2")
        .map(google_sku)
        .collect();
    let body = json!({"skus": skus, "nextPageToken": "a2"});
    clouds.json("/v1/services/6F81-5844-456A/skus?key", body);
    clouds.json(
        "/v1/services/6F81-5844-456A/skus?pageToken=a2",
        recording("gcp/skus-a2.json"),
    );
}

fn digitalocean_size(row: &Row) -> Value {
    let number = |column: &str| row[column].parse::<Value>().unwrap();
    json!({
        "slug": row["slug"],
        "vcpus": number("vcpus"),
        "memory": number("memory_mib"),
        "price_hourly": number("usd_per_hour"),
        "price_monthly": number("usd_per_month"),
    })
}

fn serve_digitalocean(clouds: &StandIn) {
    clouds.json("/v2/sizes", recording("digitalocean/sizes-page-first.json"));

    let table = rows("digitalocean/sizes.csv");
    let sizes: Vec<_> = table.iter().map(digitalocean_size).collect();
    clouds.json("/v2/sizes?page=2&per_page=5", json!({"sizes": sizes}));
}
