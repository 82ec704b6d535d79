//! Works out a preview. It checks the text, makes a step for each of its documents, and assesses
//! what the steps will do to the cluster's nodes.

use std::cmp::Reverse;

use tokio::task::spawn_blocking;

use crate::collect::kubernetes::fault::Fault;
use crate::domain::base::invalid::Invalid;
use crate::domain::clusters::cluster::Cluster;
use crate::domain::observations::observation::Content;
use crate::domain::previews::remarks;
use crate::domain::previews::step::Step;
use crate::domain::previews::view::{Action, DryRun, Preview};
use crate::domain::templates::check::Target;
use crate::domain::templates::document::{Document, Source};
use crate::domain::templates::fleet::BlockingPdb;
use crate::domain::templates::kind::Api;
use crate::domain::templates::kinds::{self, typhoon};
use crate::domain::templates::live::LiveObject;
use crate::service::clusters::connector::Connector;
use crate::service::previews::inputs::Inputs;
use crate::service::previews::selectors;
use crate::service::shared::error::Result;
use crate::service::templates::crds::{Contact, fetch_crds};
use crate::service::templates::sealer::Sealer;
use crate::store;
use crate::store::Db;

/// The API group of the classes whose selectors AWS can resolve.
const AWS_CLASSES: &str = "karpenter.k8s.aws";

/// A preview in the making.
pub struct Draft<'a> {
    pub db: &'a Db,
    pub sealer: &'a Sealer,
    pub connector: &'a Connector,
    pub cluster: &'a Cluster,
    pub contact: Contact,
    /// The name of the stored template that the text is of, if it is of one.
    pub template_name: Option<String>,
    /// Whether the objects of the text are to be deleted.
    pub deletes: bool,
    /// A dry run is sent only for someone who could also apply.
    pub may_dry_run: bool,
    /// Why an object that the cluster should have given is only its last known state.
    pub unread_because: Option<String>,
    pub preview: Preview,
}

/// The documents of a text that has no errors, and what they were checked against.
struct CheckedText {
    documents: Vec<Document>,
    target: Target,
}

