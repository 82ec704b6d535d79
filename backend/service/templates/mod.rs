//! Creating and editing templates. Nothing here changes a cluster: `apply` does.

pub mod connection;
pub mod conversion;
pub mod files;
pub mod overtaken;
pub mod reading;
pub mod rollouts;
pub mod sealing;
pub mod stored_secrets;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::access::actor::Actor;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::time;
use crate::domain::templates::check::{Target, Validation};
use crate::domain::templates::document::Source;
use crate::domain::templates::file::storable;
use crate::domain::templates::view::{Origin, Revision, Template};
use crate::service::app::App;
use crate::service::clusters::service::cluster_parameter;
use crate::service::shared::error::{Error, Result};
use crate::store;
use crate::store::access::audit;
use crate::store::templates::NewRevision;
use crate::store::templates::secrets::RevisionKey;

/// Templates to store. Storing is not applying.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"cluster": "prod", "source": "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata:\n  name: general\n"})))]
pub struct NewTemplates {
    /// A cluster's name or id. Without one they are drafts.
    pub cluster: Option<String>,
    /// One document or several, at most 1 MiB.
    pub source: String,
    pub message: Option<String>,
}

/// The first template of a text, and the others.
#[derive(Serialize, ToSchema)]
pub struct CreatedTemplates {
    #[serde(flatten)]
    pub first: Template,
    pub others: Vec<Template>,
    pub warnings: Vec<Invalid>,
    /// Documents that were skipped, and checks that could not be made.
    pub notes: Vec<Invalid>,
}

/// The text of a new revision.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"base_revision": 1, "message": "Raise the limit", "source": "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata:\n  name: general\n"})))]
pub struct TemplateEdit {
    pub source: String,
    pub message: Option<String>,
    /// The `latest_revision` that the edit began from. If there is a newer one, the edit is refused.
    pub base_revision: i32,
}

/// Where a copy goes.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"cluster": "staging"})))]
pub struct TemplateCopy {
    /// The name or id of the copy's cluster. Without one it is a draft.
    pub cluster: Option<String>,
    /// By default, the same name.
    pub name: Option<String>,
    /// By default, the latest.
    pub revision: Option<i32>,
}

pub fn message(message: Option<&str>) -> Result<Option<&str>> {
    match message.map(str::trim).filter(|message| !message.is_empty()) {
        Some(long) if long.chars().count() > 1_000 => {
            Err(Invalid::field("message", "must be at most 1,000 characters").into())
        }
        message => Ok(message),
    }
}

/// Reading and checking a text can take long enough to hold up other requests.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    Ok(tokio::task::spawn_blocking(work).await?)
}

impl App {
    /// Checks a text, against the CRDs of a cluster if one is named.
    pub async fn validate_templates(
        &self,
        source: &str,
        cluster: Option<&str>,
        mut target: Target,
    ) -> Result<Validation> {
        let source = source.to_owned();
        let read = match off_thread(move || Source::read(&source)).await? {
            Ok(read) => read,
            Err(errors) => {
                return Ok(Validation {
                    errors,
                    ..Validation::default()
                });
            }
        };
        let mut notes = Vec::new();
        if let Some(cluster) = cluster {
            (target.crds, notes) = self
                .recent_crds(&self.named_cluster(cluster).await?, &read)
                .await;
        }
        let mut validation = off_thread(move || read.validate(&target)).await?;
        validation.notes.extend(notes);
        Ok(validation)
    }

    async fn require_valid(&self, source: &str, cluster: Option<&str>) -> Result<Validation> {
        let validation = self
            .validate_templates(source, cluster, Target::default())
            .await?;
        if validation.valid {
            Ok(validation)
        } else {
            Err(validation.errors.into())
        }
    }

    /// Stores every template of a text, or none.
    pub async fn create_templates(
        &self,
        actor: &Actor,
        new: &NewTemplates,
    ) -> Result<CreatedTemplates> {
        let message = message(new.message.as_deref())?;
        let validation = self
            .require_valid(&new.source, new.cluster.as_deref())
            .await?;
        let documents = Source::read(&new.source)?.documents;
        let mut tx = self.db.begin().await?;
        let cluster = cluster_parameter(&mut tx, new.cluster.as_deref()).await?;
        let mut created = Vec::new();
        if let Some(cluster) = cluster {
            store::runtime::leases::lock(&mut tx, cluster).await?;
        }
        for document in &documents {
            let template =
                store::templates::lock_named(&mut tx, cluster, document.kind.name, document.name())
                    .await?;
            if template.latest_revision > 0 && template.archived_at.is_none() {
                return Err(Error::Conflict(format!(
                    "The cluster already has a template for {}. Edit that one, or give this one another name.",
                    document.title(),
                )));
            }
            let revision = NewRevision {
                origin: Origin::Edited,
                author: Some(&actor.name),
                message,
                text: &self.seal_typed_text(&document.text)?,
                at: time::now(),
            };
            let number = store::templates::add_revision(&mut tx, template.id, revision).await?;
            if let Some(cluster) = cluster {
                self.note_unapplied(&mut tx, template.id, number, document)
                    .await?;
                // A cluster's first file says what its nodes were made from all along.
                if number == 1 {
                    let revision = RevisionKey {
                        template: template.id,
                        number,
                    };
                    self.put_in_effect(&mut tx, cluster, revision, document, Default::default())
                        .await?;
                }
            }
            audit::record(&mut tx, actor, "template.create", &document.title()).await?;
            created.extend(store::templates::load(&mut tx, &[template.id]).await?);
        }
        self.open_templates(&mut tx, &mut created).await?;
        tx.commit().await?;
        Ok(CreatedTemplates {
            first: created.remove(0),
            others: created,
            warnings: validation.warnings,
            notes: validation.notes,
        })
    }

