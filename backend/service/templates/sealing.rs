//! Taking the secrets out of templates on their way into the database, and putting them back on their way out.
//!
//! The store never has the key. What it returns is what viewers may see, until it is opened here.

use std::collections::HashMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::domain::base::ids::{ClusterId, TemplateId};
use crate::domain::manifests::yaml::write;
use crate::domain::observations::observation::{Content, Observation};
use crate::domain::previews::step::Step;
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::sealing::{Sealing, StoredText};
use crate::domain::templates::view::{Revision, Template, Withheld};
use crate::domain::templates::visibility::masking;
use crate::domain::templates::visibility::text::{first_secret, hide_text};
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};
use crate::service::shared::secrets;
use crate::store::templates::secrets::RevisionKey;
use crate::store::{self, PgConnection, templates};

pub const SET_A_KEY: &str = "Set NODELEDGER_SECRET_KEY (32 characters or more) and restart.";

impl App {
    pub fn fingerprint(&self, text: &str) -> String {
        match &self.config.vault {
            Some(vault) => vault.fingerprint(text),
            None => secrets::keyless_fingerprint(text),
        }
    }

    pub fn mask(&self, manifest: &Value) -> Value {
        masking::mask(manifest, &|secret| self.fingerprint(secret))
    }

    /// `None` if there is no key.
    pub fn encrypt(&self, text: &str) -> Result<Option<Vec<u8>>> {
        Ok(self
            .config
            .vault
            .as_ref()
            .map(|vault| vault.seal(text))
            .transpose()?)
    }

    /// `None` if this is not the key that encrypted it.
    pub fn decrypt(&self, sealed: &[u8]) -> Option<String> {
        self.config.vault.as_ref()?.open(sealed)
    }

    /// Without a key, a text's secrets are left out.
    pub fn seal_text(&self, text: &str) -> Result<StoredText> {
        let in_clear = hide_text(text);
        if in_clear == text {
            return Ok(StoredText {
                in_clear,
                is_screened: true,
                ..StoredText::default()
            });
        }
        let sealed = self.encrypt(text)?;
        let withheld = if sealed.is_some() {
            Withheld::Sealed
        } else {
            Withheld::NoKey
        };
        Ok(StoredText {
            in_clear,
            sealed,
            withheld: Some(withheld),
            is_screened: true,
        })
    }

    /// Nothing that someone has typed may be left out, so without a key a text with secrets is refused.
    pub fn seal_typed_text(&self, text: &str) -> Result<StoredText> {
        if self.config.vault.is_some() {
            return self.seal_text(text);
        }
        match first_secret(text) {
            None => Ok(StoredText::unscreened(text)),
            Some(secret) => Err(Error::Conflict(format!(
                "The text has {secret}, which may hold a secret and is stored only encrypted. {SET_A_KEY}"
            ))),
        }
    }

    pub fn seal_object(&self, live: &LiveObject) -> Result<LiveObject> {
        let mut masked = live.masked(&|secret| self.fingerprint(secret));
        let mut sealing = Sealing {
            key_id: self.fingerprint("key id"),
            ..Sealing::default()
        };
        if masked.manifest != live.manifest {
            let whole = serde_json::to_string(live).map_err(anyhow::Error::from)?;
            sealing.whole = self
                .encrypt(&whole)?
                .map(|sealed| BASE64_STANDARD.encode(sealed));
        }
        // A file has no revisions but those that were typed.
        if live.kind().is_some_and(|kind| kind.api().is_some()) {
            sealing.text = self.seal_text(&write::emit(&live.manifest))?;
        }
        masked.sealing = Some(sealing);
        Ok(masked)
    }

    /// Call it on whatever a collector is about to store.
    pub fn seal_observations(&self, observations: &mut [Observation]) -> Result<()> {
        for observation in observations {
            if let Observation::Object(sighting) = observation
                && let Content::Template(live) = &mut sighting.content
            {
                **live = self.seal_object(live)?;
            }
        }
        Ok(())
    }

