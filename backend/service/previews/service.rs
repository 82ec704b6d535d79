//! Making and reading previews.

use serde::Deserialize;
use utoipa::ToSchema;

use crate::collect::clouds::aws::selectors;
use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::session::Session;
use crate::domain::access::actor::Actor;
use crate::domain::base::ids::{self, PreviewId};
use crate::domain::base::invalid::Invalid;
use crate::domain::base::time;
use crate::domain::clusters::cluster::{Cluster, Source as ClusterSource};
use crate::domain::observations::observation::Content;
use crate::domain::previews::step::Step;
use crate::domain::previews::view::{Action, DryRun, Impact, Preview};
use crate::domain::previews::{assess, remarks};
use crate::domain::templates::check::Target;
use crate::domain::templates::conversion::terms::Selectors;
use crate::domain::templates::document::{Document, Source};
use crate::domain::templates::file::storable;
use crate::domain::templates::kinds::{self, typhoon};
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::resolved::Resolved;
use crate::domain::templates::view::Origin;
use crate::service::accounts::service::refusal;
use crate::service::app::App;
use crate::service::previews::sealing;
use crate::service::shared::error::{Error, Result};
use crate::service::templates::{connection, message, off_thread};
use crate::store;
use crate::store::previews::Stored;

/// Either `cluster` and `source`, or `template`.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"cluster": "prod", "source": "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata:\n  name: general\n"})))]
pub struct PreviewRequest {
    /// A cluster's name or id. By default, that of `template`.
    pub cluster: Option<String>,
    /// One document or several, at most 1 MiB.
    pub source: Option<String>,
    /// A template's id.
    pub template: Option<String>,
    /// By default, the latest. An earlier one rolls back.
    pub revision: Option<i32>,
    /// Previews deleting the objects.
    #[serde(default)]
    pub delete: bool,
    /// For the revisions that applying makes.
    pub message: Option<String>,
    /// For a reply that is to be shared: it then has only what a viewer sees, whatever the caller's role.
    #[serde(default)]
    pub hide_secrets: bool,
}

/// A preview in the making.
struct Draft<'a> {
    app: &'a App,
    cluster: Cluster,
    /// The error says why the cluster cannot be asked.
    session: Result<Session, String>,
    /// The name of the template that was asked for.
    template: Option<String>,
    /// Why an object that the cluster should have given is only its last known state.
    unread_because: Option<String>,
    preview: Preview,
}

