//! Imports the files of one request: all of them, or none.

use std::io;

use bytes::Bytes;
use futures::Stream;
use tokio_util::task::TaskTracker;

use crate::domain::access::actor::Actor;
use crate::domain::base::ids::BillId;
use crate::domain::base::invalid;
use crate::domain::base::invalid::Invalid;
use crate::domain::bills::delivery::{self, Delivery, Progress};
use crate::domain::bills::read::{MAX_BYTES, MAX_SCOPES};
use crate::domain::bills::view::{BillState, ImportOutcome, ImportedBill};
use crate::service::bills::error::BillError;
use crate::service::bills::{lookup, reading};
use crate::service::shared::error::{Error, Result};
use crate::service::shared::retries::retry_deadlocks;
use crate::store;
use crate::store::access::audit;
use crate::store::bills::{deliveries, matching};
use crate::store::runtime::leases::Identity;
use crate::store::{Db, PgConnection};

/// What comes with a bill's bytes.
#[derive(Clone, Copy)]
pub struct BillFile<'a> {
    pub name: Option<&'a str>,
    /// Its size, if the client has announced that.
    pub bytes: Option<i64>,
}

/// Who imports, and with what.
pub struct Importer {
    pub db: Db,
    pub process: Identity,
    /// The writes that outlive their requests.
    pub writes: TaskTracker,
    pub actor: Actor,
}

/// An import that is under way. Its files are read one by one, and count only after
/// [`Self::finish`].
pub struct BillImport {
    importer: Importer,
    delivery: Delivery,
    files: Vec<ReadFile>,
    /// The bills that it has begun, and must delete unless they are completed.
    begun: Vec<BillId>,
}

/// A file that has been read to its end.
struct ReadFile {
    id: BillId,
    name: String,
    digest: [u8; 16],
}

impl BillImport {
    pub fn new(importer: Importer, delivery: Delivery) -> Self {
        Self {
            importer,
            delivery,
            files: Vec::new(),
            begun: Vec::new(),
        }
    }

    /// Reads one file. If that fails, the files that were read before it are deleted too.
    pub async fn read(
        &mut self,
        file: BillFile<'_>,
        body: impl Stream<Item = io::Result<Bytes>>,
    ) -> Result<()> {
        let outcome = self.store(file, body).await;
        if outcome.is_err() {
            self.delete_unfinished().await?;
        }
        outcome
    }

    /// Lets the files count. The reply tells of the last of them.
    pub async fn finish(mut self) -> Result<ImportedBill> {
        let outcome = retry_deadlocks(|| self.complete()).await;
        self.delete_unfinished().await?;
        outcome
    }

    async fn delete_unfinished(&mut self) -> Result<()> {
        abandon(&self.importer.db, &self.begun).await?;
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
            return Err(BillError::BillTooLarge.into());
        }
        let id = self.begin_bill(name, file.bytes).await?;
        self.begun.push(id);

        let contents = reading::store_charges(&self.importer.db, id, body).await?;

        let mut tx = self.importer.db.begin().await?;
        if !deliveries::hold(&mut tx, &[id]).await? {
            return Err(BillError::BillDeletedMeanwhile.into());
        }
        let scopes = store::bills::sum_up(&mut tx, id, &contents.form).await?;
        tx.commit().await?;

