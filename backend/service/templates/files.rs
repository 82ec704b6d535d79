//! Files that other tools put into effect. nodeledger has only the user's word for when.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::domain::access::actor::Actor;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::time::{self, Time};
use crate::domain::templates::check::Target;
use crate::domain::templates::document::{Document, Source};
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::view::{Origin, Template};
use crate::domain::templates::visibility::text::is_incomplete;
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};
use crate::store::access::audit;
use crate::store::templates::NewRevision;
use crate::store::templates::secrets::RevisionKey;
use crate::store::{self, PgConnection};

const NO_FILE: &str = "Only a file of Typhoon, Luna or MKE that has a cluster can be marked. A cluster tells of the others itself.";

/// Which revision of a file has been put into effect, and when.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"revision": 2})))]
pub struct InEffect {
    /// By default, the latest. An earlier one is copied to a new revision.
    pub revision: Option<i32>,
    /// Nodes that started from then on were made from it. By default, now.
    #[serde(default, deserialize_with = "time::from_query")]
    #[schema(value_type = Option<String>)]
    pub since: Option<DateTime<Utc>>,
}

impl App {
    /// Does nothing for a kind that clusters have. The caller has locked the cluster's lease.
    pub async fn put_in_effect(
        &self,
        conn: &mut PgConnection,
        cluster: ClusterId,
        revision: RevisionKey,
        document: &Document,
        since: Time,
    ) -> Result<()> {
        let Some(file) = document.kind.file() else {
            return Ok(());
        };
        let live = LiveObject {
            manifest: document.defaulted(&Target::default()),
            ..LiveObject::default()
        };
        let live = self.seal_object(&live)?;
        store::templates::live::set_in_effect(
            conn,
            revision.template,
            revision.number,
            since,
            &live,
        )
        .await?;
        Ok(store::ingest::derive_again(conn, cluster, file.provisioner, since).await?)
    }

    pub async fn mark_in_effect(
        &self,
        actor: &Actor,
        id: &str,
        request: &InEffect,
    ) -> Result<Template> {
        let template = self.whole_template(id).await?;
        let revision = self.whole_revision(&template, request.revision).await?;
        let mut document = Source::read_one(&revision.source)?;
        document.belongs_to(&template.name);
        let Some(cluster) = template.cluster_id.filter(|_| template.is_file()) else {
            return Err(Error::Conflict(NO_FILE.to_owned()));
        };
        if let Some(withheld) = revision.withheld
            && is_incomplete(&revision.source)
        {
            return Err(Error::Conflict(format!(
                "Revision {} is not whole. {}",
                revision.number,
                withheld.label()
            )));
        }
        let since = self.checked_since(&template, request.since).await?;

        let mut tx = self.db.begin().await?;
        store::runtime::leases::lock(&mut tx, cluster).await?;
        let mut number = revision.number;
        if template.live_revision > Some(number) {
            let message = format!("Roll back to revision {number}");
            let copy = NewRevision {
                origin: Origin::Edited,
                author: Some(&actor.name),
                message: Some(&message),
                text: &self.seal_typed_text(&revision.source)?,
                at: time::now(),
            };
            number = store::templates::add_revision(&mut tx, template.id, copy).await?;
        }
        self.put_in_effect(
            &mut tx,
            cluster,
            RevisionKey {
                template: template.id,
                number,
            },
            &document,
            since,
        )
        .await?;
        audit::record(
            &mut tx,
            actor,
            "template.in-effect",
            &format!("{}, revision {number}", document.title()),
        )
        .await?;
        tx.commit().await?;
        self.whole_template(id).await
    }

    /// Nodes are credited to revisions by their times, which must therefore be in order.
    async fn checked_since(&self, template: &Template, since: Option<Time>) -> Result<Time> {
        let Some(since) = since else {
            return Ok(time::now());
        };
        if since > time::now() {
            return Err(Invalid::field("since", "must not lie in the future").into());
        }
        let live = self
            .whole_revision(template, template.live_revision)
            .await?;
        if let Some(live_at) = live.live_at
            && since < live_at
        {
            let fault = format!(
                "must not lie before {live_at}, when revision {} took effect",
                live.number
            );
            return Err(Invalid::field("since", fault).into());
        }
        Ok(since)
    }
}
