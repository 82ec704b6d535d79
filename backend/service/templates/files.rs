//! Files that other tools put into effect. nodeledger has only the user's word for when.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::{
    domain::{
        access::Actor,
        ids::{ClusterId, TemplateId},
        invalid::Invalid,
        template::{
            Document, Source, Target,
            live::LiveObject,
            view::{Origin, Template},
        },
        time::{self, Time},
    },
    service::{App, Error, Result},
    store::{self, Conn, audit, templates::NewRevision},
};

/// Which revision of a file has been put into effect, and when.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"revision": 2})))]
pub struct InEffect {
    /// By default, the latest. An earlier one is copied to a new revision.
    pub revision: Option<i32>,
    /// Nodes that started from then on were made from it. By default, when it was saved.
    #[serde(default, deserialize_with = "time::from_query")]
    #[schema(value_type = Option<String>)]
    pub since: Option<DateTime<Utc>>,
}

/// Does nothing for a kind that clusters have. The caller has locked the cluster's lease.
pub(super) async fn put_in_effect(
    conn: &mut Conn,
    cluster: ClusterId,
    (id, revision): (TemplateId, i32),
    document: &Document,
    since: Time,
) -> Result<()> {
    let Some(file) = document.kind.file() else { return Ok(()) };
    let live = LiveObject { manifest: document.defaulted(&Target::default()), ..LiveObject::default() };
    store::live_templates::set_in_effect(conn, id, revision, since, &live).await?;
    Ok(store::ingest::derive_again(conn, cluster, file.provisioner, since).await?)
}

impl App {
    pub async fn mark_in_effect(&self, actor: &Actor, id: &str, request: &InEffect) -> Result<Template> {
        let template = self.whole_template(id).await?;
        let mut revision = self.whole_revision(&template, request.revision).await?;
        let mut document = Source::read_one(&revision.source)?;
        document.belongs_to(&template.name);
        let Some(cluster) = template.cluster_id.filter(|_| document.kind.file().is_some()) else {
            return Err(Error::Conflict("Only a file of Typhoon, Luna or MKE that has a cluster can be marked. A cluster tells of the others itself.".to_owned()));
        };
        if request.since > Some(time::now()) {
            return Err(Invalid::field("since", "must not lie in the future").into());
        }
        let mut tx = self.db.begin().await?;
        store::leases::lock(&mut tx, cluster).await?;
        if template.live_revision > Some(revision.number) {
            let message = format!("Roll back to revision {}", revision.number);
            let copy = NewRevision {
                origin: Origin::Edited,
                author: Some(&actor.name),
                message: Some(&message),
                source: &revision.source,
                at: time::now(),
            };
            (revision.created_at, revision.number) =
                (copy.at, store::templates::add_revision(&mut tx, template.id, copy).await?);
        }
        put_in_effect(
            &mut tx,
            cluster,
            (template.id, revision.number),
            &document,
            request.since.unwrap_or(revision.created_at),
        )
        .await?;
        audit::record(
            &mut tx,
            actor,
            "template.in-effect",
            &format!("{}, revision {}", document.title(), revision.number),
        )
        .await?;
        tx.commit().await?;
        self.whole_template(id).await
    }
}
