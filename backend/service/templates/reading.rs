//! Reads templates and their revisions. Each reader gets as much of a text as their role may see.

use serde_json::Value;
use tokio::task::spawn_blocking;

use crate::domain::access::scope::Scope;
use crate::domain::base::filter::AnyOf;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::page::{Page, PageRequest};
use crate::domain::base::time::Time;
use crate::domain::templates::check::{Target, validate};
use crate::domain::templates::document::Source;
use crate::domain::templates::setting::Setting;
use crate::domain::templates::view::{
    Comparison, Revision, Rollout, Template, TemplateDetail, TemplateFilter, Withheld,
};
use crate::domain::templates::visibility::messages::Censor;
use crate::domain::templates::visibility::text::{hide_text, is_incomplete};
use crate::domain::templates::{diff, kinds};
use crate::service::shared::download::Download;
use crate::service::shared::error::Result;
use crate::service::shared::places;
use crate::service::templates::requests::Compared;
use crate::service::templates::screening::{readable_text, screen};
use crate::service::templates::service::Templates;
use crate::store;
use crate::store::templates::rollouts;

impl Templates {
    /// Lists templates by name.
    pub async fn list(
        &self,
        scope: &Scope,
        filter: &TemplateFilter,
        request: &PageRequest,
    ) -> Result<Page<Template>> {
        let mut conn = self.db.reads.acquire().await?;
        let chosen = places::resolve(&mut conn, scope, &filter.cluster, &AnyOf::default()).await?;
        let mut templates = store::templates::list(
            &mut conn,
            filter,
            &chosen.clusters,
            request.after()?,
            request.rows(),
        )
        .await?;

        self.sealer
            .open_templates(&mut conn, &mut templates)
            .await?;
        for template in &mut templates {
            screen(scope, &mut template.source, &mut template.withheld);
        }
        Ok(request.page(templates, |template| (template.name.clone(), template.id)))
    }

    pub async fn get(&self, scope: &Scope, id: &str) -> Result<TemplateDetail> {
        let mut conn = self.db.reads.acquire().await?;
        let mut template = self.sealer.load_template(&mut conn, id).await?;
        let mut stored_object = None;
        if let Some(cluster) = template.cluster_id {
            stored_object = store::templates::live(&mut conn, cluster, Some(template.id))
                .await?
                .pop();
        }
        let mut image_changes = Vec::new();
        for (_, change) in
            rollouts::image_changes(&mut conn, Some(template.id), Time::UNIX_EPOCH).await?
        {
            image_changes.push(change);
        }
        drop(conn);

        let whole_text = template.source.clone();
        let reader = scope.clone();
        let review = spawn_blocking(move || review(&reader, &whole_text)).await?;
        screen(scope, &mut template.source, &mut template.withheld);

        let live = self
            .sealer
            .open_object(stored_object.unwrap_or_default(), &Value::Null);
        let problems = if scope.sees_secrets() {
            live.problems
        } else {
            live.shown_problems()
        };
        Ok(TemplateDetail {
            settings: review.settings,
            warnings: review.warnings,
            problems,
            resolved: live.resolved,
            command: command_of(&template),
            image_changes,
            template,
        })
    }

    /// Lists a template's revisions, newest first.
    pub async fn revisions(
        &self,
        scope: &Scope,
        id: &str,
        request: &PageRequest,
    ) -> Result<Page<Revision>> {
        let mut conn = self.db.reads.acquire().await?;
        let template = self.sealer.load_template(&mut conn, id).await?;
        let newest = match request.after::<i32>()? {
            Some(last_sent) => last_sent.saturating_sub(1),
            None => i32::MAX,
        };

        let mut revisions = self
            .sealer
            .load_revisions(&mut conn, template.id, newest, request.rows())
            .await?;
        for revision in &mut revisions {
            screen(scope, &mut revision.source, &mut revision.withheld);
        }
        Ok(request.page(revisions, |revision| revision.number))
    }

    /// One revision of a template. By default it is the latest.
    pub async fn revision(&self, scope: &Scope, id: &str, number: Option<i32>) -> Result<Revision> {
        let mut revision = self.whole_revision(id, number).await?;
        screen(scope, &mut revision.source, &mut revision.withheld);
        Ok(revision)
    }

    /// A revision's text in the form that belongs in Git.
    pub async fn export(&self, scope: &Scope, id: &str, number: Option<i32>) -> Result<Download> {
        let revision = self.whole_revision(id, number).await?;
        let document = Source::read_one(&revision.source)?;
        Ok(Download {
            file_name: document.file_name(),
            text: readable_text(scope, document.export()),
        })
    }

