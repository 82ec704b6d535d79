//! Makes a preview: finds the text and the cluster that a request means, has the change worked out,
//! and stores the result.

use serde::Deserialize;
use utoipa::ToSchema;

use crate::domain::access::actor::Actor;
use crate::domain::access::scope::Scope;
use crate::domain::base::ids::{ClusterId, TemplateId};
use crate::domain::base::invalid::Invalid;
use crate::domain::base::{ids, time};
use crate::domain::previews::view::{DryRun, Impact, Preview};
use crate::domain::templates::file::storable;
use crate::domain::templates::view::Origin;
use crate::service::previews::censoring::{Secrets, reply_of};
use crate::service::previews::draft::Draft;
use crate::service::previews::service::Previews;
use crate::service::previews::storage;
use crate::service::shared::error::Result;
use crate::service::shared::places;
use crate::service::templates::editing::read_as_edit_of;
use crate::service::templates::error::TemplateError;
use crate::service::templates::requests::checked_message;
use crate::service::templates::unapplied;
use crate::store;
use crate::store::PgConnection;
use crate::store::previews::Stored;

/// Either `cluster` and `source`, or `template`. An edit that has not been saved is `template`,
/// `source` and `base_revision`.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({
    "cluster": "prod",
    "source": "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata:\n  name: general\n",
})))]
pub struct PreviewRequest {
    /// A cluster's name or id. By default, that of `template`.
    pub cluster: Option<String>,
    /// One document or several, at most 1 MiB.
    pub source: Option<String>,
    /// A template's id.
    pub template: Option<String>,
    /// By default, the latest. An earlier one rolls back.
    pub revision: Option<i32>,
    /// The revision of `template` that `source` is an edit of. It must be the latest.
    pub base_revision: Option<i32>,
    /// Previews deleting the objects.
    #[serde(default)]
    pub delete: bool,
    /// For the revisions that applying makes.
    pub message: Option<String>,
    /// For a reply that is to be shared: it then has only what a viewer sees, whatever the caller's
    /// role.
    #[serde(default)]
    pub hide_secrets: bool,
}

/// The text to preview, and what is known of it if it is a stored revision.
#[derive(Default)]
struct Subject {
    text: String,
    template_name: Option<String>,
    revision: Option<i32>,
    edited_template_id: Option<TemplateId>,
    cluster_id: Option<ClusterId>,
    message: Option<String>,
    notes: Vec<Invalid>,
}

impl Previews {
    /// Any role may make a preview, since it changes nothing in the cluster.
    pub async fn create(&self, actor: &Actor, request: &PreviewRequest) -> Result<Preview> {
        let scope = Scope::of(actor);
        let message = checked_message(request.message.as_deref())?.map(str::to_owned);

        let mut conn = self.db.reads.acquire().await?;
        let subject = self.subject_of(&mut conn, request).await?;
        let cluster_of_template = subject.cluster_id.map(|id| id.to_string());
        let Some(id_or_name) = request.cluster.clone().or(cluster_of_template) else {
            return Err(Invalid::field("cluster", "is required; a draft has none").into());
        };
        let cluster = places::named_cluster(&mut conn, &scope, &id_or_name).await?;
        drop(conn);

        let preview = Preview {
            id: ids::fresh(),
            summary: String::new(),
            cluster: cluster.name.clone(),
            cluster_id: cluster.id,
            revision: subject.revision,
            edited_template_id: subject.edited_template_id,
            base_revision: request.base_revision,
            message: message.or(subject.message),
            created_by: actor.name.clone(),
            created_at: time::now(),
            valid: false,
            errors: Vec::new(),
            warnings: Vec::new(),
            notes: subject.notes,
            checked_against_crd: false,
            dry_run: DryRun::Skipped,
            impact: Impact::default(),
            outcome: None,
            accuracy: None,
        };
        let mut draft = Draft {
            db: &self.db.reads,
            sealer: &self.sealer,
            connector: &self.connector,
            cluster: &cluster,
            contact: self.connector.open_session(&cluster).await,
            template_name: subject.template_name,
            deletes: request.delete,
            may_dry_run: self.may_apply(actor, &cluster).is_ok(),
            unread_because: None,
            preview,
        };
        let steps = draft.work_out(subject.text.clone()).await?;
        let mut stored = Stored {
            preview: draft.preview,
            source: storable(&subject.text),
            steps,
            withheld: None,
        };

        let mut tx = self.db.writes.begin().await?;
        let left_out = unapplied::left_out_by(&mut tx, &self.sealer, &stored.steps).await?;
        stored.preview.warnings.extend(left_out);
        storage::store(&mut tx, &self.sealer, &stored).await?;
        store::clusters::rebuilt::bind_preview(&mut tx, stored.preview.id, cluster.uid.as_deref())
            .await?;
        tx.commit().await?;

        let secrets = if request.hide_secrets {
            Secrets::Hidden
        } else {
            Secrets::for_reader(&scope)
        };
        reply_of(stored, secrets)
    }

    async fn subject_of(
        &self,
        conn: &mut PgConnection,
        request: &PreviewRequest,
    ) -> Result<Subject> {
        match (&request.source, &request.template, request.base_revision) {
            (Some(text), None, None) => Ok(Subject {
                text: text.clone(),
                ..Subject::default()
            }),
            (None, Some(id), None) => self.stored_revision(conn, id, request).await,
            (Some(text), Some(id), Some(base)) => self.unsaved_edit(conn, id, base, text).await,
            (_, _, Some(_)) => {
                Err(Invalid::field("base_revision", "needs both template and source").into())
            }
            _ => Err(Invalid::field("source", "or template must be given, and not both").into()),
        }
    }

    /// An edit of an earlier revision is refused, since applying it would undo the later ones.
    async fn unsaved_edit(
        &self,
        conn: &mut PgConnection,
        template_id: &str,
        base: i32,
        text: &str,
    ) -> Result<Subject> {
        let template = self.sealer.load_template(conn, template_id).await?;
        let latest = template.latest_revision;
        if base != latest {
            return Err(TemplateError::EditOutdated { base, latest }.into());
        }
        read_as_edit_of(&template, text)?;

        Ok(Subject {
            text: text.to_owned(),
            edited_template_id: Some(template.id),
            template_name: Some(template.name),
            cluster_id: template.cluster_id,
            ..Subject::default()
        })
    }

    async fn stored_revision(
        &self,
        conn: &mut PgConnection,
        template_id: &str,
        request: &PreviewRequest,
    ) -> Result<Subject> {
        let template = self.sealer.load_template(conn, template_id).await?;
        let chosen = self
            .sealer
            .load_revision(conn, &template, request.revision)
            .await?;
        let live = self
            .sealer
            .load_revision(conn, &template, template.live_revision)
            .await?;

        let mut notes = Vec::new();
        if live.number > chosen.number && live.origin == Origin::Observed && !request.delete {
            let by_whom = live
                .author
                .map(|author| format!(" by {author}"))
                .unwrap_or_default();
            notes.push(Invalid::new(format!(
                "This undoes revision {}, which was made in the cluster{by_whom}.",
                live.number
            )));
        }

        let is_rollback = chosen.number != template.latest_revision && chosen.live_at.is_some();
        let message = if is_rollback {
            Some(format!("Roll back to revision {}", chosen.number))
        } else {
            chosen.message
        };
        Ok(Subject {
            text: chosen.source,
            template_name: Some(template.name),
            revision: Some(chosen.number),
            edited_template_id: None,
            cluster_id: template.cluster_id,
            message,
            notes,
        })
    }
}
