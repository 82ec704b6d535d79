//! Recorded price lists.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::read;
use crate::support::{Rig, Server, StandIn, assert_has, objects::node_in, until};

fn recording(path: &str) -> Value {
    serde_json::from_str(&read(&format!("clouds/{path}"))).unwrap()
}

pub(super) fn rows(path: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_reader(read(&format!("clouds/{path}")).as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

/// A bulk list that was recorded as JSON, in its CSV form.
fn as_csv(offer: &Value) -> String {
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
    let values = |map: &Value| {
        map.as_object()
            .unwrap()
            .values()
            .cloned()
            .collect::<Vec<_>>()
    };
    for term in values(&offer["terms"]["OnDemand"]).iter().flat_map(values) {
        let (product, rate) = (
            &offer["products"][term["sku"].as_str().unwrap()],
            values(&term["priceDimensions"]).remove(0),
        );
        let (currency, price) = rate["pricePerUnit"]
            .as_object()
            .unwrap()
            .iter()
            .next()
            .unwrap();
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

fn serve_recordings(clouds: &StandIn) {
    clouds.reply(
        "/locations/1.0/aws/current/locations.json",
        200,
        read("clouds/aws/web-locations.json"),
    );
    let feed = "/pricing/2.0/meteredUnitMaps/ec2/USD/current/ec2-ondemand-without-sec-sel/US%20East%20(N.%20Virginia)/Linux/index.json";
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

    // In two pages, and backwards.
    let mut items = recording("azure/retail-prices-francecentral.json")["Items"]
        .as_array()
        .unwrap()
        .clone();
    items.reverse();
    clouds.json(
        "/api/retail/prices",
        json!({"Items": items[..1_000], "NextPageLink": "https://prices.azure.com:443/api/retail/prices?$skip=1000"}),
    );
    clouds.json(
        "/api/retail/prices?$skip=1000",
        json!({"Items": items[1_000..], "NextPageLink": null}),
    );

    let sku = |row: &HashMap<String, String>| {
        let (family, part) = (
            row["family"].to_uppercase().replace("N1", "N1 Predefined"),
            if row["resource"] == "cpu" {
                "Core"
            } else {
                "Ram"
            },
        );
        let (units, nanos) = row["usd_per_unit_hour"].split_once('.').unwrap();
        let price = json!({"currencyCode": "USD", "units": units, "nanos": format!("{nanos:0<9}")[..9].parse::<i32>().unwrap()});
        json!({
            "description": format!("{family} Instance {part} running in Americas"), "category": {"usageType": "OnDemand"}, "serviceRegions": [row["region"]],
            "pricingInfo": [{"pricingExpression": {"usageUnit": "h", "tieredRates": [{"unitPrice": price}]}}],
        })
    };
    let rates = rows("gcp/core-ram-rates.csv");
    let skus: Vec<_> = rates
        .iter()
        .filter(|row| row["usage"] == "on_demand" && row["family"] != "a2")
        .map(sku)
        .collect();
    clouds.json(
        "/v1/services/6F81-5844-456A/skus?key",
        json!({"skus": skus, "nextPageToken": "a2"}),
    );
    clouds.json(
        "/v1/services/6F81-5844-456A/skus?pageToken=a2",
        recording("gcp/skus-a2.json"),
    );

    let size = |row: &HashMap<String, String>| {
        let number = |column: &str| row[column].parse::<Value>().unwrap();
        json!({"slug": row["slug"], "vcpus": number("vcpus"), "memory": number("memory_mib"), "price_hourly": number("usd_per_hour"), "price_monthly": number("usd_per_month")})
    };
    clouds.json("/v2/sizes", recording("digitalocean/sizes-page-first.json"));
    clouds.json(
        "/v2/sizes?page=2&per_page=5",
        json!({"sizes": Vec::from_iter(rows("digitalocean/sizes.csv").iter().map(size))}),
    );
}

fn node(name: &str, cloud: &str, region: &str, labels: Value) -> Value {
    let mut node = node_in(name, &format!("{region}a"), labels);
    node["metadata"]["labels"]["topology.kubernetes.io/region"] =
        region.replace('*', "ams3").into();
    if cloud != "aws" {
        node["spec"]["providerID"] = format!("{}://{name}", cloud.replace("gcp", "gce")).into();
    }
    node
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn nodes_carry_each_known_price_from_its_clouds_recording() {
    let (rig, clouds) = (Rig::start().await, StandIn::start().await);
    serve_recordings(&clouds);
    let mut known = rows("known-prices.csv");
    known.retain(|row| {
        !row["source_file"].ends_with("/prices.csv") && !row["source_file"].starts_with("focus")
    });
    assert_eq!(known.len(), 25);
    // The light feed has a later price for that type, so it is served the bulk list alone.
    let (from_bulk, others): (Vec<_>, Vec<_>) = known
        .iter()
        .enumerate()
        .partition(|(_, row)| row["source_file"].contains("capacity-block"));
    for (number, row) in known.iter().enumerate() {
        let labels = json!({"node.kubernetes.io/instance-type": row["instance_type"], "kubernetes.io/os": row["os"], "karpenter.sh/capacity-type": row["capacity_type"]});
        rig.create(&node(
            &format!("n{number}"),
            &row["cloud"],
            &row["region"],
            labels,
        ))
        .await;
    }
    let all = "aws-price-list aws-price-feed aws-spot-feed azure-price gcp-billing digitalocean";
    for (rows, flags) in [(others, all), (from_bulk, "aws-price-list")] {
        let flags: Vec<_> = flags
            .split(' ')
            .map(|flag| format!("--{flag}-url={}", clouds.url))
            .collect();
        let server =
            Server::watching(&rig, &Vec::from_iter(flags.iter().map(String::as_str))).await;
        for (cloud, secret) in [
            ("gcp", "GOOGLE_API_KEY"),
            ("digitalocean", "DIGITALOCEAN_TOKEN"),
        ] {
            server
                .send(
                    "POST",
                    "/cloud-accounts",
                    json!({"name": cloud, "cloud": cloud, "credentials": {secret: "key"}}),
                )
                .await
                .json(201);
        }
        for (number, row) in rows {
            let node = until(
                async || {
                    server
                        .list("/nodes")
                        .await
                        .into_iter()
                        .find(|node| node["name"] == format!("n{number}"))
                        .unwrap()
                },
                |node| node["price_per_hour"].is_string(),
            )
            .await;
            let basis = if row["source_file"].contains("web-spot") {
                "estimated"
            } else {
                "list"
            };
            assert_has(
                &node,
                json!({"price_per_hour": row["usd_per_hour"], "price_basis": basis, "currency": "USD"}),
            );
        }
        if flags.len() > 1 {
            assert_eq!(
                server.list("/instance-types?instance_type=g5.xlarge").await[0]["memory_mib"],
                16_384
            );
            let gp3: Vec<_> = server
                .list("/prices?instance_type=gp3")
                .await
                .iter()
                .map(|price| json!([price["component"], price["rate"]]))
                .collect();
            assert_eq!(
                json!(gp3),
                json!([
                    ["throughput", "0.044"],
                    ["iops", "0.0055"],
                    ["disk", "0.088"]
                ])
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs control-plane, test-data"]
async fn spot_history_is_zonal_and_chinas_list_is_in_yuan() {
    let (rig, aws) = (Rig::start().await, StandIn::start().await);
    let history = recording("aws/spot-history-m5.large.json")["SpotPriceHistory"]
        .as_array()
        .unwrap()
        .clone();
    let item = |row: &Value| {
        let fields = row.as_object().unwrap().iter().map(|(name, value)| {
            let name = name[..1].to_lowercase() + &name[1..];
            format!("<{name}>{}</{name}>", value.as_str().unwrap())
        });
        format!("<item>{}</item>", String::from_iter(fields))
    };
    let page = |rows: &[Value], token| {
        format!(
            "<R><spotPriceHistorySet>{}</spotPriceHistorySet><nextToken>{token}</nextToken></R>",
            String::from_iter(rows.iter().map(item))
        )
    };
    aws.reply("/?SpotPriceHistory", 200, page(&history[..100], "second"));
    aws.reply(
        "/?2016-11-15&NextToken=second",
        200,
        page(&history[100..], ""),
    );
    aws.reply(
        "/offers/v1.0/cn/AmazonEC2/current/cn-northwest-1/index.csv",
        200,
        as_csv(&recording("aws/bulk-ec2-china.json")),
    );
    rig.create(&node(
        "spot",
        "aws",
        "us-east-1",
        json!({"karpenter.sh/capacity-type": "spot"}),
    ))
    .await;
    rig.create(&node(
        "china",
        "aws",
        "cn-northwest-1",
        json!({"kubernetes.io/os": "windows"}),
    ))
    .await;
    let server = Server::watching(
        &rig,
        &[
            "--aws-endpoint-url",
            &aws.url,
            "--aws-china-price-list-url",
            &aws.url,
        ],
    )
    .await;
    let credentials = json!({"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "secret"});
    server
        .send(
            "POST",
            "/cloud-accounts",
            json!({"name": "a", "cloud": "aws", "regions": ["us-east-1"], "credentials": credentials}),
        )
        .await
        .json(201);
    server
        .await_node("spot", |node| {
            node["price_per_hour"] == "0.0423" && node["price_basis"] == "list"
        })
        .await;
    assert_has(
        &server.await_count("/prices?region=cn-northwest-1", 1).await[0],
        json!({"rate": "0.5312", "currency": "CNY", "unit": "month"}),
    );
    let stored = server.list("/prices?region=us-east-1").await.len();
    server.run_jobs().await;
    assert!(stored > 100 && server.list("/prices?region=us-east-1").await.len() == stored);
}

#[tokio::test]
#[ignore = "needs test-data"]
async fn the_focus_sample_imports_with_its_totals() {
    let server = Server::start(&[]).await;
    let bill = server
        .raw(
            "POST",
            "/api/v1/bills/import",
            read("clouds/focus/focus-1.0-sample.csv"),
        )
        .await
        .json(201);
    // Replies have ten decimals: 20.52022672899 and 14.97651418586.
    assert_eq!(
        json!([
            bill["rows"],
            bill["invoiced_cost"][0]["amount"],
            bill["amortised_cost"][0]["amount"]
        ]),
        json!([1_000, "20.520226729", "14.9765141859"])
    );
}

#[tokio::test]
#[ignore = "needs test-data"]
async fn each_clouds_tables_import_whole() {
    let server = Server::start(&[]).await;
    for cloud in ["aws", "azure", "gcp"] {
        for (file, route, list) in [
            ("prices", "prices/import", "prices"),
            (
                "instance-types",
                &format!("instance-types/import?cloud={cloud}"),
                "instance-types",
            ),
        ] {
            let file = read(&format!("clouds/{cloud}/{file}.csv"));
            let reply = server
                .raw("POST", &format!("/api/v1/{route}"), file.clone())
                .await;
            assert!(reply.status < 300, "{}", reply.text);
            assert_eq!(
                server
                    .page(&format!("/api/v1/{list}?cloud={cloud}&format=csv"))
                    .await
                    .text
                    .lines()
                    .count(),
                file.lines().count()
            );
        }
    }
}
