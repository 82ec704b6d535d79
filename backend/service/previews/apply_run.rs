//! Sends the steps of a preview that has passed its checks, and records how each one went.
//!
//! Before a write is sent, it is recorded as one that may have been made. So the record is true
//! wherever the process ends.

use serde_json::Value;

use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::session::Session;
use crate::domain::access::actor::Actor;
use crate::domain::base::time;
use crate::domain::observations::observation::{Content, Sighting};
use crate::domain::previews::step::Step;
use crate::domain::previews::view::{Action, Applied, DryRun, Outcome};
use crate::service::previews::censoring::without_secrets;
use crate::service::previews::error::PreviewError;
use crate::service::previews::settling::{SettleApply, UNFINISHED};
use crate::service::previews::{checks, storage};
use crate::service::runtime::task_runner;
use crate::service::shared::error::Result;
use crate::service::templates::revisions::TypedRevision;
use crate::service::templates::sealer::Sealer;
use crate::store;
use crate::store::access::audit;
use crate::store::previews::Stored;
use crate::store::templates::secrets::RevisionKey;
use crate::store::{Db, PgConnection};

pub struct ApplyRun<'a> {
    db: &'a Db,
    sealer: &'a Sealer,
    actor: &'a Actor,
    session: Session,
    stored: &'a Stored,
    outcome: Outcome,
}

impl<'a> ApplyRun<'a> {
    pub fn new(
        db: &'a Db,
        sealer: &'a Sealer,
        actor: &'a Actor,
        session: Session,
        stored: &'a Stored,
    ) -> Self {
        let outcome = Outcome {
            applied_by: actor.name.clone(),
            applied_at: time::now(),
            forced: !stored.preview.impact.conflicts.is_empty(),
            succeeded: false,
            error: Some(UNFINISHED.to_owned()),
            changed: Vec::new(),
            maybe_changed: None,
        };
        Self {
            db,
            sealer,
            actor,
            session,
            stored,
            outcome,
        }
    }

    /// Sends the steps in order, and stops at the first that fails.
    pub async fn carry_out(mut self, cluster_name: &str) -> Result<Outcome> {
        let titles: Vec<String> = self.stored.steps.iter().map(Step::title).collect();
        let subject = format!("{} in {cluster_name}", titles.join(", "));
        self.record_start(&subject).await?;

        let mut failure = None;
        for step in &self.stored.steps {
            if let Err(error) = self.send(step).await {
                failure = Some(format!("{} failed. {error}", step.title()));
                break;
            }
        }
        self.outcome.succeeded = failure.is_none();
        self.outcome.error = failure;

        self.record_end(&subject).await?;
        Ok(self.outcome)
    }

    async fn store_outcome(&self, conn: &mut PgConnection) -> Result<()> {
        storage::store_outcome(conn, self.sealer, self.stored, &self.outcome).await
    }

    async fn record_start(&self, subject: &str) -> Result<()> {
        let deletes = self
            .stored
            .steps
            .iter()
            .any(|step| step.action() == Action::Delete);
        let action = if deletes {
            "template.delete"
        } else {
            "template.apply"
        };

        let mut tx = self.db.begin().await?;
        self.store_outcome(&mut tx).await?;
        audit::record(&mut tx, self.actor, action, subject).await?;
        if let Some(taken) = checks::taken_fields(&without_secrets(self.stored)?) {
            audit::record(&mut tx, self.actor, "template.force", &taken).await?;
        }
        task_runner::enqueue(
            &mut tx,
            SettleApply {
                preview: self.stored.preview.id,
            },
        )
        .await?;
        Ok(tx.commit().await?)
    }

    async fn record_end(&self, subject: &str) -> Result<()> {
        let mut tx = self.db.begin().await?;
        self.store_outcome(&mut tx).await?;
        if !self.outcome.succeeded {
            let subject = format!("{subject}. {}", self.outcome.summary());
            audit::record(&mut tx, self.actor, "template.apply-failed", &subject).await?;
        }
        Ok(tx.commit().await?)
    }

