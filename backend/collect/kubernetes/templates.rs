//! Reading and writing templates in a cluster on request. This is the only code that changes a cluster.

use std::time::Duration;

use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use crate::collect::kubernetes::fault::{Fault, within};
use crate::collect::kubernetes::session::Session;
use crate::domain::base::time;
use crate::domain::observations::observation::{Content, Sighting};
use crate::domain::previews::step::Step;
use crate::domain::templates::kind::Api;
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::ownership::MANAGER;
use crate::domain::templates::schema::Crd;

/// Leaves room for admission webhooks.
const LIMIT: Duration = Duration::from_secs(35);

pub(super) fn escaped(text: &str) -> String {
    byte_serialize(text.as_bytes()).collect()
}

fn collection(api: &Api, version: &str) -> String {
    format!("/apis/{}/{version}/{}", api.group, api.plural)
}

impl Session {
    pub(super) async fn send<T: serde::de::DeserializeOwned>(
        &self,
        method: &str,
        path: &str,
        body: Option<Value>,
    ) -> Result<T, Fault> {
        let media_type = if method == "PATCH" {
            "application/json-patch+json"
        } else {
            "application/json"
        };
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header("content-type", media_type);
        let request = request.body(
            body.map(|body| body.to_string().into_bytes())
                .unwrap_or_default(),
        );
        within(
            LIMIT,
            self.client
                .request(request.map_err(kube::Error::HttpError)?),
        )
        .await
    }

    /// `None` if it is not installed.
    pub async fn crd(&self, api: &Api) -> Result<Option<Crd>, Fault> {
        match self
            .send(
                "GET",
                &format!(
                    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}.{}",
                    api.plural, api.group
                ),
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
    pub async fn template(
        &self,
        api: &Api,
        version: &str,
        name: &str,
    ) -> Result<Option<LiveObject>, Fault> {
        let path = format!(
            "{}?fieldSelector=metadata.name%3D{}",
            collection(api, version),
            escaped(name)
        );
        Ok(LiveObject::of(
            &self.send::<Value>("GET", &path, None).await?["items"][0],
        ))
    }

    /// Carries out a step, or only tries it, and returns the object as it is afterwards unless it was deleted.
    pub async fn write(
        &self,
        api: &Api,
        step: &Step,
        is_dry_run: bool,
    ) -> Result<Option<Sighting>, Fault> {
        let all = collection(api, &step.version);
        let own = format!("{all}/{}", escaped(&step.name));
        let options = format!(
            "?fieldManager={MANAGER}&fieldValidation=Strict{}",
            if is_dry_run { "&dryRun=All" } else { "" }
        );
        let object: Value = match (&step.before, &step.wanted) {
            (None, Some(wanted)) => {
                self.send("POST", &(all + &options), Some(wanted.clone()))
                    .await?
            }
            (Some(before), Some(wanted)) => {
                self.send("PATCH", &(own + &options), Some(before.patch_to(wanted)))
                    .await?
            }
            (Some(before), None) => {
                // With a body, the API server ignores the query.
                let options = json!({"preconditions": {"uid": before.uid}, "dryRun": is_dry_run.then_some(["All"])});
                return self
                    .send::<Value>("DELETE", &own, Some(options))
                    .await
                    .map(|_| None);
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
}
