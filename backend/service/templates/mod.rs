//! Creating, editing and reading templates. Nothing here changes a cluster: `apply` does.

mod apply;
mod connection;
mod conversion;
mod files;
mod previews;
mod rollouts;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

pub(super) use self::connection::CrdCache;
pub use self::{conversion::ConversionRequest, files::InEffect, previews::PreviewRequest};
use super::{App, Error, Result, fleet::cluster_parameter};
use crate::{
    domain::{
        access::{Actor, Role},
        ids::TemplateId,
        invalid::Invalid,
        page::{Page, PageRequest},
        template::{
            Kind, Source, Target, Validation, diff, emit, readable, storable, validate,
            view::{Comparison, Origin, Revision, Template, TemplateDetail, TemplateFilter},
        },
        time,
    },
    store::{self, audit, templates::NewRevision},
};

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

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Compared {
    /// The revision of this template. By default, the latest.
    pub revision: Option<i32>,
    /// The id of the template to compare it with. By default, itself.
    pub with: Option<String>,
    /// That one's revision. By default its latest, or within one template the revision before.
    pub with_revision: Option<i32>,
}

impl Actor {
    fn sees_secrets(&self) -> bool {
        self.role >= Role::Editor
    }

    fn may_read(&self, source: String) -> String {
        if self.sees_secrets() { source } else { readable(&source) }
    }
}

fn message(message: Option<&str>) -> Result<Option<&str>> {
    match message.map(str::trim).filter(|message| !message.is_empty()) {
        Some(long) if long.chars().count() > 1_000 => {
            Err(Invalid::field("message", "must be at most 1,000 characters").into())
        }
        message => Ok(message),
    }
}

/// Reading and checking a text can take long enough to hold up other requests.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    Ok(tokio::task::spawn_blocking(work).await?)
}

impl App {
    pub async fn templates(
        &self,
        actor: &Actor,
        filter: &TemplateFilter,
        request: &PageRequest,
    ) -> Result<Page<Template>> {
        let mut conn = self.conn().await?;
        let cluster = cluster_parameter(&mut conn, filter.cluster.as_deref()).await?;
        let templates = store::templates::list(&mut conn, filter, cluster, request.after()?, request.rows()).await?;
        let readable =
            templates.into_iter().map(|template| Template { source: actor.may_read(template.source), ..template });
        Ok(request.page(readable.collect(), |template| (template.name.clone(), template.id)))
    }

    /// With its secrets.
    async fn whole_template(&self, id: &str) -> Result<Template> {
        let missing = || Error::missing("template with the id", id);
        let id = TemplateId(id.parse().map_err(|_| missing())?);
        store::templates::load(&mut *self.conn().await?, &[id]).await?.pop().ok_or_else(missing)
    }

    /// With its secrets. By default, the latest.
    async fn whole_revision(&self, template: &Template, number: Option<i32>) -> Result<Revision> {
        let number = number.unwrap_or(template.latest_revision);
        let found = store::templates::revisions(&mut *self.conn().await?, template.id, number, 1).await?.pop();
        found
            .filter(|revision| revision.number == number)
            .ok_or_else(|| Error::NotFound(format!("{} has no revision {number}.", template.name)))
    }

    pub async fn template(&self, actor: &Actor, id: &str) -> Result<TemplateDetail> {
        let template = self.whole_template(id).await?;
        let source = template.source.clone();
        let validation = off_thread(move || validate(&source, &Target::default())).await?;
        let mut conn = self.conn().await?;
        let mut live = None;
        if let Some(cluster) = template.cluster_id {
            live = store::templates::live(&mut conn, cluster, Some(template.id)).await?.pop();
        }
        let live = live.unwrap_or_default();
        let image_changes = store::rollouts::image_changes(&mut conn, Some(template.id), Default::default()).await?;
        Ok(TemplateDetail {
            settings: validation.documents.into_iter().flat_map(|document| document.settings).collect(),
            warnings: validation.warnings,
            resolved: live.resolved,
            problems: live.problems,
            command: Kind::named(&template.kind).and_then(Kind::file).map(|file| file.command),
            image_changes: image_changes.into_iter().map(|(_, change)| change).collect(),
            template: Template { source: actor.may_read(template.source), ..template },
        })
    }

