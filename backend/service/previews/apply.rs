//! Applying exactly what was previewed.
//!
//! Applies to one cluster take turns, from the first check to the last record. Each write is recorded as one that may
//! have been made before it is sent, so the record is true wherever the process ends.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::collect::kubernetes::fault::Fault;
use crate::collect::kubernetes::session::Session;
use crate::domain::access::actor::{Actor, Role};
use crate::domain::base::ids::TemplateId;
use crate::domain::base::time;
use crate::domain::clusters::cluster::Cluster;
use crate::domain::observations::observation::{Content, Sighting};
use crate::domain::previews::assess::assess;
use crate::domain::previews::step::Step;
use crate::domain::previews::view::{Action, Applied, DryRun, Outcome, Preview};
use crate::domain::templates::kind::Api;
use crate::domain::templates::kinds;
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::placeholder;
use crate::domain::templates::view::Origin;
use crate::service::app::App;
use crate::service::previews::sealing;
use crate::service::shared::error::{Error, Result};
use crate::service::templates::off_thread;
use crate::store::access::audit;
use crate::store::previews::Stored;
use crate::store::runtime::turns::Turn;
use crate::store::templates::{self, NewRevision};
use crate::store::{self};

/// How long an apply waits for the others to the same cluster.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const BETWEEN_TRIES: Duration = Duration::from_millis(100);
const UNFINISHED: &str = "It has not finished, or nodeledger stopped meanwhile.";

fn api_of(step: &Step) -> Result<&'static Api> {
    let kind = kinds::named(&step.kind).ok_or_else(|| {
        Error::Conflict(format!(
            "This release does not know the kind {}.",
            step.kind
        ))
    })?;
    let command = kind.file().map_or("", |file| file.command);
    kind.api().ok_or_else(|| {
        Error::Conflict(format!(
            "nodeledger does not apply {}. Export it, and run: {command}",
            step.title()
        ))
    })
}

/// The fields that a preview takes from other managers, in words. `None` if it takes none.
fn taken_fields(preview: &Preview) -> Option<String> {
    let conflicts = preview.impact.conflicts.iter();
    let taken: Vec<_> = conflicts
        .map(|conflict| {
            format!(
                "{} of {} from {}",
                conflict.field, conflict.object, conflict.manager
            )
        })
        .collect();
    (!taken.is_empty()).then(|| taken.join(", "))
}

/// The checks that need neither the cluster nor the database.
fn require_applicable(stored: &Stored, force: bool) -> Result<()> {
    if stored.preview.outcome.is_some() {
        return Err(Error::Conflict(
            "Someone has already tried to apply this preview. Make a new one.".to_owned(),
        ));
    }
    if !stored.preview.valid {
        return Err(stored.preview.errors.clone().into());
    }
    sealing::require_whole(stored)?;
    // A stored preview is only as strict as the release that made it.
    for manifest in stored.steps.iter().filter_map(|step| step.after.as_ref()) {
        placeholder::require_filled(manifest)?;
    }
    if let Some(taken) = taken_fields(&stored.preview)
        && !force
    {
        return Err(Error::Conflict(format!(
            "This would take {taken}. Commit the YAML to Git, or apply it with force."
        )));
    }
    Ok(())
}

impl App {
    /// Whether someone may change a cluster through nodeledger. The error says what would allow it.
    pub fn may_apply(&self, actor: &Actor, cluster: &Cluster) -> Result<()> {
        let refusal = match () {
            _ if self.config.demo.is_some() => {
                "The demo's clusters are simulated, so nothing can be applied.".to_owned()
            }
            _ if !self.config.allow_apply => {
                "nodeledger is read-only. Start it with --allow-apply to change clusters."
                    .to_owned()
            }
            _ if !cluster.apply_enabled => {
                format!(
                    "Applying is off for {}. An admin can switch it on, on the cluster's page.",
                    cluster.name
                )
            }
            _ if actor.role < Role::Editor => "Applying needs the editor role.".to_owned(),
            _ => return Ok(()),
        };
        Err(Error::Forbidden(refusal))
    }