impl App {
    pub async fn create_preview(&self, actor: &Actor, request: &PreviewRequest) -> Result<Preview> {
        let mut message = message(request.message.as_deref())?.map(str::to_owned);
        let (mut cluster, mut revision, mut notes) = (request.cluster.clone(), None, Vec::new());
        let mut name = None;
        let source = match (&request.source, &request.template) {
            (Some(source), None) => source.clone(),
            (None, Some(id)) => {
                let template = self.whole_template(id).await?;
                let chosen = self.whole_revision(&template, request.revision).await?;
                let live = self
                    .whole_revision(&template, template.live_revision)
                    .await?;
                if live.number > chosen.number && live.origin == Origin::Observed && !request.delete
                {
                    let by = live
                        .author
                        .map(|author| format!(" by {author}"))
                        .unwrap_or_default();
                    notes.push(Invalid::new(format!(
                        "This undoes revision {}, which was made in the cluster{by}.",
                        live.number
                    )));
                }
                let is_latest = chosen.number == template.latest_revision;
                message = message.or(if is_latest || chosen.live_at.is_none() {
                    chosen.message
                } else {
                    Some(format!("Roll back to revision {}", chosen.number))
                });
                (cluster, revision) = (
                    cluster.or(template.cluster_id.map(|id| id.to_string())),
                    Some(chosen.number),
                );
                name = Some(template.name);
                chosen.source
            }
            _ => {
                return Err(
                    Invalid::field("source", "or template must be given, and not both").into(),
                );
            }
        };
        let cluster = self
            .named_cluster(
                &cluster
                    .ok_or_else(|| Invalid::field("cluster", "is required; a draft has none"))?,
            )
            .await?;
        let preview = Preview {
            id: ids::fresh(),
            cluster: cluster.name.clone(),
            cluster_id: cluster.id,
            revision,
            message,
            created_by: actor.name.clone(),
            created_at: time::now(),
            valid: false,
            errors: Vec::new(),
            warnings: Vec::new(),
            notes,
            checked_against_crd: false,
            dry_run: DryRun::Skipped,
            impact: Impact::default(),
            outcome: None,
        };
        let session = self.open_session(&cluster).await;
        let mut draft = Draft {
            app: self,
            session,
            cluster,
            template: name,
            unread_because: None,
            preview,
        };
        let planned = draft.plan(actor, source.clone(), request.delete).await?;
        let steps = if draft.preview.errors.is_empty() {
            draft.assess(planned).await?
        } else if draft.preview.dry_run == DryRun::Failed {
            // The cluster's refusal may quote a secret of the live object, which only the steps know of.
            planned
        } else {
            Vec::new()
        };
        draft.preview.valid = draft.preview.errors.is_empty();
        draft
            .preview
            .warnings
            .extend(self.edits_left_out(&steps).await?);
        let stored = Stored {
            preview: draft.preview,
            source: storable(&source),
            steps,
            withheld: None,
        };
        self.store_preview(&mut *self.conn().await?, &stored)
            .await?;
        sealing::shown(stored, request.hide_secrets || !actor.sees_secrets())
    }

    pub async fn stored_preview(&self, id: &str) -> Result<Stored> {
        let missing = || Error::missing("preview with the id", id);
        let id = PreviewId(id.parse().map_err(|_| missing())?);
        self.open_preview(&mut *self.conn().await?, id)
            .await?
            .ok_or_else(missing)
    }

    pub async fn preview(&self, actor: &Actor, id: &str) -> Result<Preview> {
        sealing::shown(self.stored_preview(id).await?, !actor.sees_secrets())
    }

    /// A file's name, and the text that was previewed: for Git if it can be read, else as it was typed.
    pub async fn export_preview(&self, actor: &Actor, id: &str) -> Result<(String, String)> {
        let source = self.stored_preview(id).await?.source;
        let (name, text) = match Source::read(&source).map(|read| read.documents).as_deref() {
            Ok([only]) => (only.file_name(), only.export()),
            Ok(several) => (
                "templates.yaml".to_owned(),
                several
                    .iter()
                    .map(Document::export)
                    .collect::<Vec<_>>()
                    .join("---\n"),
            ),
            Err(_) => ("templates.yaml".to_owned(), source),
        };
        Ok((name, actor.may_read(text)))
    }
}

