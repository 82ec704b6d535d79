//! Reading templates and their revisions, each caller with as much as their role may see.

use serde::Deserialize;
use serde_json::Value;
use utoipa::IntoParams;

use crate::domain::access::actor::{Actor, Role};
use crate::domain::base::ids::TemplateId;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::page::{Page, PageRequest};
use crate::domain::templates::check::{Target, validate};
use crate::domain::templates::diff;
use crate::domain::templates::document::{Document, Source};
use crate::domain::templates::kind::TemplateKind;
use crate::domain::templates::kinds;
use crate::domain::templates::setting::Setting;
use crate::domain::templates::view::{
    Comparison, Revision, Template, TemplateDetail, TemplateFilter, Withheld,
};
use crate::domain::templates::visibility::messages::Censor;
use crate::domain::templates::visibility::text::{hide_text, is_incomplete};
use crate::service::app::App;
use crate::service::nodes::service::look_up;
use crate::service::shared::error::{Error, Result};
use crate::service::templates::off_thread;
use crate::store;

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
    pub fn sees_secrets(&self) -> bool {
        self.role >= Role::Editor
    }

    pub fn may_read(&self, source: String) -> String {
        if self.sees_secrets() {
            source
        } else {
            hide_text(&source)
        }
    }

    /// Cuts a text of a reply down to what this actor may see.
    fn screen(&self, source: &mut String, withheld: &mut Option<Withheld>) {
        if self.sees_secrets() {
            return;
        }
        let shown = hide_text(source);
        if shown != *source || withheld.is_some() {
            *source = shown;
            *withheld = Some(Withheld::Role);
        }
    }
}

/// What a text comes to.
struct Review {
    settings: Vec<Setting>,
    warnings: Vec<Invalid>,
}

fn review(whole: &str, hides_secrets: bool) -> Review {
    let mut warnings = validate(whole, &Target::default()).warnings;
    let mut shown = whole.to_owned();
    if hides_secrets {
        let censor = Censor::new(whole, []);
        warnings
            .iter_mut()
            .for_each(|warning| censor.finding(warning));
        shown = hide_text(whole);
    }
    let settings = Source::read_one(&shown)
        .as_ref()
        .map(Document::settings)
        .unwrap_or_default();
    Review { settings, warnings }
}

impl App {
    pub async fn templates(
        &self,
        actor: &Actor,
        filter: &TemplateFilter,
        request: &PageRequest,
    ) -> Result<Page<Template>> {
        let mut conn = self.conn().await?;
        let places = look_up(&mut conn, &filter.cluster, &Default::default()).await?;
        let mut templates = store::templates::list(
            &mut conn,
            filter,
            &places.clusters,
            request.after()?,
            request.rows(),
        )
        .await?;
        self.open_templates(&mut conn, &mut templates).await?;
        for template in &mut templates {
            actor.screen(&mut template.source, &mut template.withheld);
        }
        Ok(request.page(templates, |template| (template.name.clone(), template.id)))
    }

    /// With its secrets.
    pub async fn whole_template(&self, id: &str) -> Result<Template> {
        let missing = || Error::missing("template with the id", id);
        let id = TemplateId(id.parse().map_err(|_| missing())?);
        let mut conn = self.conn().await?;
        let mut found = store::templates::load(&mut conn, &[id]).await?;
        self.open_templates(&mut conn, &mut found).await?;
        found.pop().ok_or_else(missing)
    }

    /// With its secrets. By default, the latest.
    pub async fn whole_revision(
        &self,
        template: &Template,
        number: Option<i32>,
    ) -> Result<Revision> {
        let number = number.unwrap_or(template.latest_revision);
        let found = self
            .open_revisions(&mut *self.conn().await?, template.id, number, 1)
            .await?
            .pop();
        found
            .filter(|revision| revision.number == number)
            .ok_or_else(|| Error::NotFound(format!("{} has no revision {number}.", template.name)))
    }

