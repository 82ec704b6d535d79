//! Takes the secrets out of templates on their way into the database, and puts them back.
//!
//! To *seal* a text is to store what viewers may see in clear, with the whole encrypted beside it.
//! To *mask* a manifest is to replace each secret by its fingerprint, so that manifests can still
//! be compared. To *open* is to put the secrets back. The store never has the key.

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::domain::manifests::yaml::write;
use crate::domain::observations::observation::{Content, Observation};
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::sealing::{Sealing, StoredText};
use crate::domain::templates::view::Withheld;
use crate::domain::templates::visibility::masking;
use crate::domain::templates::visibility::text::{first_secret, hide_text};
use crate::service::shared::error::Result;
use crate::service::shared::vault::{SecretKey, keyless_fingerprint};
use crate::service::templates::error::TemplateError;

#[derive(Clone)]
pub struct Sealer {
    pub key: SecretKey,
}

impl Sealer {
    pub fn mask(&self, manifest: &Value) -> Value {
        masking::mask(manifest, &|secret| self.key.fingerprint(secret))
    }

    pub fn mask_object(&self, object: &LiveObject) -> LiveObject {
        object.masked(&|secret| self.key.fingerprint(secret))
    }

    /// Puts back into a masked manifest those secrets that `known` has too.
    pub fn unmask(&self, masked: &mut Value, known: &Value) {
        masking::unmask(masked, known, &|secret| self.key.fingerprint(secret));
        // The manifest may be from before the key was set.
        masking::unmask(masked, known, &keyless_fingerprint);
    }

    /// Without a key, the text's secrets are left out.
    pub fn seal_text(&self, text: &str) -> Result<StoredText> {
        let in_clear = hide_text(text);
        if in_clear == text {
            return Ok(StoredText {
                in_clear,
                is_screened: true,
                ..StoredText::default()
            });
        }
        let sealed = self.key.encrypt(text)?;
        let withheld = match sealed {
            Some(_) => Withheld::Sealed,
            None => Withheld::NoKey,
        };
        Ok(StoredText {
            in_clear,
            sealed,
            withheld: Some(withheld),
            is_screened: true,
        })
    }

    /// Nothing that someone has typed may be left out. So without a key, a text that has secrets is
    /// refused.
    pub fn seal_typed_text(&self, text: &str) -> Result<StoredText> {
        if self.key.is_set() {
            return self.seal_text(text);
        }
        match first_secret(text) {
            None => Ok(StoredText::unscreened(text)),
            Some(secret) => Err(TemplateError::SecretNeedsKey(secret.to_string()).into()),
        }
    }

    pub fn seal_object(&self, object: &LiveObject) -> Result<LiveObject> {
        let mut masked = self.mask_object(object);
        let mut sealing = Sealing {
            key_id: self.key.fingerprint("key id"),
            ..Sealing::default()
        };

        let has_secrets = masked.manifest != object.manifest;
        if has_secrets {
            let whole = serde_json::to_string(object).context("a template cannot be stored")?;
            let sealed = self.key.encrypt(&whole)?;
            sealing.whole = sealed.map(|sealed| BASE64_STANDARD.encode(sealed));
        }
        // A cluster's object may become a revision. A file has only those that were typed.
        if object.kind().is_some_and(|kind| kind.api().is_some()) {
            sealing.text = self.seal_text(&write::emit(&object.manifest))?;
        }
        masked.sealing = Some(sealing);
        Ok(masked)
    }

    /// Seals the templates among what a collector is about to store.
    pub fn seal_observations(&self, observations: &mut [Observation]) -> Result<()> {
        for observation in observations {
            if let Observation::Object(sighting) = observation
                && let Content::Template(object) = &mut sighting.content
            {
                **object = self.seal_object(object)?;
            }
        }
        Ok(())
    }

    /// A stored object with its secrets. If it cannot be decrypted, it gets back those secrets that
    /// `known` has too.
    pub fn open_object(&self, mut stored: LiveObject, known: &Value) -> LiveObject {
        let Some(sealing) = stored.sealing.take() else {
            return stored;
        };
        if let Some(whole) = self.decrypt_object(sealing) {
            return whole;
        }
        self.unmask(&mut stored.manifest, known);
        stored
    }

    fn decrypt_object(&self, sealing: Sealing) -> Option<LiveObject> {
        let sealed = BASE64_STANDARD.decode(sealing.whole?).ok()?;
        let json = self.key.decrypt(&sealed)?;
        serde_json::from_str(&json).ok()
    }
}
