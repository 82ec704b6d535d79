//! Compute Engine and Kubernetes Engine, after the discovery documents compute v1 and container v1.

use std::collections::BTreeMap;

use chrono::FixedOffset;
use serde_json::{Value, json};

use super::{Model, fields, page};
use crate::{
    clouds::instant,
    support::{Answer, Call},
};

#[derive(Default)]
pub struct Google {
    pub projects: BTreeMap<&'static str, Project>,
}

#[derive(Default)]
pub struct Project {
    /// Each has its `zone`, and the `kind` that says which list it is in.
    pub resources: Vec<Value>,
    /// By the name of their group.
    pub errors: BTreeMap<&'static str, Vec<Value>>,
    pub clusters: Vec<Value>,
    pub unreachable_zone: Option<&'static str>,
    /// The permissions that the caller lacks.
    pub denied: Vec<&'static str>,
}

/// Google writes times with the Pacific offset.
pub fn timestamp(minutes_ago: i64) -> String {
    let pacific = FixedOffset::west_opt(8 * 3_600).unwrap();
    instant(minutes_ago)
        .with_timezone(&pacific)
        .format("%Y-%m-%dT%H:%M:%S%.3f%:z")
        .to_string()
}

pub fn link(project: &str, zone: &str, path: &str) -> String {
    format!("https://www.googleapis.com/compute/v1/projects/{project}/zones/{zone}/{path}")
        .trim_end_matches('/')
        .to_owned()
}

impl Google {
    pub fn project(&mut self, id: &'static str) -> &mut Project {
        self.projects.entry(id).or_default()
    }
}

impl Project {
    pub fn instance(&mut self, name: &str) -> &mut Value {
        let is_it = |resource: &&mut Value| {
            resource["kind"] == "compute#instance" && resource["name"] == name
        };
        self.resources.iter_mut().find(is_it).unwrap()
    }

    fn aggregated(&self, call: &Call, collection: &str) -> Value {
        let kind = format!("compute#{}", collection.trim_end_matches('s'));
        let zone_of = |resource: &Value| {
            resource["zone"]
                .as_str()
                .unwrap()
                .rsplit('/')
                .next()
                .unwrap()
                .to_owned()
        };
        let is_reachable = |resource: &&Value| self.unreachable_zone != Some(&zone_of(resource));
        let all: Vec<_> = self
            .resources
            .iter()
            .filter(|resource| resource["kind"] == kind)
            .filter(is_reachable)
            .collect();
        let page = page(&all, call.get("pageToken"));

        let mut reply =
            json!({"items": {"zones/asia-east1-a": {"warning": {"code": "NO_RESULTS_ON_PAGE"}}}});
        for resource in page.items {
            let scope = &mut reply["items"][format!("zones/{}", zone_of(resource))][collection];
            let mut listed = scope.as_array().cloned().unwrap_or_default();
            listed.push((*resource).clone());
            *scope = listed.into();
        }
        if let Some(zone) = self.unreachable_zone {
            reply["unreachables"] = json!([format!("zones/{zone}")]);
        }
        with_token(reply, page.next)
    }
}

fn with_token(mut reply: Value, next: Option<usize>) -> Value {
    if let Some(number) = next {
        reply["nextPageToken"] = number.to_string().into();
    }
    reply
}

/// An empty list has no `items`.
fn listed(call: &Call, all: &[Value]) -> Value {
    let page = page(all, call.get("pageToken"));
    with_token(
        if all.is_empty() {
            json!({})
        } else {
            json!({"items": page.items})
        },
        page.next,
    )
}

/// Every zone has the first; the others only some zones have.
fn machine_types(zone: &str) -> Vec<Value> {
    let mut types = vec![json!({"name": "n1-standard-4", "guestCpus": 4, "memoryMb": 15_360})];
    if zone == "us-central1-b" {
        let l4 = json!([{"guestAcceleratorType": "nvidia-l4", "guestAcceleratorCount": 2}]);
        types.push(json!({"name": "g2-standard-24", "guestCpus": 24, "memoryMb": 98_304, "accelerators": l4}));
        for (name, partitions) in [("c3-standard-8-lssd", 2), ("z3-highmem-88-highlssd", 12)] {
            let ssds = json!({"defaultInterface": "NVME", "partitionCount": partitions});
            types.push(json!({"name": name, "architecture": "X86_64", "bundledLocalSsds": ssds}));
        }
    }
    types
}

fn error(code: u16, status: &str, message: &str) -> Answer {
    Answer::new(
        code,
        json!({"error": {"code": code, "status": status, "message": message}}),
    )
}

impl Model for Google {
    fn answer(&self, call: &Call) -> Answer {
        if call.path == "/token" {
            return Answer::new(
                200,
                json!({"access_token": "granted", "expires_in": 3_600, "token_type": "Bearer"}),
            );
        }
        if call.authorization != "Bearer granted" {
            return error(401, "UNAUTHENTICATED", "The request has no valid token.");
        }
        let (api, path) = call.path.split_once("/projects/").unwrap_or_default();
        let path: Vec<_> = path.split('/').collect();
        let Some(project) = self.projects.get(path[0]) else {
            return error(404, "NOT_FOUND", "No such project.");
        };

        let (permission, reply) = match (api, &path[1..]) {
            ("/compute/v1", ["aggregated", collection]) => (
                format!("compute.{collection}.list"),
                project.aggregated(call, collection),
            ),
            ("/compute/v1", ["zones", zone, "machineTypes"]) => (
                "compute.machineTypes.list".to_owned(),
                listed(call, &machine_types(zone)),
            ),
            ("/compute/v1", ["zones", _, "instanceGroupManagers", group, "listErrors"]) => {
                let errors = project.errors.get(group).cloned().unwrap_or_default();
                (
                    "compute.instanceGroupManagers.get".to_owned(),
                    listed(call, &errors),
                )
            }
            ("/v1", ["locations", "-", "clusters"]) => (
                "container.clusters.list".to_owned(),
                json!({"clusters": project.clusters}),
            ),
            _ => return error(404, "NOT_FOUND", "No such method."),
        };
        if project.denied.contains(&permission.as_str()) {
            return error(403, "PERMISSION_DENIED", "The caller lacks a permission.");
        }
        Answer::new(
            200,
            fields::select(&reply, call.get("fields").unwrap_or("*")),
        )
    }
}
