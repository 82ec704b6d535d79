//! A model of DigitalOcean's API, after its OpenAPI description.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::paging::{link_to_page, page};
use super::served::Model;
use crate::support::{Answer, Call};

#[derive(Default)]
pub struct DigitalOcean {
    /// The teams, by their tokens.
    pub teams: BTreeMap<&'static str, Team>,
}

#[derive(Default)]
pub struct Team {
    pub droplets: Vec<Value>,
    pub clusters: Vec<Value>,
    /// The paths that the token has no scope for.
    pub denied: Vec<&'static str>,
    /// Whether the team's requests go unanswered.
    pub hangs: bool,
}

impl DigitalOcean {
    pub fn team(&mut self, token: &'static str) -> &mut Team {
        self.teams.entry(token).or_default()
    }
}

fn sizes() -> Vec<Value> {
    vec![
        json!({
            "slug": "s-2vcpu-2gb",
            "vcpus": 2,
            "memory": 2_048,
            "price_hourly": 0.02679,
            "price_monthly": 18,
        }),
        json!({
            "slug": "gpu-h100x1-80gb",
            "vcpus": 20,
            "memory": 245_760,
            "price_hourly": 3.39,
            "price_monthly": 2522.16,
            "gpu_info": {"count": 1},
        }),
        json!({
            "slug": "s-1vcpu-1gb",
            "vcpus": 1,
            "memory": 1_024,
            "price_hourly": 0.00743999984115362,
            "price_monthly": 5,
        }),
    ]
}

fn listed(call: &Call, field: &str, all: &[Value]) -> Answer {
    let page = page(all, call.get("page"));
    let mut reply = json!({
        field: page.items,
        "links": {},
        "meta": {"total": all.len()},
    });
    if let Some(number) = page.next {
        reply["links"]["pages"]["next"] = link_to_page(call, "page", number).into();
    }

    Answer::new(200, reply)
}

fn error(status: u16, id: &str) -> Answer {
    Answer::new(
        status,
        json!({"id": id, "message": "The request was refused."}),
    )
}

impl Model for DigitalOcean {
    fn answer(&self, call: &Call) -> Answer {
        let token = call.authorization.trim_start_matches("Bearer ");
        let Some(team) = self.teams.get(token) else {
            return error(401, "unauthorized");
        };
        if team.hangs {
            return Answer::Silence;
        }
        if team.denied.contains(&call.path.as_str()) {
            return error(403, "forbidden");
        }

        match call.path.as_str() {
            "/v2/sizes" => listed(call, "sizes", &sizes()),
            "/v2/kubernetes/clusters" => listed(call, "kubernetes_clusters", &team.clusters),
            "/v2/droplets" => {
                // Droplets with GPUs are in a list of their own.
                let wants_gpus = call.get("type") == Some("gpus");
                let mut droplets = team.droplets.clone();
                droplets.retain(|droplet| {
                    droplet["size_slug"].as_str().unwrap().starts_with("gpu-") == wants_gpus
                });
                listed(call, "droplets", &droplets)
            }
            _ => error(404, "not_found"),
        }
    }
}
