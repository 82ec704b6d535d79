//! Applying exactly what was previewed.

use super::{off_thread, previews::readable};
use crate::{
    collect::cluster::Session,
    domain::{
        access::{Actor, Role},
        cluster::Cluster,
        ids::TemplateId,
        observation::Content,
        template::{
            Api, Kind,
            live::LiveObject,
            preview::{Action, Applied, Outcome, Preview, Step, assess},
            view::Origin,
        },
        time,
    },
    service::{App, Error, Result},
    store::{self, audit, live_templates, templates::NewRevision},
};

fn api_of(step: &Step) -> Result<&'static Api> {
    let kind = Kind::named(&step.kind)
        .ok_or_else(|| Error::Conflict(format!("This release does not know the kind {}.", step.kind)))?;
    let command = kind.file().map_or("", |file| file.command);
    kind.api().ok_or_else(|| {
        Error::Conflict(format!("nodeledger does not apply {}. Export it, and run: {command}", step.title()))
    })
}

impl App {
    /// Whether someone may change a cluster through nodeledger. The error says what would allow it.
    pub fn may_apply(&self, actor: &Actor, cluster: &Cluster) -> Result<()> {
        let refusal = match () {
            _ if self.config.demo.is_some() => {
                "The demo's clusters are simulated, so nothing can be applied.".to_owned()
            }
            _ if !self.config.allow_apply => {
                "nodeledger is read-only. Start it with --allow-apply to change clusters.".to_owned()
            }
            _ if !cluster.apply_enabled => {
                format!("Applying is off for {}. An admin can switch it on, on the cluster's page.", cluster.name)
            }
            _ if actor.role < Role::Editor => "Applying needs the editor role.".to_owned(),
            _ => return Ok(()),
        };
        Err(Error::Forbidden(refusal))
    }

    pub async fn apply_preview(&self, actor: &Actor, id: &str, force: bool) -> Result<Preview> {
        let (app, actor, id) = (self.clone(), actor.clone(), id.to_owned());
        // A client that hangs up must not stop it halfway.
        tokio::spawn(async move { app.apply(&actor, &id, force).await }).await?
    }

    async fn apply(&self, actor: &Actor, id: &str, force: bool) -> Result<Preview> {
        let mut stored = self.stored_preview(id).await?;
        let preview = &stored.preview;
        let cluster = self.named_cluster(&preview.cluster_id.to_string()).await?;
        stored.steps.iter().try_for_each(|step| api_of(step).map(drop))?;
        self.may_apply(actor, &cluster)?;
        let tried = || Error::Conflict("Someone has already tried to apply this preview. Make a new one.".to_owned());
        if preview.outcome.is_some() {
            return Err(tried());
        }
        if !preview.valid {
            return Err(preview.errors.clone().into());
        }
        let taken: Vec<_> = preview
            .impact
            .conflicts
            .iter()
            .map(|conflict| format!("{} of {} from {}", conflict.field, conflict.object, conflict.manager))
            .collect();
        if !taken.is_empty() && !force {
            return Err(Error::Conflict(format!(
                "This would take {}. Commit the YAML to Git, or apply it with force.",
                taken.join(", ")
            )));
        }
        let session =
            self.open_session(&cluster).await.map_err(|why| Error::Conflict(format!("Nothing was changed. {why}")))?;
        for step in &mut stored.steps {
            step.before = require_unchanged(&session, step).await?;
        }
        self.require_current(preview, &stored.steps).await?;

        let error = Some("It has not finished, or nodeledger stopped meanwhile.".to_owned());
        let mut outcome = Outcome {
            applied_by: actor.name.clone(),
            applied_at: time::now(),
            forced: !taken.is_empty(),
            succeeded: false,
            error,
            changed: Vec::new(),
        };
        let subject =
            format!("{} in {}", stored.steps.iter().map(Step::title).collect::<Vec<_>>().join(", "), cluster.name);
        let mut tx = self.db.begin().await?;
        if !store::previews::set_outcome(&mut tx, preview.id, &outcome, true).await? {
            return Err(tried());
        }
        let deletes = stored.steps.iter().any(|step| step.action() == Action::Delete);
        audit::record(&mut tx, actor, if deletes { "template.delete" } else { "template.apply" }, &subject).await?;
        if outcome.forced {
            audit::record(&mut tx, actor, "template.force", &taken.join(", ")).await?;
        }
        tx.commit().await?;

        let mut failure = None;
        for step in &stored.steps {
            if let Err(error) = self.carry_out(actor, preview, &session, step, &mut outcome).await {
                failure = Some(format!("{} failed. {error}", step.title()));
                break;
            }
        }
        (outcome.succeeded, outcome.error) = (failure.is_none(), failure);
        let mut tx = self.db.begin().await?;
        store::previews::set_outcome(&mut tx, preview.id, &outcome, false).await?;
        if let Some(error) = &outcome.error {
            audit::record(&mut tx, actor, "template.apply-failed", &format!("{subject}. {}", outcome.summary()))
                .await?;
            tx.commit().await?;
            return Err(Error::Conflict(format!("{error} {}", outcome.summary())));
        }
        tx.commit().await?;
        stored.preview.outcome = Some(outcome);
        Ok(readable(actor, stored))
    }