impl Draft<'_> {
    /// The steps in the order in which they are applied, unless there are errors.
    async fn plan(&mut self, actor: &Actor, source: String, deletes: bool) -> Result<Vec<Step>> {
        let read = match off_thread(move || Source::read(&source)).await? {
            Ok(read) => read,
            Err(errors) => {
                self.preview.errors = errors;
                return Ok(Vec::new());
            }
        };
        let (crds, notes) = connection::crds(&self.session, &read).await;
        let target = Target {
            crds,
            is_final: true,
            ..Target::default()
        };
        let (validation, mut read, target) =
            off_thread(move || (read.validate(&target), read, target)).await?;
        self.preview.checked_against_crd = validation
            .documents
            .iter()
            .all(|document| document.checked_against_crd);
        self.preview
            .notes
            .extend(validation.notes.into_iter().chain(notes));
        // What is to be deleted need not be valid.
        if !deletes {
            (self.preview.errors, self.preview.warnings) = (validation.errors, validation.warnings);
        }
        let nameless = read
            .documents
            .iter()
            .filter(|document| !document.has_name());
        self.preview.errors.extend(
            nameless.map(|document| {
                document.remark("metadata.name", "must name an object in a preview")
            }),
        );
        if !self.preview.errors.is_empty() {
            return Ok(Vec::new());
        }
        read.documents.sort_by_key(|document| {
            if deletes {
                usize::MAX - kinds::rank(document.kind)
            } else {
                kinds::rank(document.kind)
            }
        });
        let known =
            store::templates::live(&mut *self.app.conn().await?, self.cluster.id, None).await?;
        for document in read
            .documents
            .iter_mut()
            .filter(|document| document.kind.file().is_some())
        {
            let same = known
                .iter()
                .find(|live| typhoon::is_same_file(&live.manifest, &document.value));
            self.template
                .as_deref()
                .or(same.map(LiveObject::name))
                .into_iter()
                .for_each(|name| document.belongs_to(name));
        }
        let may_write = self.app.may_apply(actor, &self.cluster).is_ok();
        let mut steps = Vec::new();
        for document in &read.documents {
            let mut step = Step::new(document, self.live(document).await?, &target, deletes);
            let known = store::templates::find(
                &mut *self.app.conn().await?,
                self.cluster.id,
                &step.kind,
                &step.name,
            )
            .await?;
            (step.template_id, step.base_revision) =
                known.map_or((None, 0), |(id, latest)| (Some(id), latest));
            match &step.before {
                Some(live) if live.deleting_at.is_some() => self.preview.errors.push(document.remark(
                    "metadata.name",
                    "is being deleted from the cluster, which no change can stop. Create it again once it has gone",
                )),
                _ if deletes && step.is_file() => {
                    self.preview.errors.push(Invalid::new("A file is in no cluster. Archive its template instead."))
                }
                None if deletes => self.preview.errors.push(document.remark("metadata.name", "is not in the cluster")),
                _ => {}
            }
            if may_write
                && !step.is_file()
                && self.preview.errors.is_empty()
                && step.action() != Action::None
            {
                self.try_out(document, &mut step).await;
            }
            if document.kind.group() == "karpenter.k8s.aws" {
                self.resolve(document, &mut step).await?;
            }
            steps.push(step);
        }
        Ok(steps)
    }

    /// The cluster's object: now if it can be asked, else as it was last seen.
    async fn live(&mut self, document: &Document) -> Result<Option<LiveObject>> {
        if let Some(api) = document.kind.api() {
            let why = match &self.session {
                Ok(session) => match session
                    .template(api, document.version(), document.name())
                    .await
                {
                    Ok(live) => return Ok(live),
                    Err(Fault::NotFound) => {
                        self.preview.errors.push(document.remark(
                            "apiVersion",
                            "is not served by the cluster. Is this release of Karpenter installed?",
                        ));
                        return Ok(None);
                    }
                    Err(fault) => fault.to_string(),
                },
                Err(why) => why.clone(),
            };
            self.preview.notes.push(Invalid::new(format!(
                "{} was compared with its last known state. {why}",
                document.title()
            )));
            if self.cluster.source != ClusterSource::Demo {
                self.unread_because = Some(why);
            }
        }
        let known =
            store::templates::live(&mut *self.app.conn().await?, self.cluster.id, None).await?;
        let own = known.into_iter().find(|live| {
            live.manifest["kind"] == document.kind.name && live.name() == document.name()
        });
        Ok(own.map(|live| self.app.open_object(live, &document.value)))
    }

    /// Asks the cluster's AWS account what the selectors will select, where the class's status does not say.
    async fn resolve(&mut self, document: &Document, step: &mut Step) -> Result<()> {
        let mut selectors = Selectors::of(
            document,
            self.cluster
                .version
                .as_deref()
                .and_then(|version| version.parse().ok()),
        );
        let Resolved {
            subnets,
            security_groups,
            images,
        } = &step.resolved;
        for (terms, known) in [
            (&mut selectors.subnets, subnets),
            (&mut selectors.groups, security_groups),
            (&mut selectors.images, images),
        ] {
            terms.retain(|_| known.is_none() && step.after.is_some());
        }
        let tenancies =
            store::accounts::inventories::tenancies(&mut *self.app.conn().await?).await?;
        let Some(tenancy) = tenancies
            .iter()
            .find(|tenancy| tenancy.cluster_id == self.cluster.id && !tenancy.region.is_empty())
        else {
            return Ok(());
        };
        let asked = async {
            let client = self
                .app
                .aws_client(
                    &self.app.account(&tenancy.account_id.to_string()).await?,
                    &tenancy.region,
                )
                .await?;
            selectors::resolve(&client, &selectors)
                .await
                .map_err(refusal)
        };
        match asked.await {
            Ok(mut found) => {
                for (title, _) in found
                    .groups()
                    .into_iter()
                    .filter(|(_, selected)| selected.is_empty())
                {
                    self.preview.warnings.push(document.remark(
                        "spec",
                        format!(
                            "selects no {} in {}, so it can launch nothing",
                            title.to_lowercase(),
                            tenancy.region
                        ),
                    ));
                }
                let known = &mut step.resolved;
                for (known, found) in [
                    (&mut known.subnets, &mut found.subnets),
                    (&mut known.security_groups, &mut found.security_groups),
                    (&mut known.images, &mut found.images),
                ] {
                    // With nothing selected, Karpenter replaces nothing.
                    *known = known
                        .take()
                        .or(found.take().filter(|selected| !selected.is_empty()));
                }
            }
            Err(error) => self.preview.notes.push(Invalid::new(format!(
                "The selectors of {} were not resolved. {error}",
                document.title()
            ))),
        }
        Ok(())
    }

    async fn try_out(&mut self, document: &Document, step: &mut Step) {
        let Ok(session) = &self.session else { return };
        let Some(api) = document.kind.api() else {
            return;
        };
        match session.write(api, step, true).await {
            Ok(answer) => {
                self.preview.dry_run = DryRun::Passed;
                if let Some(Content::Template(live)) = answer.map(|sighting| sighting.content) {
                    step.after = Some(live.manifest);
                }
            }
            Err(Fault::Refused(400..500, why)) => {
                self.preview.dry_run = DryRun::Failed;
                self.preview.errors.push(document.remark(
                    "spec",
                    format!("was refused by the cluster in a dry run: {why}"),
                ));
            }
            Err(fault) => self.preview.notes.push(Invalid::new(format!(
                "{} had no dry run. {}",
                document.title(),
                fault.of_write()
            ))),
        }
    }

    async fn assess(&mut self, steps: Vec<Step>) -> Result<Vec<Step>> {
        let mut fleet = self.app.fleet_for(self.cluster.id, &steps).await?;
        let guards = match &self.session {
            _ if steps.iter().all(Step::is_file) => Ok(Vec::new()),
            Ok(session) => session.guards().await.map_err(|fault| fault.to_string()),
            Err(why) => Err(why.clone()),
        };
        match guards {
            Ok(guards) => fleet.guards = Some(guards),
            Err(why) => self.preview.notes.push(Invalid::new(format!(
                "PodDisruptionBudgets were not checked. {why}"
            ))),
        }
        // The collector may not have noticed yet that the cluster is gone.
        if let Some(why) = &self.unread_because
            && fleet.doubts.is_empty()
        {
            fleet
                .doubts
                .push(format!("The cluster could not be asked. {why}"));
        }
        self.preview
            .warnings
            .extend(remarks::warnings(&steps, &fleet));
        let (impact, steps) = off_thread(move || (assess::assess(&steps, &fleet), steps)).await?;
        self.preview.errors.extend(impact.failures());
        self.preview.impact = impact;
        Ok(steps)
    }
}