    async fn whole_revision(&self, id: &str, number: Option<i32>) -> Result<Revision> {
        let mut conn = self.db.reads.acquire().await?;
        let template = self.sealer.load_template(&mut conn, id).await?;
        self.sealer
            .load_revision(&mut conn, &template, number)
            .await
    }

    /// A template's text, with the texts of the pools and the class that must be converted with it.
    pub async fn family(&self, scope: &Scope, id: &str) -> Result<String> {
        let mut conn = self.db.reads.acquire().await?;
        let template = self.sealer.load_template(&mut conn, id).await?;
        let document = Source::read_one(&template.source)?;
        let mut texts = vec![readable_text(scope, document.export())];

        let mut others = Vec::new();
        if let Some(cluster) = template.cluster_id {
            let any = TemplateFilter::default();
            others = store::templates::list(&mut conn, &any, &AnyOf::one(cluster), None, i64::MAX)
                .await?;
            others.retain(|other| other.id != template.id);
            self.sealer.open_templates(&mut conn, &mut others).await?;
        }
        for other in others {
            if let Ok(other) = Source::read_one(&other.source)
                && other.class() == document.class()
            {
                texts.push(readable_text(scope, other.export()));
            }
        }
        Ok(texts.join("---\n"))
    }

    /// Compares two revisions, of one template or of two.
    pub async fn compare(
        &self,
        scope: &Scope,
        id: &str,
        compared: &Compared,
    ) -> Result<Comparison> {
        let mut conn = self.db.reads.acquire().await?;
        let template = self.sealer.load_template(&mut conn, id).await?;
        let new = self
            .sealer
            .load_revision(&mut conn, &template, compared.revision)
            .await?;

        let other_id = compared.with.as_deref().unwrap_or(id);
        let other = self.sealer.load_template(&mut conn, other_id).await?;
        let mut old_number = compared.with_revision;
        if old_number.is_none() && other.id == template.id {
            old_number = Some((new.number - 1).max(1));
        }
        let old = self
            .sealer
            .load_revision(&mut conn, &other, old_number)
            .await?;
        drop(conn);

        let withheld = old.withheld.or(new.withheld);
        let old = manifest_to_compare(old, withheld)?;
        let new = manifest_to_compare(new, withheld)?;
        let hides_secrets = !scope.sees_secrets();
        let fields = if hides_secrets {
            diff::shown_fields(&old, &new)
        } else {
            diff::fields(&old, &new)
        };
        Ok(Comparison {
            fields,
            diff: diff::of_manifests(Some(&old), Some(&new), hides_secrets),
            withheld,
        })
    }

    /// Tells how far a template's revisions have reached its nodes.
    pub async fn rollout(&self, _scope: &Scope, id: &str) -> Result<Rollout> {
        let mut conn = self.db.reads.acquire().await?;
        let id = self.sealer.load_template(&mut conn, id).await?.id;
        let mut revisions = Vec::new();
        for (_, nodes) in rollouts::nodes_by_revision(&mut conn, Some(id)).await? {
            revisions.push(nodes);
        }
        Ok(Rollout {
            revisions,
            rollback_to: rollouts::rollback_to(&mut conn, id).await?,
            last_apply: rollouts::forecast(&mut conn, None, Some(id)).await?,
        })
    }
}

/// What a text comes to, as far as its reader may know.
struct Review {
    settings: Vec<Setting>,
    warnings: Vec<Invalid>,
}

fn review(scope: &Scope, whole_text: &str) -> Review {
    let mut warnings = validate(whole_text, &Target::default()).warnings;
    if !scope.sees_secrets() {
        let censor = Censor::new(whole_text, []);
        for warning in &mut warnings {
            censor.finding(warning);
        }
    }
    let shown_text = readable_text(scope, whole_text.to_owned());
    let settings = match Source::read_one(&shown_text) {
        Ok(document) => document.settings(),
        Err(_) => Vec::new(),
    };
    Review { settings, warnings }
}

/// The command that puts a file into effect. A text that lacks its secrets must not be used so.
fn command_of(template: &Template) -> Option<&'static str> {
    if is_incomplete(&template.source) {
        return None;
    }
    let file = kinds::named(&template.kind)?.file()?;
    Some(file.command)
}

/// A secret that one side lacks is not known to differ. So if either side's are `withheld`, both
/// are compared without theirs.
fn manifest_to_compare(revision: Revision, withheld: Option<Withheld>) -> Result<Value> {
    let text = match withheld {
        Some(_) => hide_text(&revision.source),
        None => revision.source,
    };
    Ok(Source::read_one(&text)?.defaulted(&Target::default()))
}
