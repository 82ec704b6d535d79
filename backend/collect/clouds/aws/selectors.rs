//! Asks AWS which subnets, security groups and images the selectors of a Karpenter node class
//! would select. A preview of a change to the class shows the answer.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value, json};

use crate::collect::clouds::aws::client::Client;
use crate::collect::clouds::aws::query::{self, Action, Parameters, Service};
use crate::collect::clouds::aws::xml::Element;
use crate::domain::base::text::clean;
use crate::domain::base::time::Time;
use crate::domain::templates::conversion::terms::{Selectors, Term};
use crate::domain::templates::resolved::{Resolved, Selected};

/// How EC2 lists one kind of resource.
struct ResourceKind {
    action: Action,
    /// The filters that select by a term's id and by its name.
    id_filter: &'static str,
    name_filter: &'static str,
    /// The elements of an item that have its id and the name to show for it.
    id_element: &'static str,
    name_element: &'static str,
}

const SUBNETS: ResourceKind = ResourceKind {
    action: Action {
        service: Service::Ec2,
        name: "DescribeSubnets",
        items_path: "subnetSet/item",
    },
    id_filter: "subnet-id",
    name_filter: "tag:Name",
    id_element: "subnetId",
    name_element: "cidrBlock",
};
const SECURITY_GROUPS: ResourceKind = ResourceKind {
    action: Action {
        service: Service::Ec2,
        name: "DescribeSecurityGroups",
        items_path: "securityGroupInfo/item",
    },
    id_filter: "group-id",
    name_filter: "group-name",
    id_element: "groupId",
    name_element: "groupName",
};
const IMAGES: ResourceKind = ResourceKind {
    action: Action {
        service: Service::Ec2,
        name: "DescribeImages",
        items_path: "imagesSet/item",
    },
    id_filter: "image-id",
    name_filter: "name",
    id_element: "imageId",
    name_element: "name",
};

const SSM_PARAMETERS_PER_CALL: usize = 10;
const MAX_TEXT_LENGTH: usize = 400;

impl ResourceKind {
    /// Translates a selector's term into EC2's filters.
    fn filters(&self, term: &Term) -> Parameters {
        let mut parameters = Parameters::default();
        if let Some(id) = &term.id {
            parameters = parameters.with_filter(self.id_filter, [id]);
        }
        if let Some(name) = &term.name {
            parameters = parameters.with_filter(self.name_filter, [name]);
        }
        for (key, value) in &term.tags {
            parameters = if value == "*" {
                parameters.with_filter("tag-key", [key])
            } else {
                parameters.with_filter(&format!("tag:{key}"), [value])
            };
        }
        parameters
    }

    fn read_item(&self, item: Element) -> Option<Selected> {
        Some(Selected {
            id: clean_text(item, self.id_element)?,
            name: clean_text(item, self.name_element),
            zone: clean_text(item, "availabilityZone"),
        })
    }
}

fn clean_text(item: Element, path: &str) -> Option<String> {
    Some(clean(item.text(path)?, MAX_TEXT_LENGTH))
}

/// Resolves all the selectors of a class. One that has no terms stays unknown.
pub async fn resolve(client: &Client, selectors: &Selectors) -> Result<Resolved> {
    let mut resolved = Resolved::default();
    if !selectors.subnets.is_empty() {
        resolved.subnets = Some(select(client, &SUBNETS, &selectors.subnets).await?);
    }
    if !selectors.groups.is_empty() {
        resolved.security_groups = Some(select(client, &SECURITY_GROUPS, &selectors.groups).await?);
    }
    if !selectors.images.is_empty() {
        resolved.images = Some(select_images(client, &selectors.images).await?);
    }
    Ok(resolved)
}

/// Selects everything that matches any of the terms.
async fn select(client: &Client, kind: &ResourceKind, terms: &[Term]) -> Result<Vec<Selected>> {
    let mut selected = BTreeSet::new();
    for term in terms {
        let read_item = |item: Element| kind.read_item(item);
        selected.extend(query::list(client, &kind.action, kind.filters(term), read_item).await?);
    }
    Ok(selected.into_iter().collect())
}

/// An image that matches a term. Images of one architecture are ordered by their age.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Image {
    architecture: String,
    created_at: Option<Time>,
    selected: Selected,
}

/// Selects as Karpenter does: every image that an SSM parameter names, and of those that match the
/// other terms, the newest for each architecture.
async fn select_images(client: &Client, terms: &[Term]) -> Result<Vec<Selected>> {
    let mut selected = BTreeSet::new();
    let mut candidates = Vec::new();
    for term in terms {
        if term.parameters.is_empty() {
            candidates.extend(matching_images(client, term).await?);
        } else {
            selected.extend(images_in_parameters(client, &term.parameters).await?);
        }
    }

    // The oldest come first, so each is overwritten by any newer one.
    candidates.sort();
    let mut newest_by_architecture = BTreeMap::new();
    for image in candidates {
        newest_by_architecture.insert(image.architecture, image.selected);
    }

    selected.extend(newest_by_architecture.into_values());
    Ok(selected.into_iter().collect())
}

async fn matching_images(client: &Client, term: &Term) -> Result<Vec<Image>> {
    let owners = match &term.owner {
        Some(owner) => vec![owner.as_str()],
        // Without owners, a name would also find strangers' images.
        None if term.name.is_some() => vec!["self", "amazon"],
        None => Vec::new(),
    };
    let parameters = IMAGES
        .filters(term)
        .with_list("Owner", owners)
        .with("MaxResults", 1_000);
    query::list(client, &IMAGES.action, parameters, read_image).await
}

fn read_image(item: Element) -> Option<Image> {
    Some(Image {
        architecture: item.text("architecture")?.to_owned(),
        created_at: item.time("creationDate"),
        selected: IMAGES.read_item(item)?,
    })
}

/// Reads the SSM parameters with these names, each of which holds the id of an image.
async fn images_in_parameters(client: &Client, names: &[String]) -> Result<Vec<Selected>> {
    let mut images = Vec::new();
    for batch in names.chunks(SSM_PARAMETERS_PER_CALL) {
        let reply: Value = client
            .call_ssm("GetParameters", json!({"Names": batch}))
            .await?;
        let Some(parameters) = reply["Parameters"].as_array() else {
            continue;
        };
        for parameter in parameters {
            if let Some(id) = parameter["Value"].as_str() {
                images.push(Selected {
                    id: clean(id, MAX_TEXT_LENGTH),
                    ..Selected::default()
                });
            }
        }
    }
    Ok(images)
}