    /// Newest first.
    pub async fn revisions(&self, actor: &Actor, id: &str, request: &PageRequest) -> Result<Page<Revision>> {
        let template = self.whole_template(id).await?;
        let newest = request.after::<i32>()?.map_or(i32::MAX, |after| after.saturating_sub(1));
        let revisions =
            store::templates::revisions(&mut *self.conn().await?, template.id, newest, request.rows()).await?;
        let readable =
            revisions.into_iter().map(|revision| Revision { source: actor.may_read(revision.source), ..revision });
        Ok(request.page(readable.collect(), |revision| revision.number))
    }

    /// By default, the latest.
    pub async fn revision(&self, actor: &Actor, id: &str, number: Option<i32>) -> Result<Revision> {
        let revision = self.whole_revision(&self.whole_template(id).await?, number).await?;
        Ok(Revision { source: actor.may_read(revision.source), ..revision })
    }

    /// A file's name, and a revision's text for Git.
    pub async fn export_template(&self, actor: &Actor, id: &str, number: Option<i32>) -> Result<(String, String)> {
        let document = Source::read_one(&self.revision(actor, id, number).await?.source)?;
        Ok((document.file_name(), document.export()))
    }

    pub async fn compare_templates(&self, actor: &Actor, id: &str, compared: &Compared) -> Result<Comparison> {
        let template = self.whole_template(id).await?;
        let new = self.whole_revision(&template, compared.revision).await?;
        let other = self.whole_template(compared.with.as_deref().unwrap_or(id)).await?;
        let earlier = (other.id == template.id).then_some((new.number - 1).max(1));
        let old = self.whole_revision(&other, compared.with_revision.or(earlier)).await?;
        let [old, new] = [Source::read_one(&old.source)?, Source::read_one(&new.source)?]
            .map(|document| document.defaulted(&Target::default()));
        let text = |manifest| emit(manifest, !actor.sees_secrets());
        Ok(Comparison { fields: diff::fields(&old, &new), diff: diff::unified(&text(&old), &text(&new)) })
    }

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
            Err(errors) => return Ok(Validation { errors, ..Validation::default() }),
        };
        let mut notes = Vec::new();
        if let Some(cluster) = cluster {
            (target.crds, notes) = self.recent_crds(&self.named_cluster(cluster).await?, &read).await;
        }
        let mut validation = off_thread(move || read.validate(&target)).await?;
        validation.notes.extend(notes);
        Ok(validation)
    }

    async fn require_valid(&self, source: &str, cluster: Option<&str>) -> Result<Validation> {
        let validation = self.validate_templates(source, cluster, Target::default()).await?;
        if validation.valid { Ok(validation) } else { Err(validation.errors.into()) }
    }

    /// Stores every template of a text, or none.
    pub async fn create_templates(&self, actor: &Actor, new: &NewTemplates) -> Result<CreatedTemplates> {
        let message = message(new.message.as_deref())?;
        let validation = self.require_valid(&new.source, new.cluster.as_deref()).await?;
        let documents = Source::read(&new.source)?.documents;
        let mut tx = self.db.begin().await?;
        let cluster = cluster_parameter(&mut tx, new.cluster.as_deref()).await?;
        let mut created = Vec::new();
        if let Some(cluster) = cluster {
            store::leases::lock(&mut tx, cluster).await?;
        }
        for document in &documents {
            let template = store::templates::lock_named(&mut tx, cluster, document.kind.name, document.name()).await?;
            if template.latest_revision > 0 && template.archived_at.is_none() {
                return Err(Error::Conflict(format!(
                    "The cluster already has {}, as the template {}. Edit that one.",
                    document.title(),
                    template.id
                )));
            }
            let revision = NewRevision {
                origin: Origin::Edited,
                author: Some(&actor.name),
                message,
                source: &document.text,
                at: time::now(),
            };
            let number = store::templates::add_revision(&mut tx, template.id, revision).await?;
            // A cluster's first file says what its nodes were made from all along.
            if let Some(cluster) = cluster.filter(|_| number == 1) {
                files::put_in_effect(&mut tx, cluster, (template.id, number), document, Default::default()).await?;
            }
            audit::record(&mut tx, actor, "template.create", &document.title()).await?;
            created.extend(store::templates::load(&mut tx, &[template.id]).await?);
        }
        tx.commit().await?;
        Ok(CreatedTemplates {
            first: created.remove(0),
            others: created,
            warnings: validation.warnings,
            notes: validation.notes,
        })
    }

    pub async fn copy_template(&self, actor: &Actor, id: &str, copy: &TemplateCopy) -> Result<CreatedTemplates> {
        let template = self.whole_template(id).await?;
        let revision = self.whole_revision(&template, copy.revision).await?;
        let document = Source::read_one(&Source::read_one(&revision.source)?.export())?;
        let place = template.cluster.map(|cluster| format!(" in {cluster}")).unwrap_or_default();
        let new = NewTemplates {
            cluster: copy.cluster.clone(),
            source: document
                .renamed(copy.name.as_deref().unwrap_or(&template.name))
                .ok_or_else(|| Invalid::field("name", "follows from this file's content"))?,
            message: Some(format!("Copied from revision {} of {}{place}", revision.number, template.name)),
        };
        self.create_templates(actor, &new).await
    }

    /// Adds a revision, unless the text is that of the latest one.
    pub async fn edit_template(&self, actor: &Actor, id: &str, edit: &TemplateEdit) -> Result<Revision> {
        let (template, message) = (self.whole_template(id).await?, message(edit.message.as_deref())?);
        self.require_valid(&edit.source, template.cluster_id.map(|id| id.to_string()).as_deref()).await?;
        let (mut document, source) = (Source::read_one(&edit.source)?, storable(&edit.source));
        if template.cluster.is_some() {
            document.belongs_to(&template.name);
        }
        if document.kind.name != template.kind || template.cluster.is_some() && document.name() != template.name {
            let field = if document.kind.name == template.kind { "metadata.name" } else { "kind" };
            return Err(document
                .remark(field, "cannot change, since that would be another object. Make a copy")
                .into());
        }
        let mut tx = self.db.begin().await?;
        let mut number = store::templates::lock(&mut tx, template.id).await?.latest_revision;
        if number != edit.base_revision {
            return Err(Error::Conflict(format!(
                "This edit began from revision {}, and the latest is now {number}. Take in what has changed, then save again.",
                edit.base_revision
            )));
        }
        if template.source != source || template.latest_revision != number {
            let revision = NewRevision {
                origin: Origin::Edited,
                author: Some(&actor.name),
                message,
                source: &source,
                at: time::now(),
            };
            number = store::templates::add_revision(&mut tx, template.id, revision).await?;
            store::templates::rename(&mut tx, template.id, document.name()).await?;
            audit::record(&mut tx, actor, "template.edit", &format!("{}, revision {number}", document.title())).await?;
        }
        tx.commit().await?;
        self.whole_revision(&template, Some(number)).await
    }

    /// Hides a template, or brings it back. The cluster's object is not touched.
    pub async fn archive_template(&self, actor: &Actor, id: &str, archived: bool) -> Result<Template> {
        let template = self.whole_template(id).await?;
        let mut tx = self.db.begin().await?;
        store::templates::set_archived(&mut tx, template.id, archived).await?;
        let action = if archived { "template.archive" } else { "template.restore" };
        audit::record(&mut tx, actor, action, &format!("{} {}", template.kind, template.name)).await?;
        tx.commit().await?;
        self.whole_template(id).await
    }
}
