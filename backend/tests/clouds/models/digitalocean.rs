//! DigitalOcean, after its OpenAPI description.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Model, page};
use crate::support::{Answer, Call};

#[derive(Default)]
pub struct DigitalOcean {
    /// By their tokens.
    pub teams: BTreeMap<&'static str, Team>,
}

#[derive(Default)]
pub struct Team {
    pub droplets: Vec<Value>,
    pub clusters: Vec<Value>,
    /// The paths that the token has no scope for.
    pub denied: Vec<&'static str>,
    pub hangs: bool,
}

impl DigitalOcean {
    pub fn team(&mut self, token: &'static str) -> &mut Team {
        self.teams.entry(token).or_default()
    }
}

fn sizes() -> Vec<Value> {
    vec![
        json!({"slug": "s-2vcpu-2gb", "vcpus": 2, "memory": 2_048, "price_hourly": 0.02679, "price_monthly": 18}),
        json!({"slug": "gpu-h100x1-80gb", "vcpus": 20, "memory": 245_760, "price_hourly": 3.39, "price_monthly": 2522.16, "gpu_info": {"count": 1}}),
        json!({"slug": "s-1vcpu-1gb", "vcpus": 1, "memory": 1_024, "price_hourly": 0.00743999984115362, "price_monthly": 5}),
    ]
}

fn listed(call: &Call, field: &str, all: &[Value]) -> Answer {
    let page = page(all, call.get("page"));
    let mut reply = json!({field: page.items, "links": {}, "meta": {"total": all.len()}});
    if let Some(number) = page.next {
        let mut parameters = call.parameters.clone();
        parameters.insert("page".to_owned(), number.to_string());
        let link = url::Url::parse_with_params(
            &format!("https://elsewhere.invalid{}", call.path),
            parameters,
        );
        reply["links"]["pages"]["next"] = link.unwrap().as_str().into();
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
        let Some(team) = self
            .teams
            .get(call.authorization.trim_start_matches("Bearer "))
        else {
            return error(401, "unauthorized");
        };
        match call.path.as_str() {
            _ if team.hangs => Answer::Silence,
            path if team.denied.contains(&path) => error(403, "forbidden"),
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
