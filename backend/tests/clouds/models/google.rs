//! A model of Compute Engine and Kubernetes Engine, after the discovery documents compute v1 and
//! container v1.

use std::collections::BTreeMap;

use chrono::FixedOffset;
use serde_json::{Value, json};

use super::fields;
use super::paging::page;
use super::served::Model;
use crate::clouds::times::instant;
use crate::support::{Answer, Call};

#[derive(Default)]
pub struct Google {
    pub projects: BTreeMap<&'static str, Project>,
}

#[derive(Default)]
pub struct Project {
    /// Each resource has its `zone`, and the `kind` that says which list it is in.
    pub resources: Vec<Value>,
    /// The errors of each instance group, by the group's name.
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

/// Returns the URL by which Google names a resource in a zone, or with an empty path the zone.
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
        self.resources
            .iter_mut()
            .find(|resource| resource["kind"] == "compute#instance" && resource["name"] == name)
            .unwrap()
    }

    /// Answers an aggregated list, which groups a collection's resources by zone.
    fn aggregated(&self, call: &Call, collection: &str) -> Value {
        let kind = format!("compute#{}", collection.trim_end_matches('s'));
        let all: Vec<_> = self
            .resources
            .iter()
            .filter(|resource| resource["kind"] == kind)
            .filter(|resource| self.unreachable_zone != Some(zone_of(resource)))
            .collect();
        let page = page(&all, call.get("pageToken"));

        let mut reply = json!({
            "items": {"zones/asia-east1-a": {"warning": {"code": "NO_RESULTS_ON_PAGE"}}},
        });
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

fn zone_of(resource: &Value) -> &str {
    let zone_link = resource["zone"].as_str().unwrap();
    zone_link.rsplit('/').next().unwrap()
}

fn with_token(mut reply: Value, next: Option<usize>) -> Value {
    if let Some(number) = next {
        reply["nextPageToken"] = number.to_string().into();
    }
    reply
}

/// Answers a plain list. An empty one has no `items`.
fn listed(call: &Call, all: &[Value]) -> Value {
    let page = page(all, call.get("pageToken"));
    let reply = if all.is_empty() {
        json!({})
    } else {
        json!({"items": page.items})
    };
    with_token(reply, page.next)
}

/// Lists a zone's machine types. Every zone has the first, and only one zone has the others.
fn machine_types(zone: &str) -> Vec<Value> {
    let mut types = vec![json!({"name": "n1-standard-4", "guestCpus": 4, "memoryMb": 15_360})];
    if zone == "us-central1-b" {
        let l4 = json!([{"guestAcceleratorType": "nvidia-l4", "guestAcceleratorCount": 2}]);
        types.push(json!({
            "name": "g2-standard-24",
            "guestCpus": 24,
            "memoryMb": 98_304,
            "accelerators": l4,
        }));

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
        json!({
            "error": {"code": code, "status": status, "message": message},
        }),
    )
}

/// Gives the fields of a reply that the call asks for, unless the caller lacks the permission.
fn if_permitted(project: &Project, call: &Call, permission: &str, reply: &Value) -> Answer {
    if project.denied.contains(&permission) {
        return error(403, "PERMISSION_DENIED", "The caller lacks a permission.");
    }

    let fields = call.get("fields").unwrap_or("*");
    Answer::new(200, fields::select(reply, fields))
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

        match (api, &path[1..]) {
            ("/compute/v1", ["aggregated", collection]) => {
                let reply = project.aggregated(call, collection);
                if_permitted(project, call, &format!("compute.{collection}.list"), &reply)
            }
            ("/compute/v1", ["zones", zone, "machineTypes"]) => {
                let reply = listed(call, &machine_types(zone));
                if_permitted(project, call, "compute.machineTypes.list", &reply)
            }
            ("/compute/v1", ["zones", _, "instanceGroupManagers", group, "listErrors"]) => {
                let errors = project.errors.get(group).cloned().unwrap_or_default();
                let reply = listed(call, &errors);
                if_permitted(project, call, "compute.instanceGroupManagers.get", &reply)
            }
            ("/v1", ["locations", "-", "clusters"]) => {
                let reply = json!({"clusters": project.clusters});
                if_permitted(project, call, "container.clusters.list", &reply)
            }
            _ => error(404, "NOT_FOUND", "No such method."),
        }
    }
}