    /// A stored object with its secrets. One that cannot be decrypted gets back those that `known` has too.
    pub fn open_object(&self, mut stored: LiveObject, known: &Value) -> LiveObject {
        let Some(sealing) = stored.sealing.take() else {
            return stored;
        };
        let sealed = sealing
            .whole
            .and_then(|whole| BASE64_STANDARD.decode(whole).ok());
        let whole = sealed.and_then(|sealed| serde_json::from_str(&self.decrypt(&sealed)?).ok());
        whole.unwrap_or_else(|| {
            self.unmask(&mut stored.manifest, known);
            stored
        })
    }

    fn unmask(&self, masked: &mut Value, known: &Value) {
        masking::unmask(masked, known, &|secret| self.fingerprint(secret));
        // It may be from before the key was set.
        masking::unmask(masked, known, &secrets::keyless_fingerprint);
    }

    /// The fleet that a change is held against.
    ///
    /// The manifests that its nodes came from are only ever compared with the change. So it is enough to put back the
    /// secrets that the change has too, and that works also for revisions whose secrets are erased.
    pub async fn fleet_for(&self, cluster: ClusterId, steps: &[Step]) -> Result<Fleet> {
        let mut fleet = store::previews::fleet(&mut *self.conn().await?, cluster, steps).await?;
        fleet.live = fleet
            .live
            .into_iter()
            .map(|live| self.open_object(live, &Value::Null))
            .collect();
        let changed = steps.iter().flat_map(|step| {
            step.before
                .iter()
                .map(|live| &live.manifest)
                .chain(&step.after)
        });
        let known: Vec<_> = changed
            .chain(fleet.live.iter().map(|live| &live.manifest))
            .collect();
        let mut opened = HashMap::new();
        for origin in fleet.nodes.iter_mut().flat_map(|node| &mut node.origins) {
            let open = || {
                let mut manifest = Value::clone(origin);
                for known in known.iter().filter(|known| is_same_object(known, origin)) {
                    self.unmask(&mut manifest, known);
                }
                Arc::new(manifest)
            };
            // Thousands of nodes share a few manifests.
            *origin = opened
                .entry(Arc::clone(origin))
                .or_insert_with(open)
                .clone();
        }
        Ok(fleet)
    }

    pub async fn open_templates(
        &self,
        conn: &mut PgConnection,
        templates: &mut [Template],
    ) -> Result<()> {
        let texts = templates.iter_mut().map(|template| Text {
            key: RevisionKey {
                template: template.id,
                number: template.latest_revision,
            },
            source: &mut template.source,
            withheld: &mut template.withheld,
        });
        self.open_texts(conn, texts.collect()).await
    }

    /// Newest first, from `newest` down, with their secrets.
    pub async fn open_revisions(
        &self,
        conn: &mut PgConnection,
        template: TemplateId,
        newest: i32,
        rows: i64,
    ) -> Result<Vec<Revision>> {
        let mut revisions = store::templates::revisions(conn, template, newest, rows).await?;
        let texts = revisions.iter_mut().map(|revision| Text {
            key: RevisionKey {
                template,
                number: revision.number,
            },
            source: &mut revision.source,
            withheld: &mut revision.withheld,
        });
        self.open_texts(conn, texts.collect()).await?;
        Ok(revisions)
    }

    async fn open_texts(&self, conn: &mut PgConnection, mut texts: Vec<Text<'_>>) -> Result<()> {
        texts.retain(|text| *text.withheld == Some(Withheld::Sealed));
        let keys: Vec<_> = texts.iter().map(|text| text.key).collect();
        let sealed = templates::secrets::sealed_texts(conn, &keys).await?;
        for text in texts {
            if let Some(whole) = sealed
                .get(&text.key)
                .and_then(|sealed| self.decrypt(sealed))
            {
                *text.source = whole;
                *text.withheld = None;
            }
        }
        Ok(())
    }
}

/// A revision's text within a reply.
struct Text<'a> {
    key: RevisionKey,
    source: &'a mut String,
    withheld: &'a mut Option<Withheld>,
}

fn is_same_object(one: &Value, other: &Value) -> bool {
    one["kind"] == other["kind"] && one["metadata"]["name"] == other["metadata"]["name"]
}
