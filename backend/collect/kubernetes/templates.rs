//! Reads and writes the node templates of a cluster, for previews and rollouts. This is the only
//! code that changes a cluster.

use http::Method;
use serde_json::{Value, json};

use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::request::{self, escape};
use crate::collect::kubernetes::session::Session;
use crate::domain::base::time;
use crate::domain::observations::observation::{Content, Sighting};
use crate::domain::previews::step::Step;
use crate::domain::templates::kind::Api;
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::ownership::MANAGER;
use crate::domain::templates::schema::Crd;

const CRDS_PATH: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

impl Session {
    /// Reads the CRD of a kind of template. Returns `None` if it is not installed.
    pub async fn crd(&self, api: &Api) -> Result<Option<Crd>, Fault> {
        let path = format!("{CRDS_PATH}/{}.{}", api.plural, api.group);
        match request::call::<Value>(self.client(), Method::GET, &path, None).await {
            Ok(crd) => Ok(Crd::of(&crd)),
            Err(Fault::NotFound) => Ok(None),
            Err(fault) => Err(fault),
        }
    }

    /// Reads one template. It is listed by name, which needs no permission beyond those of a watch.
    pub async fn template(
        &self,
        api: &Api,
        version: &str,
        name: &str,
    ) -> Result<Option<LiveObject>, Fault> {
        let collection = collection_path(api, version);
        let path = format!(
            "{collection}?fieldSelector=metadata.name%3D{}",
            escape(name)
        );
        let list: Value = request::call(self.client(), Method::GET, &path, None).await?;
        Ok(LiveObject::of(&list["items"][0]))
    }

    /// Carries out a step, or in a dry run only tries it. Returns the object as it is afterwards,
    /// unless it was deleted.
    pub async fn write(
        &self,
        api: &Api,
        step: &Step,
        is_dry_run: bool,
    ) -> Result<Option<Sighting>, Fault> {
        let client = self.client();
        let collection = collection_path(api, &step.version);
        let object_path = format!("{collection}/{}", escape(&step.name));
        let mut options = format!("fieldManager={MANAGER}&fieldValidation=Strict");
        if is_dry_run {
            options.push_str("&dryRun=All");
        }

        let written: Value = match (&step.before, &step.wanted) {
            (None, Some(wanted)) => {
                let path = format!("{collection}?{options}");
                request::call(client, Method::POST, &path, Some(wanted)).await?
            }
            (Some(before), Some(wanted)) => {
                let path = format!("{object_path}?{options}");
                let patch = before.patch_to(wanted);
                request::call(client, Method::PATCH, &path, Some(&patch)).await?
            }
            (Some(before), None) => {
                // When a deletion has a body, the API server ignores the options in its query.
                let body = json!({
                    "preconditions": {"uid": before.uid},
                    "dryRun": is_dry_run.then_some(["All"]),
                });
                request::call::<Value>(client, Method::DELETE, &object_path, Some(&body)).await?;
                return Ok(None);
            }
            (None, None) => return Ok(None),
        };
        Ok(sight_written(api, &written))
    }
}

fn collection_path(api: &Api, version: &str) -> String {
    format!("/apis/{}/{version}/{}", api.group, api.plural)
}

/// Describes an object that was just written as its watch would.
fn sight_written(api: &Api, object: &Value) -> Option<Sighting> {
    let live = LiveObject::of(object)?;
    let version = object["metadata"]["resourceVersion"]
        .as_str()
        .unwrap_or_default();
    Some(Sighting {
        resource: api.resource,
        uid: live.uid.clone(),
        version: version.parse().unwrap_or(0),
        at: time::now(),
        listed: false,
        deleted: false,
        unseen_since: None,
        content: Content::Template(Box::new(live)),
    })
}
