//! Asking AWS what a class's selectors select.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value, json};

use crate::collect::clouds::aws::client::{Client, Parameters, filters, numbered, parameter};
use crate::collect::clouds::aws::xml::Xml;
use crate::domain::base::text::clean;
use crate::domain::templates::conversion::terms::{Selectors, Term};
use crate::domain::templates::resolved::{Resolved, Selected};

/// Leaves unknown what has no terms.
pub async fn resolve(client: &Client, selectors: &Selectors) -> Result<Resolved> {
    let network = async |terms: &[Term],
                         action: &str,
                         path: &str,
                         [id_filter, name_filter, id, name]: [&str; 4]| {
        let mut found = BTreeSet::new();
        for term in terms {
            found.extend(
                client
                    .list(
                        ("ec2", action),
                        conditions(term, id_filter, name_filter),
                        path,
                        |item| selected(item, id, name),
                    )
                    .await?,
            );
        }
        anyhow::Ok((!terms.is_empty()).then(|| Vec::from_iter(found)))
    };
    Ok(Resolved {
        subnets: network(
            &selectors.subnets,
            "DescribeSubnets",
            "subnetSet/item",
            ["subnet-id", "tag:Name", "subnetId", "cidrBlock"],
        )
        .await?,
        security_groups: network(
            &selectors.groups,
            "DescribeSecurityGroups",
            "securityGroupInfo/item",
            ["group-id", "group-name", "groupId", "groupName"],
        )
        .await?,
        images: if selectors.images.is_empty() {
            None
        } else {
            Some(images(client, &selectors.images).await?)
        },
    })
}

fn selected(item: &Xml, id: &str, name: &str) -> Option<Selected> {
    let text = |path| item.text(path).map(|text| clean(text, 400));
    Some(Selected {
        id: text(id)?,
        name: text(name),
        zone: text("availabilityZone"),
    })
}

fn conditions(term: &Term, id_filter: &str, name_filter: &str) -> Parameters {
    let tags = term.tags.iter().map(|(key, value)| {
        if value == "*" {
            ("tag-key".to_owned(), key)
        } else {
            (format!("tag:{key}"), value)
        }
    });
    let own = [(id_filter, &term.id), (name_filter, &term.name)]
        .into_iter()
        .filter_map(|(filter, value)| Some((filter.to_owned(), value.as_ref()?)));
    filters(
        own.chain(tags)
            .map(|(name, value)| (name, vec![value.clone()])),
    )
}

/// Every image of a parameter, and otherwise the newest for each architecture, as Karpenter chooses.
async fn images(client: &Client, terms: &[Term]) -> Result<Vec<Selected>> {
    let (mut found, mut newest) = (BTreeSet::new(), BTreeMap::new());
    for term in terms {
        for names in term.parameters.chunks(10) {
            let reply: Value = client.ssm("GetParameters", json!({"Names": names})).await?;
            let ids = reply["Parameters"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|parameter| parameter["Value"].as_str());
            found.extend(ids.map(|id| Selected {
                id: clean(id, 400),
                ..Selected::default()
            }));
        }
        if term.parameters.is_empty() {
            // Without owners a name would also find strangers' images.
            let owners = term.owner.as_deref().map_or(
                if term.name.is_some() {
                    vec!["self", "amazon"]
                } else {
                    Vec::new()
                },
                |owner| vec![owner],
            );
            let parameters = [
                conditions(term, "image-id", "name"),
                numbered("Owner", owners),
                parameter("MaxResults", 1_000),
            ]
            .concat();
            let read = |item: &Xml| {
                Some((
                    item.text("architecture")?.to_owned(),
                    (
                        item.time("creationDate"),
                        selected(item, "imageId", "name")?,
                    ),
                ))
            };
            for (arch, image) in client
                .list(
                    ("ec2", "DescribeImages"),
                    parameters,
                    "imagesSet/item",
                    read,
                )
                .await?
            {
                let best = newest.entry(arch).or_insert_with(|| image.clone());
                *best = image.max(best.clone());
            }
        }
    }
    found.extend(newest.into_values().map(|(_, image)| image));
    Ok(Vec::from_iter(found))
}