impl Draft<'_> {
    /// Fills in the preview, and returns the steps that are to be stored with it.
    pub async fn work_out(&mut self, text: String) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        if let Some(checked) = self.check(text).await? {
            steps = self.plan(checked).await?;
        }

        if self.preview.errors.is_empty() {
            self.assess(&steps).await?;
        } else if self.preview.dry_run != DryRun::Failed {
            // After a failed dry run the steps are kept: the cluster's refusal may quote a secret
            // of the live object, which only they know of.
            steps.clear();
        }
        if let Err(why) = &self.contact {
            remarks::give_reason_once(&mut self.preview.notes, why);
        }
        self.preview.valid = self.preview.errors.is_empty();
        Ok(steps)
    }

    /// Reads and validates the text. Returns `None` if it has errors.
    async fn check(&mut self, text: String) -> Result<Option<CheckedText>> {
        let source = match spawn_blocking(move || Source::read(&text)).await? {
            Ok(source) => source,
            Err(errors) => {
                self.preview.errors = errors;
                return Ok(None);
            }
        };
        let found = fetch_crds(&self.contact, &source).await;
        let target = Target {
            crds: found.crds,
            is_final: true,
            ..Target::default()
        };
        let validating = spawn_blocking(move || {
            let validation = source.validate(&target);
            (
                validation,
                CheckedText {
                    documents: source.documents,
                    target,
                },
            )
        });
        let (validation, checked) = validating.await?;

        let preview = &mut self.preview;
        preview.checked_against_crd = validation
            .documents
            .iter()
            .all(|document| document.checked_against_crd);
        preview.notes.extend(validation.notes);
        preview.notes.extend(found.notes);
        // What is to be deleted need not be valid.
        if !self.deletes {
            preview.errors = validation.errors;
            preview.warnings = validation.warnings;
        }
        for document in &checked.documents {
            if !document.has_name() {
                preview
                    .errors
                    .push(document.remark("metadata.name", "must name an object in a preview"));
            }
        }

        if !preview.errors.is_empty() {
            return Ok(None);
        }
        Ok(Some(checked))
    }

    /// Makes the steps, in the order in which they are applied.
    async fn plan(&mut self, checked: CheckedText) -> Result<Vec<Step>> {
        let CheckedText {
            mut documents,
            target,
        } = checked;
        // A class is created before the pools that name it, and is deleted after them.
        if self.deletes {
            documents.sort_by_key(|document| Reverse(kinds::rank(document.kind)));
        } else {
            documents.sort_by_key(|document| kinds::rank(document.kind));
        }

        let mut conn = self.db.acquire().await?;
        let stored_objects = store::templates::live(&mut conn, self.cluster.id, None).await?;
        drop(conn);

        let mut steps = Vec::new();
        for mut document in documents {
            if document.kind.file().is_some() {
                self.name_file(&mut document, &stored_objects);
            }
            let live = self.live_object(&document, &stored_objects).await;
            let step = Step::new(&document, live, &target, self.deletes);
            steps.push(self.complete_step(&document, step).await?);
        }
        Ok(steps)
    }

    /// A file has no name of its own. It takes that of the template that it is a version of.
    fn name_file(&self, document: &mut Document, stored_objects: &[LiveObject]) {
        if let Some(name) = &self.template_name {
            document.belongs_to(name);
            return;
        }
        let same = stored_objects
            .iter()
            .find(|stored| typhoon::is_same_file(&stored.manifest, &document.value));
        if let Some(same) = same {
            document.belongs_to(same.name());
        }
    }

    /// The cluster's object as it is now. If the cluster cannot be asked, it is as it was last
    /// seen.
    async fn live_object(
        &mut self,
        document: &Document,
        stored_objects: &[LiveObject],
    ) -> Option<LiveObject> {
        if let Some(api) = document.kind.api() {
            match self.read_from_cluster(api, document).await {
                Ok(object) => return object,
                Err(why) => self.note_unread(document, why),
            }
        }
        let stored = stored_objects.iter().find(|stored| {
            stored.manifest["kind"] == document.kind.name && stored.name() == document.name()
        })?;
        Some(self.sealer.open_object(stored.clone(), &document.value))
    }

    /// The error says why the cluster could not be asked.
    async fn read_from_cluster(
        &mut self,
        api: &Api,
        document: &Document,
    ) -> Result<Option<LiveObject>, String> {
        let session = self.contact.as_ref().map_err(String::clone)?;
        match session
            .template(api, document.version(), document.name())
            .await
        {
            Ok(object) => Ok(object),
            Err(Fault::NotFound) => {
                let message =
                    "is not served by the cluster. Is this release of Karpenter installed?";
                self.preview
                    .errors
                    .push(document.remark("apiVersion", message));
                Ok(None)
            }
            Err(fault) => Err(fault.to_string()),
        }
    }

    fn note_unread(&mut self, document: &Document, why: String) {
        let note = format!(
            "{} was compared with its last known state. {why}",
            document.title()
        );
        self.preview.notes.push(Invalid::new(note));
        // The demo's last known state is its present one.
        if self.cluster.source != crate::domain::clusters::cluster::Source::Demo {
            self.unread_because = Some(why);
        }
    }

    /// Adds to a step what the database, the cluster and the cloud know of it.
    async fn complete_step(&mut self, document: &Document, mut step: Step) -> Result<Step> {
        let mut conn = self.db.acquire().await?;
        let stored =
            store::templates::find(&mut conn, self.cluster.id, &step.kind, &step.name).await?;
        drop(conn);
        if let Some(template) = stored {
            step.template_id = Some(template.id);
            step.base_revision = template.latest_revision;
        }

        self.preview
            .errors
            .extend(self.why_impossible(document, &step));

        let is_written = !step.is_file() && step.action() != Action::None;
        if is_written && self.may_dry_run && self.preview.errors.is_empty() {
            self.dry_run(document, &mut step).await;
        }
        if document.kind.group() == AWS_CLASSES {
            let logins = &self.connector.logins;
            let findings = selectors::resolve(logins, self.cluster, document, &mut step).await?;
            self.preview.warnings.extend(findings.warnings);
            self.preview.notes.extend(findings.notes);
        }
        Ok(step)
    }

    fn why_impossible(&self, document: &Document, step: &Step) -> Option<Invalid> {
        if step
            .before
            .as_ref()
            .is_some_and(|object| object.deleting_at.is_some())
        {
            let message = "is being deleted from the cluster, which no change can stop. Create it \
                again once it has gone";
            return Some(document.remark("metadata.name", message));
        }
        if self.deletes && step.is_file() {
            return Some(Invalid::new(
                "A file is in no cluster. Archive its template instead.",
            ));
        }
        if self.deletes && step.before.is_none() {
            return Some(document.remark("metadata.name", "is not in the cluster"));
        }
        None
    }

    /// Lets the cluster check a step, and takes over what its defaults and webhooks make of it.
    async fn dry_run(&mut self, document: &Document, step: &mut Step) {
        let Ok(session) = &self.contact else {
            return;
        };
        let Some(api) = document.kind.api() else {
            return;
        };
        let is_dry_run = true;
        match session.write(api, step, is_dry_run).await {
            Ok(answer) => {
                self.preview.dry_run = DryRun::Passed;
                if let Some(sighting) = answer
                    && let Content::Template(object) = sighting.content
                {
                    step.after = Some(object.manifest);
                }
            }
            Err(Fault::Refused(400..500, why)) => {
                self.preview.dry_run = DryRun::Failed;
                let message = format!("was refused by the cluster in a dry run: {why}");
                self.preview.errors.push(document.remark("spec", message));
            }
            Err(fault) => {
                let note = format!("{} had no dry run. {}", document.title(), fault.of_write());
                self.preview.notes.push(Invalid::new(note));
            }
        }
    }

    async fn assess(&mut self, steps: &[Step]) -> Result<()> {
        let mut inputs = Inputs::load(self.db, self.sealer, self.cluster.id, steps).await?;
        if !inputs.has_stored_guards() {
            match self.blocking_pdbs(steps).await {
                Ok(pdbs) => inputs.fleet.guards = Some(pdbs),
                Err(why) => {
                    let note = format!("PodDisruptionBudgets were not checked. {why}");
                    self.preview.notes.push(Invalid::new(note));
                }
            }
        }

        let fleet = &mut inputs.fleet;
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
            .extend(remarks::warnings(steps, fleet));

        let impact = inputs.assess(steps).await?;
        self.preview.errors.extend(impact.failures());
        self.preview.impact = impact;
        Ok(())
    }

    /// Asks the cluster which PodDisruptionBudgets allow no eviction now. The tools of files do not
    /// heed them.
    async fn blocking_pdbs(&self, steps: &[Step]) -> Result<Vec<BlockingPdb>, String> {
        if steps.iter().all(Step::is_file) {
            return Ok(Vec::new());
        }
        let session = self.contact.as_ref().map_err(String::clone)?;
        session.guards().await.map_err(|fault| fault.to_string())
    }
}