        if scopes == 0 {
            let message = "the file has no charges, but only the split of costs among pods. \
                Leave it out, and do not count it among the parts";
            return Err(Invalid::new(message).into());
        }
        if scopes > MAX_SCOPES {
            return Err(BillError::BillHasTooManyScopes.into());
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

    async fn begin_bill(&self, name: &str, bytes: Option<i64>) -> Result<BillId> {
        let Importer {
            db, process, actor, ..
        } = &self.importer;
        let delivery = self.delivery.name.as_deref();

        let mut tx = db.begin().await?;
        let id = store::bills::begin(&mut tx, name, delivery, bytes, &actor.name).await?;
        store::bills::interrupted::set_process(&mut tx, id, process).await?;
        tx.commit().await?;
        Ok(id)
    }

    /// This is one transaction, so a refusal rolls everything back.
    async fn complete(&self) -> Result<ImportedBill> {
        let mut tx = self.importer.db.begin().await?;
        deliveries::lock(&mut tx).await?;
        if !deliveries::hold(&mut tx, &self.begun).await? {
            return Err(BillError::BillDeletedMeanwhile.into());
        }

        let mut new_files = Vec::new();
        let mut last_twin = None;
        for file in &self.files {
            match self.find_twin(&mut tx, file).await? {
                Some(twin) => last_twin = Some(twin),
                None => new_files.push(file),
            }
            audit::record(&mut tx, &self.importer.actor, "bill.import", &file.name).await?;
        }
        // A refreshed export often has a part that has not changed, and is not whole without it.
        if self.delivery.name.is_none() && !new_files.is_empty() {
            new_files = self.files.iter().collect();
        }

        let shown_bill;
        let outcome;
        if let Some(last) = new_files.last() {
            self.deliver(&mut tx, &new_files).await?;
            shown_bill = last.id;
            outcome = ImportOutcome::Imported;
        } else if let Some(twin) = last_twin {
            shown_bill = twin;
            outcome = ImportOutcome::AlreadyImported;
        } else {
            return Err(Error::bad_parameter("file", "is required"));
        }

        let detail = lookup::detail(&mut tx, shown_bill).await?;
        tx.commit().await?;
        Ok(ImportedBill::new(detail, outcome, self.files.len()))
    }

    /// Finds a stored bill that has the same rows as this file, and so makes it needless.
    async fn find_twin(&self, conn: &mut PgConnection, file: &ReadFile) -> Result<Option<BillId>> {
        let delivery = self.delivery.name.as_deref();
        let Some(twin) = deliveries::twin(conn, &file.digest, delivery).await? else {
            return Ok(None);
        };
        // Asking for the replacement is how a file that was replaced is made the newest again.
        let asks_to_be_newest = self.delivery.may_drop && delivery.is_none();
        if asks_to_be_newest && lookup::find(conn, twin).await?.state != BillState::Counted {
            return Ok(None);
        }
        Ok(Some(twin))
    }

    /// Adds one file or more to their delivery, and lets the delivery count if it is then whole.
    async fn deliver(&self, conn: &mut PgConnection, files: &[&ReadFile]) -> Result<()> {
        // Files that name no delivery are one of their own.
        let name = match &self.delivery.name {
            Some(name) => name.clone(),
            None => files[0].id.to_string(),
        };

        let arrived_before = deliveries::arrived(conn, &name).await?;
        let are_parts_counted = self.delivery.parts.is_some() || arrived_before.awaited.is_some();
        for file in files {
            let overlap = deliveries::overlap(conn, file.id, &name).await?;
            if overlap.is_repeat(are_parts_counted) {
                let message = delivery::refusal_of_repeat(&file.name, &overlap);
                return Err(BillError::DeliveryRepeatsCharges(message).into());
            }
            deliveries::join(conn, file.id, &name, &file.digest).await?;
        }

        let arrived = deliveries::arrived(conn, &name).await?;
        match arrived.progress(&self.delivery) {
            Progress::TooMany { parts } => {
                let message = delivery::refusal_of_surplus(parts);
                Err(BillError::DeliveryHasTooManyParts(message).into())
            }
            Progress::Waiting { parts } => Ok(deliveries::await_parts(conn, &name, parts).await?),
            Progress::Whole => self.take_effect(conn, &name).await,
        }
    }

    /// Lets a whole delivery replace the older ones that it covers, and matches it to nodes.
    async fn take_effect(&self, conn: &mut PgConnection, name: &str) -> Result<()> {
        let displaced = deliveries::take_effect(conn, name).await?;
        if let Some(other) = deliveries::named_otherwise(conn, name).await? {
            let message = delivery::refusal_of_other_naming(&other);
            return Err(BillError::DeliveryNamesAccountsOtherwise(message).into());
        }
        if !self.delivery.may_drop
            && let Some(dropped) = deliveries::dropped(conn, name, &displaced).await?
        {
            let message = delivery::refusal_of_drop(&dropped);
            return Err(BillError::DeliveryWouldDropCharges(message).into());
        }
        while matching::reconcile_one(conn).await? {}
        Ok(())
    }
}

/// Cleans up after a client that has hung up. If that fails, the hourly clean-up does it.
impl Drop for BillImport {
    fn drop(&mut self) {
        if self.begun.is_empty() {
            return;
        }
        let db = self.importer.db.clone();
        let begun = std::mem::take(&mut self.begun);
        self.importer
            .writes
            .spawn(async move { abandon(&db, &begun).await });
    }
}

/// Deletes those of the bills that were never completed.
async fn abandon(db: &Db, bills: &[BillId]) -> Result<()> {
    let mut conn = db.acquire().await?;
    Ok(store::bills::abandon(&mut conn, bills).await?)
}