    pub async fn copy_template(
        &self,
        actor: &Actor,
        id: &str,
        copy: &TemplateCopy,
    ) -> Result<CreatedTemplates> {
        let template = self.whole_template(id).await?;
        let revision = self.whole_revision(&template, copy.revision).await?;
        let document = Source::read_one(&Source::read_one(&revision.source)?.export())?;
        let place = template
            .cluster
            .map(|cluster| format!(" in {cluster}"))
            .unwrap_or_default();
        let new = NewTemplates {
            cluster: copy.cluster.clone(),
            source: document
                .renamed(copy.name.as_deref().unwrap_or(&template.name))
                .ok_or_else(|| Invalid::field("name", "follows from this file's content"))?,
            message: Some(format!(
                "Copied from revision {} of {}{place}",
                revision.number, template.name
            )),
        };
        self.create_templates(actor, &new).await
    }

    /// Adds a revision, unless the text is that of the latest one.
    pub async fn edit_template(
        &self,
        actor: &Actor,
        id: &str,
        edit: &TemplateEdit,
    ) -> Result<Revision> {
        let (template, message) = (
            self.whole_template(id).await?,
            message(edit.message.as_deref())?,
        );
        self.require_valid(
            &edit.source,
            template.cluster_id.map(|id| id.to_string()).as_deref(),
        )
        .await?;
        let (mut document, source) = (Source::read_one(&edit.source)?, storable(&edit.source));
        if template.cluster.is_some() {
            document.belongs_to(&template.name);
        }
        if document.kind.name != template.kind
            || template.cluster.is_some() && document.name() != template.name
        {
            let field = if document.kind.name == template.kind {
                "metadata.name"
            } else {
                "kind"
            };
            return Err(document
                .remark(
                    field,
                    "cannot change, since that would be another object. Make a copy",
                )
                .into());
        }
        let mut tx = self.db.begin().await?;
        let latest = store::templates::lock(&mut tx, template.id)
            .await?
            .latest_revision;
        // Also when the same edit is sent twice.
        if let Some(same) = self
            .open_revisions(&mut tx, template.id, latest, 1)
            .await?
            .pop()
            && same.source == source
        {
            return Ok(same);
        }
        if latest != edit.base_revision {
            return Err(Error::Conflict(format!(
                "This edit began from revision {}, and the latest is now {latest}. Take in what has changed, then save again.",
                edit.base_revision
            )));
        }
        let text = &self.seal_typed_text(&source)?;
        let revision = NewRevision {
            origin: Origin::Edited,
            author: Some(&actor.name),
            message,
            text,
            at: time::now(),
        };
        let number = store::templates::add_revision(&mut tx, template.id, revision).await?;
        store::templates::rename(&mut tx, template.id, document.name()).await?;
        if template.cluster.is_some() {
            self.note_unapplied(&mut tx, template.id, number, &document)
                .await?;
        }
        audit::record(
            &mut tx,
            actor,
            "template.edit",
            &format!("{}, revision {number}", document.title()),
        )
        .await?;
        tx.commit().await?;
        self.whole_revision(&template, Some(number)).await
    }

    /// Hides a template, or brings it back. The cluster's object is not touched.
    pub async fn archive_template(
        &self,
        actor: &Actor,
        id: &str,
        archived: bool,
    ) -> Result<Template> {
        let template = self.whole_template(id).await?;
        let mut tx = self.db.begin().await?;
        store::templates::set_archived(&mut tx, template.id, archived).await?;
        let action = if archived {
            "template.archive"
        } else {
            "template.restore"
        };
        audit::record(
            &mut tx,
            actor,
            action,
            &format!("{} {}", template.kind, template.name),
        )
        .await?;
        tx.commit().await?;
        self.whole_template(id).await
    }
}