    pub async fn template(&self, actor: &Actor, id: &str) -> Result<TemplateDetail> {
        let mut template = self.whole_template(id).await?;
        let whole = template.source.clone();
        let hides_secrets = !actor.sees_secrets();
        let Review { settings, warnings } =
            off_thread(move || review(&whole, hides_secrets)).await?;
        actor.screen(&mut template.source, &mut template.withheld);

        let mut conn = self.conn().await?;
        let mut live = None;
        if let Some(cluster) = template.cluster_id {
            live = store::templates::live(&mut conn, cluster, Some(template.id))
                .await?
                .pop();
        }
        let live = self.open_object(live.unwrap_or_default(), &Value::Null);
        let image_changes = store::templates::rollouts::image_changes(
            &mut conn,
            Some(template.id),
            Default::default(),
        )
        .await?;
        let command = kinds::named(&template.kind)
            .and_then(TemplateKind::file)
            .map(|file| file.command);
        Ok(TemplateDetail {
            settings,
            warnings,
            problems: if hides_secrets {
                live.shown_problems()
            } else {
                live.problems
            },
            resolved: live.resolved,
            command: if is_incomplete(&template.source) {
                None
            } else {
                command
            },
            image_changes: image_changes
                .into_iter()
                .map(|(_, change)| change)
                .collect(),
            template,
        })
    }

    /// Newest first.
    pub async fn revisions(
        &self,
        actor: &Actor,
        id: &str,
        request: &PageRequest,
    ) -> Result<Page<Revision>> {
        let template = self.whole_template(id).await?;
        let newest = request
            .after::<i32>()?
            .map_or(i32::MAX, |after| after.saturating_sub(1));
        let mut revisions = self
            .open_revisions(
                &mut *self.conn().await?,
                template.id,
                newest,
                request.rows(),
            )
            .await?;
        for revision in &mut revisions {
            actor.screen(&mut revision.source, &mut revision.withheld);
        }
        Ok(request.page(revisions, |revision| revision.number))
    }

    /// By default, the latest.
    pub async fn revision(&self, actor: &Actor, id: &str, number: Option<i32>) -> Result<Revision> {
        let mut revision = self
            .whole_revision(&self.whole_template(id).await?, number)
            .await?;
        actor.screen(&mut revision.source, &mut revision.withheld);
        Ok(revision)
    }

    /// A file's name, and a revision's text for Git.
    pub async fn export_template(
        &self,
        actor: &Actor,
        id: &str,
        number: Option<i32>,
    ) -> Result<(String, String)> {
        let revision = self
            .whole_revision(&self.whole_template(id).await?, number)
            .await?;
        let document = Source::read_one(&revision.source)?;
        Ok((document.file_name(), actor.may_read(document.export())))
    }

    pub async fn compare_templates(
        &self,
        actor: &Actor,
        id: &str,
        compared: &Compared,
    ) -> Result<Comparison> {
        let template = self.whole_template(id).await?;
        let new = self.whole_revision(&template, compared.revision).await?;
        let other = self
            .whole_template(compared.with.as_deref().unwrap_or(id))
            .await?;
        let earlier = (other.id == template.id).then_some((new.number - 1).max(1));
        let old = self
            .whole_revision(&other, compared.with_revision.or(earlier))
            .await?;

        let withheld = old.withheld.or(new.withheld);
        let manifest = |revision: Revision| -> Result<Value> {
            // A secret that one side lacks is not known to differ.
            let text = if withheld.is_some() {
                hide_text(&revision.source)
            } else {
                revision.source
            };
            Ok(Source::read_one(&text)?.defaulted(&Target::default()))
        };
        let old = manifest(old)?;
        let new = manifest(new)?;
        let hides_secrets = !actor.sees_secrets();
        Ok(Comparison {
            fields: if hides_secrets {
                diff::shown_fields(&old, &new)
            } else {
                diff::fields(&old, &new)
            },
            diff: diff::of_manifests(Some(&old), Some(&new), hides_secrets),
            withheld,
        })
    }
}
