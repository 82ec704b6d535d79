//! A stand-in for Azure Resource Manager. It follows the OpenAPI specifications of
//! Microsoft.Compute and Microsoft.ContainerService.
//!
//! Azure has two kinds of scale set. The machines of a *uniform* set are listed only under that
//! set. Those of a *flexible* set are listed with the subscription's other machines.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::paging::{link_to_page, page};
use super::served::Model;
use crate::support::{Answer, Call, id_of};

#[derive(Default)]
pub struct Azure {
    pub subscriptions: BTreeMap<&'static str, Subscription>,
}

#[derive(Default)]
pub struct Subscription {
    pub clusters: Vec<Value>,
    pub sets: Vec<Value>,
    /// Each machine has its `instanceView`. The id of one in a uniform set starts with the set's
    /// id.
    pub machines: Vec<Value>,
    /// The types of resource that the caller may not read.
    pub denied: Vec<&'static str>,
}

impl Azure {
    pub fn subscription(&mut self, id: &'static str) -> &mut Subscription {
        self.subscriptions.entry(id).or_default()
    }
}

fn without_view(machine: &Value) -> Value {
    let mut machine = machine.clone();
    machine["properties"]
        .as_object_mut()
        .unwrap()
        .remove("instanceView");
    machine
}

/// Gives a machine as `statusOnly` lists it, with its id in another case than in the full list.
fn status_only(machine: &Value) -> Value {
    let properties = json!({
        "vmId": machine["properties"]["vmId"],
        "instanceView": machine["properties"]["instanceView"],
    });
    json!({
        "id": id_of(machine).to_uppercase(),
        "name": machine["name"],
        "location": machine["location"],
        "properties": properties,
    })
}

impl Subscription {
    pub fn machine(&mut self, name: &str) -> &mut Value {
        self.machines
            .iter_mut()
            .find(|machine| machine["name"] == name)
            .unwrap()
    }

    /// Lists the machines of the uniform set that the call's path names.
    fn members(&self, call: &Call) -> Vec<Value> {
        let members = self
            .machines
            .iter()
            .filter(|machine| id_of(machine).starts_with(&call.path));
        if call.get("$expand") == Some("instanceView") {
            members.cloned().collect()
        } else {
            members.map(without_view).collect()
        }
    }

    fn outside_uniform_sets(&self, call: &Call) -> Vec<Value> {
        let listed = self
            .machines
            .iter()
            .filter(|machine| !id_of(machine).contains("/virtualMachineScaleSets/"));
        if call.get("statusOnly") == Some("true") {
            listed.map(status_only).collect()
        } else {
            listed.map(without_view).collect()
        }
    }
}

struct Size {
    name: &'static str,
    vcpus: &'static str,
    gib: &'static str,
}

const SIZES: [Size; 2] = [
    Size {
        name: "Standard_D2s_v3",
        vcpus: "2",
        gib: "8",
    },
    Size {
        name: "Standard_D4s_v3",
        vcpus: "4",
        gib: "16",
    },
];

/// Lists the SKUs. Each region lists the same sizes again.
fn skus(call: &Call) -> Vec<Value> {
    let mut skus = Vec::new();
    for region in ["eastus", "westeurope"] {
        let region_filter = format!("location eq '{region}'");
        if call
            .get("$filter")
            .is_some_and(|filter| filter != region_filter)
        {
            continue;
        }

        skus.push(json!({"resourceType": "disks", "name": "Premium_LRS", "locations": [region]}));
        for Size { name, vcpus, gib } in SIZES {
            let capabilities = json!([
                {"name": "vCPUs", "value": vcpus},
                {"name": "MemoryGB", "value": gib},
            ]);
            skus.push(json!({
                "resourceType": "virtualMachines",
                "name": name,
                "locations": [region],
                "capabilities": capabilities,
            }));
        }
    }

    skus
}

fn error(status: u16, code: &str) -> Answer {
    Answer::new(
        status,
        json!({"error": {"code": code, "message": "The request was refused."}}),
    )
}

fn listed(call: &Call, all: &[Value]) -> Answer {
    let page = page(all, call.get("$skiptoken"));
    let mut reply = json!({"value": page.items});
    if let Some(number) = page.next {
        reply["nextLink"] = link_to_page(call, "$skiptoken", number).into();
    }

    Answer::new(200, reply)
}

impl Model for Azure {
    fn answer(&self, call: &Call) -> Answer {
        if call.path == "/tenant/oauth2/v2.0/token" && call.get("client_secret") == Some("secret") {
            return Answer::new(
                200,
                json!({"token_type": "Bearer", "expires_in": 3_599, "access_token": "granted"}),
            );
        }

        if call.authorization != "Bearer granted" {
            return error(401, "InvalidAuthenticationToken");
        }

        if call.get("api-version").is_none() {
            return error(400, "MissingApiVersionParameter");
        }

        let path: Vec<_> = call.path.split('/').skip(2).collect();
        let Some(subscription) = self.subscriptions.get(path[0]) else {
            return error(404, "SubscriptionNotFound");
        };
        if subscription
            .denied
            .iter()
            .any(|kind| call.path.ends_with(kind))
        {
            return error(403, "AuthorizationFailed");
        }

        match path[1..] {
            ["providers", "Microsoft.ContainerService", "managedClusters"] => {
                listed(call, &subscription.clusters)
            }
            ["providers", "Microsoft.Compute", "virtualMachineScaleSets"] => {
                listed(call, &subscription.sets)
            }
            ["providers", "Microsoft.Compute", "skus"] => listed(call, &skus(call)),
            ["providers", "Microsoft.Compute", "virtualMachines"] => {
                match (call.get("$expand"), call.get("$filter")) {
                    // The specification allows `$expand` here only together with a `$filter`.
                    (Some(_), None) => error(400, "BadRequest"),
                    _ => listed(call, &subscription.outside_uniform_sets(call)),
                }
            }
            [
                "resourceGroups",
                _,
                "providers",
                "Microsoft.Compute",
                "virtualMachineScaleSets",
                _,
                "virtualMachines",
            ] => listed(call, &subscription.members(call)),
            _ => error(404, "InvalidResourceType"),
        }
    }
}