    pub async fn apply_preview(&self, actor: &Actor, id: &str, force: bool) -> Result<Preview> {
        let stored = self.stored_preview(id).await?;
        let cluster = self
            .named_cluster(&stored.preview.cluster_id.to_string())
            .await?;
        stored
            .steps
            .iter()
            .try_for_each(|step| api_of(step).map(drop))?;
        self.may_apply(actor, &cluster)?;
        let app = self.clone();
        let actor = actor.clone();
        let id = id.to_owned();
        // A client that hangs up must not stop it halfway.
        let apply = self.writes.spawn(async move {
            let turn = app.await_turn(&cluster).await?;
            let applied = app.apply(&actor, &cluster, &id, force).await;
            turn.end().await;
            applied
        });
        apply.await?
    }

    fn require_running(&self) -> Result<()> {
        if self.writes.is_closed() {
            return Err(Error::Conflict(
                "Nothing was changed. nodeledger is stopping; apply it again.".to_owned(),
            ));
        }
        Ok(())
    }

    async fn await_turn(&self, cluster: &Cluster) -> Result<Turn> {
        let deadline = Instant::now() + LONGEST_WAIT;
        while Instant::now() < deadline {
            self.require_running()?;
            if let Some(turn) = Turn::try_take(&self.db, cluster.id).await? {
                return Ok(turn);
            }
            sleep(BETWEEN_TRIES).await;
        }
        Err(Error::Conflict(format!(
            "Nothing was changed. Another apply to {} is still running.",
            cluster.name
        )))
    }

    async fn apply(
        &self,
        actor: &Actor,
        cluster: &Cluster,
        id: &str,
        force: bool,
    ) -> Result<Preview> {
        // Read again, since whoever had the last turn may have applied it.
        let mut stored = self.stored_preview(id).await?;
        require_applicable(&stored, force)?;
        let session = self
            .open_session(cluster)
            .await
            .map_err(|why| Error::Conflict(format!("Nothing was changed. {why}")))?;
        for step in &mut stored.steps {
            step.before = require_unchanged(&session, step).await?;
        }
        self.require_current(&stored.preview, &stored.steps).await?;
        self.require_running()?;

        let outcome = Outcome {
            applied_by: actor.name.clone(),
            applied_at: time::now(),
            forced: !stored.preview.impact.conflicts.is_empty(),
            succeeded: false,
            error: Some(UNFINISHED.to_owned()),
            changed: Vec::new(),
            maybe_changed: None,
        };
        let titles: Vec<_> = stored.steps.iter().map(Step::title).collect();
        let subject = format!("{} in {}", titles.join(", "), cluster.name);
        let outcome = Apply {
            app: self,
            actor,
            session,
            stored: &stored,
            subject,
            outcome,
        }
        .run()
        .await?;
        if let Some(error) = &outcome.error {
            return Err(Error::Conflict(format!("{error} {}", outcome.summary())));
        }
        stored.preview.outcome = Some(outcome);
        sealing::shown(stored, !actor.sees_secrets())
    }

    /// Refuses a preview that would bury a newer revision, or do more than it says.
    async fn require_current(&self, preview: &Preview, steps: &[Step]) -> Result<()> {
        let stale =
            |why: String| Error::Conflict(format!("Since this preview, {why}. Make a new one."));
        for step in steps {
            let mut conn = self.conn().await?;
            let known =
                store::templates::find(&mut conn, preview.cluster_id, &step.kind, &step.name)
                    .await?;
            let Some((id, latest)) = known else { continue };
            let Some(latest) = self.open_revisions(&mut conn, id, latest, 1).await?.pop() else {
                continue;
            };
            if latest.number > step.base_revision
                && latest.origin == Origin::Edited
                && latest.source != step.source
            {
                let author = latest.author.unwrap_or_default();
                return Err(stale(format!(
                    "{author} has saved revision {} of {}",
                    latest.number,
                    step.title()
                )));
            }
        }
        let fleet = self.fleet_for(preview.cluster_id, steps).await?;
        let steps = steps.to_vec();
        let impact_now = off_thread(move || assess(&steps, &fleet)).await?;
        preview
            .impact
            .outdated_by(&impact_now)
            .map_or(Ok(()), |why| Err(stale(why)))
    }
}