    async fn send(&mut self, step: &Step) -> Result<()> {
        let revision = self.announce_revision(step).await?;
        if step.action() == Action::None {
            return Ok(());
        }

        self.outcome.maybe_changed = Some(Applied {
            kind: step.kind.clone(),
            name: step.name.clone(),
            action: step.action(),
            template_id: revision
                .map(|revision| revision.template)
                .or(step.template_id),
            revision: revision.map(|revision| revision.number),
        });
        let mut conn = self.db.acquire().await?;
        self.store_outcome(&mut conn).await?;
        drop(conn);

        let is_dry_run = false;
        match self
            .session
            .write(checks::api_of(step)?, step, is_dry_run)
            .await
        {
            Ok(answer) => {
                let changed = self.outcome.maybe_changed.take();
                self.outcome.changed.extend(changed);
                self.record_answer(revision, answer).await
            }
            // The write may yet have landed, and the watch will show that.
            Err(fault) if fault.is_unanswered() => {
                Err(PreviewError::ApplyFailed(fault.of_write()).into())
            }
            Err(fault) => {
                self.outcome.maybe_changed = None;
                self.record_answer(revision, None).await?;
                Err(self.explain(step, &fault).await.into())
            }
        }
    }

    /// Records that the cluster has answered a write, and the object that it sent back, if any.
    async fn record_answer(
        &self,
        revision: Option<RevisionKey>,
        answer: Option<Sighting>,
    ) -> Result<()> {
        let mut tx = self.db.begin().await?;
        if let Some(sighting) = &answer
            && let Content::Template(object) = &sighting.content
        {
            let sealed = self.sealer.seal_object(object)?;
            let cluster = self.stored.preview.cluster_id;
            store::templates::sightings::observe(&mut tx, cluster, sighting, &sealed).await?;
        }
        if let Some(revision) = revision {
            store::templates::clear_pending(&mut tx, revision.template).await?;
        }
        self.store_outcome(&mut tx).await?;
        Ok(tx.commit().await?)
    }

    /// An API server does not say that it was the patch's `test` that failed. So the object is read
    /// again, to see whether it has changed.
    async fn explain(&self, step: &Step, fault: &Fault) -> PreviewError {
        match checks::read_again(&self.session, step).await {
            Ok(now) if !checks::is_unchanged(step, now.as_ref()) => {
                PreviewError::ObjectHasChanged(step.title())
            }
            _ => PreviewError::ApplyFailed(fault.of_write()),
        }
    }

    /// Stores the revision that a step applies, before the watch can see the step's result. The
    /// collector then knows that change for nodeledger's own.
    async fn announce_revision(&self, step: &Step) -> Result<Option<RevisionKey>> {
        let Some(expected) = self.expected_manifest(step).await? else {
            return Ok(None);
        };
        let preview = &self.stored.preview;
        let changes_nothing = step.action() == Action::None;

        let mut tx = self.db.begin().await?;
        let template =
            store::templates::lock_named(&mut tx, Some(preview.cluster_id), &step.kind, &step.name)
                .await?;
        let latest = self
            .sealer
            .revision_up_to(&mut tx, template.id, template.latest_revision)
            .await?;
        let number = match latest {
            Some(latest) if latest.source == step.source => latest.number,
            _ if changes_nothing => return Ok(None),
            _ => {
                let typed = TypedRevision {
                    author: self.actor,
                    message: preview.message.as_deref(),
                    source: &step.source,
                };
                self.sealer
                    .add_revision(&mut tx, template.id, typed)
                    .await?
            }
        };

        if changes_nothing && let Some(object) = &step.before {
            // Only the revision's comments or layout are new, so it is live at once.
            let sealed = self.sealer.seal_object(object)?;
            store::templates::live::set_live(
                &mut tx,
                template.id,
                number,
                time::now(),
                &sealed,
                true,
            )
            .await?;
        } else {
            let masked = self.sealer.mask(&expected);
            store::templates::set_pending(&mut tx, template.id, number, &masked).await?;
        }
        tx.commit().await?;
        Ok(Some(RevisionKey {
            template: template.id,
            number,
        }))
    }

    /// The manifest that the cluster will have, by which its revision is recognised. Webhooks may
    /// add to what is sent, and a viewer's preview has had no dry run to show that.
    async fn expected_manifest(&self, step: &Step) -> Result<Option<Value>> {
        let is_written = matches!(step.action(), Action::Create | Action::Update);
        let is_dry_run = true;
        if is_written
            && self.stored.preview.dry_run != DryRun::Passed
            && let Ok(Some(sighting)) = self
                .session
                .write(checks::api_of(step)?, step, is_dry_run)
                .await
            && let Content::Template(object) = sighting.content
        {
            return Ok(Some(object.manifest));
        }
        Ok(step.after.clone())
    }
}