    /// Refuses a preview that would bury a newer revision, or do more than it says.
    async fn require_current(&self, preview: &Preview, steps: &[Step]) -> Result<()> {
        let stale = |why: String| Error::Conflict(format!("Since this preview, {why}. Make a new one."));
        let mut conn = self.conn().await?;
        for step in steps {
            let Some((id, _)) = store::templates::find(&mut conn, preview.cluster_id, &step.kind, &step.name).await?
            else {
                continue;
            };
            let latest = store::templates::revisions(&mut conn, id, i32::MAX, 1).await?.pop();
            if let Some(newer) = latest.filter(|latest| {
                latest.number > step.base_revision && latest.origin == Origin::Edited && latest.source != step.source
            }) {
                return Err(stale(format!(
                    "{} has saved revision {} of {}",
                    newer.author.unwrap_or_default(),
                    newer.number,
                    step.title()
                )));
            }
        }
        let (fleet, steps) = (store::previews::fleet(&mut conn, preview.cluster_id, steps).await?, steps.to_vec());
        preview
            .impact
            .outdated_by(&off_thread(move || assess(&steps, &fleet)).await?)
            .map_or(Ok(()), |why| Err(stale(why)))
    }

    async fn carry_out(
        &self,
        actor: &Actor,
        preview: &Preview,
        session: &Session,
        step: &Step,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let (template_id, revision) = self.announce(actor, preview, step).await?.unzip();
        if step.action() == Action::None {
            return Ok(());
        }
        let answer = session.write(api_of(step)?, step, false).await;
        if answer.is_ok() {
            let template_id = template_id.or(step.template_id);
            outcome.changed.push(Applied {
                kind: step.kind.clone(),
                name: step.name.clone(),
                action: step.action(),
                template_id,
                revision,
            });
        }
        let mut tx = self.db.begin().await?;
        if let Ok(Some(sighting)) = &answer
            && let Content::Template(live) = &sighting.content
        {
            live_templates::observe(&mut tx, preview.cluster_id, sighting, live).await?;
        }
        // Without an answer the write may yet have landed, and the watch will show that.
        if let Some(id) = template_id.filter(|_| !answer.as_ref().is_err_and(|fault| fault.is_unanswered())) {
            store::templates::set_pending(&mut tx, id, None).await?;
        }
        store::previews::set_outcome(&mut tx, preview.id, outcome, false).await?;
        tx.commit().await?;
        answer.map(drop).map_err(|fault| Error::Conflict(fault.of_write()))
    }

    /// Stores the revision that a step applies, before the watch can see its result.
    async fn announce(&self, actor: &Actor, preview: &Preview, step: &Step) -> Result<Option<(TemplateId, i32)>> {
        let Some(after) = &step.after else { return Ok(None) };
        let mut tx = self.db.begin().await?;
        let template = store::templates::lock_named(&mut tx, Some(preview.cluster_id), &step.kind, &step.name).await?;
        let latest = store::templates::revisions(&mut tx, template.id, template.latest_revision, 1).await?.pop();
        let number = match latest.filter(|latest| latest.source == step.source) {
            Some(latest) => latest.number,
            None if step.action() == Action::None => return Ok(None),
            None => {
                let revision = NewRevision {
                    origin: Origin::Edited,
                    author: Some(&actor.name),
                    message: preview.message.as_deref(),
                    source: &step.source,
                    at: time::now(),
                };
                store::templates::add_revision(&mut tx, template.id, revision).await?
            }
        };
        match &step.before {
            // Only its comments or layout are new.
            Some(live) if step.action() == Action::None => {
                live_templates::set_live(&mut tx, template.id, number, time::now(), live, true).await?
            }
            _ => store::templates::set_pending(&mut tx, template.id, Some((number, after))).await?,
        }
        tx.commit().await?;
        Ok(Some((template.id, number)))
    }
}

/// Checks an object before the first is written, and returns it with what has been added to its bookkeeping.
async fn require_unchanged(session: &Session, step: &Step) -> Result<Option<LiveObject>> {
    let now = session.template(api_of(step)?, &step.version, &step.name).await;
    let now =
        now.map_err(|fault| Error::Conflict(format!("Nothing was changed. {} cannot be read. {fault}", step.title())))?;
    let is_same = match (&step.before, &now) {
        (Some(before), Some(now)) => {
            before.is_same_as(now)
                && before.owners_of_changes(step.after.as_ref()) == now.owners_of_changes(step.after.as_ref())
        }
        (before, now) => before.is_none() && now.is_none(),
    };
    is_same.then_some(now).ok_or_else(|| {
        Error::Conflict(format!("{} has changed in the cluster since this preview. Make a new one.", step.title()))
    })
}