/// An apply that has passed its checks.
struct Apply<'a> {
    app: &'a App,
    actor: &'a Actor,
    session: Session,
    stored: &'a Stored,
    /// For the audit log.
    subject: String,
    outcome: Outcome,
}

/// The revision that a step applies.
#[derive(Clone, Copy)]
struct Announced {
    template: TemplateId,
    revision: i32,
}

impl Apply<'_> {
    async fn run(mut self) -> Result<Outcome> {
        self.record_start().await?;
        let mut failure = None;
        for step in &self.stored.steps {
            if let Err(error) = self.carry_out(step).await {
                failure = Some(format!("{} failed. {error}", step.title()));
                break;
            }
        }
        self.outcome.succeeded = failure.is_none();
        self.outcome.error = failure;
        self.record_end().await?;
        Ok(self.outcome)
    }

    async fn record_start(&self) -> Result<()> {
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
        let mut tx = self.app.db.begin().await?;
        self.app
            .store_outcome(&mut tx, self.stored, &self.outcome)
            .await?;
        audit::record(&mut tx, self.actor, action, &self.subject).await?;
        if let Some(taken) = taken_fields(&sealing::shown(self.stored.clone(), true)?) {
            audit::record(&mut tx, self.actor, "template.force", &taken).await?;
        }
        Ok(tx.commit().await?)
    }

    async fn record_end(&self) -> Result<()> {
        let mut tx = self.app.db.begin().await?;
        self.app
            .store_outcome(&mut tx, self.stored, &self.outcome)
            .await?;
        if !self.outcome.succeeded {
            let subject = format!("{}. {}", self.subject, self.outcome.summary());
            audit::record(&mut tx, self.actor, "template.apply-failed", &subject).await?;
        }
        Ok(tx.commit().await?)
    }

    async fn carry_out(&mut self, step: &Step) -> Result<()> {
        let announced = self.announce(step).await?;
        if step.action() == Action::None {
            return Ok(());
        }
        self.outcome.maybe_changed = Some(Applied {
            kind: step.kind.clone(),
            name: step.name.clone(),
            action: step.action(),
            template_id: announced
                .map(|announced| announced.template)
                .or(step.template_id),
            revision: announced.map(|announced| announced.revision),
        });
        self.app
            .store_outcome(&mut *self.app.conn().await?, self.stored, &self.outcome)
            .await?;

        match self.session.write(api_of(step)?, step, false).await {
            Ok(sighting) => {
                self.outcome
                    .changed
                    .extend(self.outcome.maybe_changed.take());
                self.record_answer(announced, sighting).await
            }
            // The write may yet have landed, and the watch will show that.
            Err(fault) if fault.is_unanswered() => Err(Error::Conflict(fault.of_write())),
            Err(fault) => {
                self.outcome.maybe_changed = None;
                self.record_answer(announced, None).await?;
                Err(self.explain(step, &fault).await)
            }
        }
    }

    async fn record_answer(
        &self,
        announced: Option<Announced>,
        sighting: Option<Sighting>,
    ) -> Result<()> {
        let mut tx = self.app.db.begin().await?;
        if let Some(sighting) = &sighting
            && let Content::Template(live) = &sighting.content
        {
            let live = self.app.seal_object(live)?;
            templates::live::observe(&mut tx, self.stored.preview.cluster_id, sighting, &live)
                .await?;
        }
        if let Some(announced) = announced {
            store::templates::set_pending(&mut tx, announced.template, None).await?;
        }
        self.app
            .store_outcome(&mut tx, self.stored, &self.outcome)
            .await?;
        Ok(tx.commit().await?)
    }

    /// An API server does not say that it was the patch's `test` that failed, so the object is read again.
    async fn explain(&self, step: &Step, fault: &Fault) -> Error {
        match read_again(&self.session, step).await {
            Ok(now) if !is_unchanged(step, now.as_ref()) => has_changed(step),
            _ => Error::Conflict(fault.of_write()),
        }
    }

    /// Stores the revision that a step applies, before the watch can see its result.
    async fn announce(&self, step: &Step) -> Result<Option<Announced>> {
        let Some(after) = self.expected(step).await? else {
            return Ok(None);
        };
        let preview = &self.stored.preview;
        let mut tx = self.app.db.begin().await?;
        let template =
            store::templates::lock_named(&mut tx, Some(preview.cluster_id), &step.kind, &step.name)
                .await?;
        let latest = self
            .app
            .open_revisions(&mut tx, template.id, template.latest_revision, 1)
            .await?
            .pop();
        let revision = match latest {
            Some(latest) if latest.source == step.source => latest.number,
            _ if step.action() == Action::None => return Ok(None),
            _ => {
                let revision = NewRevision {
                    origin: Origin::Edited,
                    author: Some(&self.actor.name),
                    message: preview.message.as_deref(),
                    text: &self.app.seal_typed_text(&step.source)?,
                    at: time::now(),
                };
                store::templates::add_revision(&mut tx, template.id, revision).await?
            }
        };
        match &step.before {
            // Only its comments or layout are new.
            Some(live) if step.action() == Action::None => {
                let live = self.app.seal_object(live)?;
                templates::live::set_live(&mut tx, template.id, revision, time::now(), &live, true)
                    .await?
            }
            _ => {
                store::templates::set_pending(
                    &mut tx,
                    template.id,
                    Some((revision, &self.app.mask(&after))),
                )
                .await?
            }
        }
        tx.commit().await?;
        Ok(Some(Announced {
            template: template.id,
            revision,
        }))
    }

    /// The manifest that the cluster will have, by which its revision is recognised. Webhooks may add to what is sent,
    /// and a viewer's preview has had no dry run to show that.
    async fn expected(&self, step: &Step) -> Result<Option<Value>> {
        let is_written = matches!(step.action(), Action::Create | Action::Update);
        if is_written
            && self.stored.preview.dry_run != DryRun::Passed
            && let Ok(Some(sighting)) = self.session.write(api_of(step)?, step, true).await
            && let Content::Template(live) = sighting.content
        {
            return Ok(Some(live.manifest));
        }
        Ok(step.after.clone())
    }
}

async fn read_again(session: &Session, step: &Step) -> Result<Option<LiveObject>> {
    let now = session
        .template(api_of(step)?, &step.version, &step.name)
        .await;
    now.map_err(|fault| {
        Error::Conflict(format!(
            "Nothing was changed. {} cannot be read. {fault}",
            step.title()
        ))
    })
}

fn is_unchanged(step: &Step, now: Option<&LiveObject>) -> bool {
    match (&step.before, now) {
        (Some(before), Some(now)) => {
            let after = step.after.as_ref();
            before.is_same_as(now)
                && before.owners_of_changes(after) == now.owners_of_changes(after)
        }
        (before, now) => before.is_none() && now.is_none(),
    }
}

fn has_changed(step: &Step) -> Error {
    Error::Conflict(format!(
        "{} has changed in the cluster since this preview. Make a new one.",
        step.title()
    ))
}

/// Checks an object before the first is written, and returns it with what has been added to its bookkeeping.
async fn require_unchanged(session: &Session, step: &Step) -> Result<Option<LiveObject>> {
    let now = read_again(session, step).await?;
    if is_unchanged(step, now.as_ref()) {
        Ok(now)
    } else {
        Err(has_changed(step))
    }
}
