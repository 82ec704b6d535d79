//! Importing the files of one request: all of them, or none.

use std::io;

use bytes::Bytes;
use futures::Stream;

use crate::domain::access::actor::Actor;
use crate::domain::base::ids::BillId;
use crate::domain::base::invalid::{self, Invalid};
use crate::domain::bills::delivery::{self, Delivery, Progress};
use crate::domain::bills::read::{MAX_BYTES, MAX_SCOPES};
use crate::domain::bills::view::{BillState, ImportOutcome, ImportedBill};
use crate::service;
use crate::service::app::App;
use crate::service::bills::reading;
use crate::service::shared::error::{Error, Result};
use crate::store::access::audit;
use crate::store::bills::deliveries;
use crate::store::{self, PgConnection};

/// What comes with a bill's bytes.
#[derive(Clone, Copy)]
pub struct BillFile<'a> {
    pub name: Option<&'a str>,
    pub bytes: Option<i64>,
}

/// An import that is under way. Its files are read one by one, and count only after [`Self::finish`].
pub struct BillImport<'a> {
    app: &'a App,
    actor: &'a Actor,
    delivery: Delivery,
    files: Vec<ReadFile>,
    /// The bills that it has begun, and must delete unless they are completed.
    begun: Vec<BillId>,
}

struct ReadFile {
    id: BillId,
    name: String,
    digest: [u8; 16],
}

impl App {
    /// Imports a single file.
    pub async fn import_bill(
        &self,
        actor: &Actor,
        delivery: Delivery,
        file: BillFile<'_>,
        body: impl Stream<Item = io::Result<Bytes>>,
    ) -> Result<ImportedBill> {
        let mut import = BillImport::new(self, actor, delivery);
        import.read(file, body).await?;
        import.finish().await
    }
}

impl<'a> BillImport<'a> {
    pub fn new(app: &'a App, actor: &'a Actor, delivery: Delivery) -> Self {
        Self {
            app,
            actor,
            delivery,
            files: Vec::new(),
            begun: Vec::new(),
        }
    }

    /// If it fails, the files that were read before are deleted too.
    pub async fn read(
        &mut self,
        file: BillFile<'_>,
        body: impl Stream<Item = io::Result<Bytes>>,
    ) -> Result<()> {
        let outcome = self.store(file, body).await;
        if outcome.is_err() {
            self.clean_up().await?;
        }
        outcome
    }

    /// The reply tells of the last file.
    pub async fn finish(mut self) -> Result<ImportedBill> {
        let outcome = self.complete().await;
        self.clean_up().await?;
        outcome
    }

    async fn clean_up(&mut self) -> Result<()> {
        store::bills::abandon(&mut *self.app.conn().await?, &self.begun).await?;
        self.begun.clear();
        Ok(())
    }

    async fn store(
        &mut self,
        file: BillFile<'_>,
        body: impl Stream<Item = io::Result<Bytes>>,
    ) -> Result<()> {
        let name = invalid::name(file.name.unwrap_or("Imported bill"))?;
        if file.bytes.is_some_and(|bytes| bytes > MAX_BYTES as i64) {
            return Err(reading::too_large());
        }
        let delivery = self.delivery.name.as_deref();
        let id = store::bills::begin(
            &mut *self.app.conn().await?,
            name,
            delivery,
            file.bytes,
            &self.actor.name,
        )
        .await?;
        self.begun.push(id);

        let contents = reading::store_charges(self.app, id, body).await?;
        let mut tx = self.app.db.begin().await?;
        if !deliveries::hold(&mut tx, &[id]).await? {
            return Err(reading::deleted_meanwhile());
        }
        let scopes = store::bills::sum_up(&mut tx, id, &contents.form).await?;
        tx.commit().await?;
        if scopes == 0 {
            let message = "the file has no charges, but only the split of costs among pods. \
                Leave it out, and do not count it among the parts";
            return Err(Invalid::new(message).into());
        }
        if scopes > MAX_SCOPES {
            let limit = MAX_SCOPES;
            return Err(Error::TooLarge(format!(
                "A bill may have at most {limit} sub-accounts times billing periods."
            )));
        }
        let is_copy = self
            .files
            .iter()
            .any(|earlier| earlier.digest == contents.digest);
        if !is_copy {
            self.files.push(ReadFile {
                id,
                name: name.to_owned(),
                digest: contents.digest,
            });
        }
        Ok(())
    }

