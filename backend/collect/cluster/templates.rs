//! Reading and writing templates in a cluster on request. This is the only code that changes a cluster.

use std::time::Duration;

use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::{Api, api::ListParams, core::Selector};
use serde::Deserialize;
use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use super::{
    Session,
    fault::{Fault, within},
};
use crate::domain::{
    observation::{Content, Sighting},
    template::{
        self, Crd,
        live::LiveObject,
        ownership::MANAGER,
        preview::{Guard, Step},
    },
    time,
};

/// Leaves room for admission webhooks.
const LIMIT: Duration = Duration::from_secs(35);

#[derive(Deserialize)]
struct Pods {
    items: Option<Vec<Pod>>,
}

#[derive(Deserialize)]
struct Pod {
    spec: PodSpec,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PodSpec {
    node_name: Option<String>,
}

fn escaped(text: &str) -> String {
    byte_serialize(text.as_bytes()).collect()
}

fn collection(api: &template::Api, version: &str) -> String {
    format!("/apis/{}/{version}/{}", api.group, api.plural)
}

impl Session {
    async fn send<T: serde::de::DeserializeOwned>(
        &self,
        method: &str,
        path: &str,
        body: Option<Value>,
    ) -> Result<T, Fault> {
        let media_type = if method == "PATCH" { "application/json-patch+json" } else { "application/json" };
        let request = http::Request::builder().method(method).uri(path).header("content-type", media_type);
        let request = request.body(body.map(|body| body.to_string().into_bytes()).unwrap_or_default());
        within(LIMIT, self.client.request(request.map_err(kube::Error::HttpError)?)).await
    }

    /// `None` if it is not installed.
    pub async fn crd(&self, api: &template::Api) -> Result<Option<Crd>, Fault> {
        match self
            .send(
                "GET",
                &format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}.{}", api.plural, api.group),
                None,
            )
            .await
        {
            Ok(crd) => Ok(Crd::of(&crd)),
            Err(Fault::NotFound) => Ok(None),
            Err(fault) => Err(fault),
        }
    }

    /// It lists by name, so that the permission to watch is enough.
    pub async fn template(&self, api: &template::Api, version: &str, name: &str) -> Result<Option<LiveObject>, Fault> {
        let path = format!("{}?fieldSelector=metadata.name%3D{}", collection(api, version), escaped(name));
        Ok(LiveObject::of(&self.send::<Value>("GET", &path, None).await?["items"][0]))
    }

    /// Carries out a step, or only tries it, and returns the object as it is afterwards unless it was deleted.
    pub async fn write(&self, api: &template::Api, step: &Step, is_dry_run: bool) -> Result<Option<Sighting>, Fault> {
        let all = collection(api, &step.version);
        let own = format!("{all}/{}", escaped(&step.name));
        let options =
            format!("?fieldManager={MANAGER}&fieldValidation=Strict{}", if is_dry_run { "&dryRun=All" } else { "" });
        let object: Value = match (&step.before, &step.wanted) {
            (None, Some(wanted)) => self.send("POST", &(all + &options), Some(wanted.clone())).await?,
            (Some(before), Some(wanted)) => {
                self.send("PATCH", &(own + &options), Some(before.patch_to(wanted))).await?
            }
            (Some(before), None) => {
                // With a body, the API server ignores the query.
                let options = json!({"preconditions": {"uid": before.uid}, "dryRun": is_dry_run.then_some(["All"])});
                return self.send::<Value>("DELETE", &own, Some(options)).await.map(|_| None);
            }
            (None, None) => return Ok(None),
        };
        Ok(LiveObject::of(&object).map(|live| Sighting {
            resource: api.resource,
            uid: live.uid.clone(),
            version: object["metadata"]["resourceVersion"]
                .as_str()
                .and_then(|version| version.parse().ok())
                .unwrap_or(0),
            at: time::now(),
            listed: false,
            deleted: false,
            unseen_since: None,
            content: Content::Template(Box::new(live)),
        }))
    }

    /// The PodDisruptionBudgets that allow no eviction. Pods' labels are not stored, so the cluster is asked for their pods.
    pub async fn guards(&self) -> Result<Vec<Guard>, Fault> {
        let mut guards = Vec::new();
        for budget in
            within(LIMIT, Api::<PodDisruptionBudget>::all(self.client.clone()).list(&ListParams::default())).await?
        {
            let allowed = budget.status.and_then(|status| status.disruptions_allowed).unwrap_or(0);
            let selector = budget.spec.and_then(|spec| Selector::try_from(spec.selector?).ok());
            let (Some(selector), Some(namespace), 0) = (selector, budget.metadata.namespace, allowed) else { continue };
            let running = escaped("status.phase!=Succeeded,status.phase!=Failed");
            let path = format!(
                "/api/v1/namespaces/{namespace}/pods?labelSelector={}&fieldSelector={running}",
                escaped(&selector.to_string())
            );
            let pods = self.send::<Pods>("GET", &path, None).await?.items.unwrap_or_default();
            guards.push(Guard {
                name: format!("{namespace}/{}", budget.metadata.name.unwrap_or_default()),
                node_names: pods.into_iter().filter_map(|pod| pod.spec.node_name).collect(),
            });
        }
        Ok(guards)
    }
}
