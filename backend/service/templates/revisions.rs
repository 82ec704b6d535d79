//! Loads stored templates and revisions with their secrets, and adds revisions.

use crate::domain::access::actor::Actor;
use crate::domain::base::ids::TemplateId;
use crate::domain::base::time;
use crate::domain::templates::view::{Origin, Revision, Template, Withheld};
use crate::service::shared::error::Result;
use crate::service::templates::error::TemplateError;
use crate::service::templates::sealer::Sealer;
use crate::store;
use crate::store::PgConnection;
use crate::store::templates::NewRevision;
use crate::store::templates::secrets::{self as stored_secrets, RevisionKey};

/// A revision that someone has typed.
pub struct TypedRevision<'a> {
    pub author: &'a Actor,
    pub message: Option<&'a str>,
    pub source: &'a str,
}

/// The text of a revision within a reply, which opening replaces by the whole text.
struct SealedText<'a> {
    key: RevisionKey,
    source: &'a mut String,
    withheld: &'a mut Option<Withheld>,
}

impl Sealer {
    /// Loads the template that a path names, with its secrets.
    pub async fn load_template(&self, conn: &mut PgConnection, id: &str) -> Result<Template> {
        let not_found = || TemplateError::TemplateNotFound(id.to_owned());
        let id = TemplateId(id.parse().map_err(|_| not_found())?);
        let mut found = store::templates::load(conn, &[id]).await?;
        self.open_templates(conn, &mut found).await?;
        Ok(found.pop().ok_or_else(not_found)?)
    }

    /// Loads a revision that must exist, with its secrets. By default it is the latest.
    pub async fn load_revision(
        &self,
        conn: &mut PgConnection,
        template: &Template,
        number: Option<i32>,
    ) -> Result<Revision> {
        let number = number.unwrap_or(template.latest_revision);
        match self.revision_up_to(conn, template.id, number).await? {
            Some(revision) if revision.number == number => Ok(revision),
            _ => Err(TemplateError::RevisionNotFound {
                template: template.name.clone(),
                number: number.to_string(),
            }
            .into()),
        }
    }

    /// Loads the newest revision whose number is at most `number`, with its secrets.
    pub async fn revision_up_to(
        &self,
        conn: &mut PgConnection,
        template: TemplateId,
        number: i32,
    ) -> Result<Option<Revision>> {
        let mut found = self.load_revisions(conn, template, number, 1).await?;
        Ok(found.pop())
    }

    /// Loads at most `rows` revisions, from the number `newest` down, with their secrets.
    pub async fn load_revisions(
        &self,
        conn: &mut PgConnection,
        template: TemplateId,
        newest: i32,
        rows: i64,
    ) -> Result<Vec<Revision>> {
        let mut revisions = store::templates::revisions(conn, template, newest, rows).await?;
        let mut texts = Vec::new();
        for revision in &mut revisions {
            texts.push(SealedText {
                key: RevisionKey {
                    template,
                    number: revision.number,
                },
                source: &mut revision.source,
                withheld: &mut revision.withheld,
            });
        }
        self.open_texts(conn, texts).await?;
        Ok(revisions)
    }

    /// Puts the secrets back into the latest text of each template.
    pub async fn open_templates(
        &self,
        conn: &mut PgConnection,
        templates: &mut [Template],
    ) -> Result<()> {
        let mut texts = Vec::new();
        for template in templates {
            texts.push(SealedText {
                key: RevisionKey {
                    template: template.id,
                    number: template.latest_revision,
                },
                source: &mut template.source,
                withheld: &mut template.withheld,
            });
        }
        self.open_texts(conn, texts).await
    }

    async fn open_texts(
        &self,
        conn: &mut PgConnection,
        mut texts: Vec<SealedText<'_>>,
    ) -> Result<()> {
        texts.retain(|text| *text.withheld == Some(Withheld::Sealed));
        let keys: Vec<RevisionKey> = texts.iter().map(|text| text.key).collect();
        let encrypted = stored_secrets::sealed_texts(conn, &keys).await?;
        for text in texts {
            if let Some(sealed) = encrypted.get(&text.key)
                && let Some(whole) = self.key.decrypt(sealed)
            {
                *text.source = whole;
                *text.withheld = None;
            }
        }
        Ok(())
    }

    /// Seals a typed text and stores it as a template's next revision. Returns its number.
    pub async fn add_revision(
        &self,
        conn: &mut PgConnection,
        template: TemplateId,
        typed: TypedRevision<'_>,
    ) -> Result<i32> {
        let revision = NewRevision {
            origin: Origin::Edited,
            author: Some(&typed.author.name),
            message: typed.message,
            text: &self.seal_typed_text(typed.source)?,
            at: time::now(),
        };
        Ok(store::templates::add_revision(conn, template, revision).await?)
    }
}