    /// A refusal rolls everything back.
    async fn complete(&self) -> Result<ImportedBill> {
        let mut tx = self.app.db.begin().await?;
        deliveries::lock(&mut tx).await?;
        if !deliveries::hold(&mut tx, &self.begun).await? {
            return Err(reading::deleted_meanwhile());
        }

        let mut new_files = Vec::new();
        let mut last_twin = None;
        for file in &self.files {
            match self.twin(&mut tx, file).await? {
                Some(twin) => last_twin = Some(twin),
                None => new_files.push(file),
            }
            audit::record(&mut tx, self.actor, "bill.import", &file.name).await?;
        }
        // A refreshed export often has a part that has not changed, and is not whole without it.
        if self.delivery.name.is_none() && !new_files.is_empty() {
            new_files = self.files.iter().collect();
        }

        let (shown, outcome) = match (new_files.last(), last_twin) {
            (Some(last), _) => {
                let name = self
                    .delivery
                    .name
                    .clone()
                    .unwrap_or_else(|| new_files[0].id.to_string());
                self.deliver(&mut tx, &name, &new_files).await?;
                (last.id, ImportOutcome::Imported)
            }
            (None, Some(twin)) => (twin, ImportOutcome::AlreadyImported),
            (None, None) => return Err(Error::BadRequest(Invalid::field("file", "is required"))),
        };
        let detail = service::bills::detail(&mut tx, shown).await?;
        tx.commit().await?;
        Ok(ImportedBill::new(detail, outcome, self.files.len()))
    }

    /// The stored bill that makes this file needless, if there is one.
    async fn twin(&self, conn: &mut PgConnection, file: &ReadFile) -> Result<Option<BillId>> {
        let Some(twin) =
            deliveries::twin(conn, &file.digest, self.delivery.name.as_deref()).await?
        else {
            return Ok(None);
        };
        // Asking for the replacement is how a file that was replaced is made the newest again.
        let asks_to_be_newest = self.delivery.may_drop && self.delivery.name.is_none();
        if asks_to_be_newest && service::bills::find(conn, twin).await?.state != BillState::Counted
        {
            return Ok(None);
        }
        Ok(Some(twin))
    }

    /// Adds the files to the delivery of this name, and lets it count if it is whole.
    async fn deliver(
        &self,
        conn: &mut PgConnection,
        name: &str,
        files: &[&ReadFile],
    ) -> Result<()> {
        let awaited = deliveries::arrived(conn, name).await?.awaited;
        let are_parts_counted = self.delivery.parts.is_some() || awaited.is_some();
        for file in files {
            let overlap = deliveries::overlap(conn, file.id, name).await?;
            if overlap.is_repeat(are_parts_counted) {
                return Err(Error::Conflict(delivery::refusal_of_repeat(
                    &file.name, &overlap,
                )));
            }
            deliveries::join(conn, file.id, name, &file.digest).await?;
        }

        match deliveries::arrived(conn, name)
            .await?
            .progress(&self.delivery)
        {
            Progress::TooMany { parts } => {
                return Err(Error::Conflict(delivery::refusal_of_surplus(parts)));
            }
            Progress::Waiting { parts } => {
                return Ok(deliveries::await_parts(conn, name, parts).await?);
            }
            Progress::Whole => {}
        }

        let displaced = deliveries::take_effect(conn, name).await?;
        if let Some(other) = deliveries::named_otherwise(conn, name).await? {
            return Err(Error::Conflict(delivery::refusal_of_other_naming(&other)));
        }
        if !self.delivery.may_drop
            && let Some(dropped) = deliveries::dropped(conn, name, &displaced).await?
        {
            return Err(Error::Conflict(delivery::refusal_of_drop(&dropped)));
        }
        while store::bills::matching::reconcile_one(conn).await? {}
        Ok(())
    }
}

/// Cleans up after a client that has hung up.
impl Drop for BillImport<'_> {
    fn drop(&mut self) {
        if self.begun.is_empty() {
            return;
        }
        let app = self.app.clone();
        let begun = std::mem::take(&mut self.begun);
        // If this fails, the hourly clean-up does it.
        self.app.writes.spawn(async move {
            Ok::<_, Error>(store::bills::abandon(&mut *app.conn().await?, &begun).await?)
        });
    }
}
