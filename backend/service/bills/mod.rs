//! Importing bills as they stream in.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Read},
    pin::pin,
    sync::atomic::{AtomicI64, Ordering::Relaxed},
};

use bytes::Bytes;
use futures::{Stream, StreamExt};
use sha2::{Digest, Sha256};
use tokio::sync::mpsc;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::{App, Error, Result, gzip::Unpacker};
use crate::{
    domain::{
        access::Actor,
        bill::{self, Bill, BillFormat, Charge, Charged, Unmatched},
        ids::BillId,
        invalid::{self, Invalid},
        page::{Page, PageRequest},
    },
    store::{self, audit},
};

/// How many rows are summed in memory before they are stored.
const BATCH_ROWS: i64 = 5_000;

/// A refused body is read on up to this size, since many clients see no reply until they have sent all of it.
const DRAINED_BYTES: i64 = 256 << 20;

/// What comes with a bill's bytes.
#[derive(Clone, Copy)]
pub struct BillFile<'a> {
    pub name: Option<&'a str>,
    pub delivery: Option<&'a str>,
    pub bytes: Option<i64>,
}

/// Some charges, and how many rows have been read in all.
type Batch = (HashMap<Charge, Charged>, i64);

/// Deletes an import that did not finish, also when its client hangs up.
struct Unfinished(Option<(App, BillId)>);

impl Drop for Unfinished {
    fn drop(&mut self) {
        if let Some((app, id)) = self.0.take() {
            // If this fails, the hourly clean-up does it.
            let writes = app.writes.clone();
            writes.spawn(async move { Ok::<_, Error>(store::bills::delete(&mut *app.conn().await?, id).await?) });
        }
    }
}

impl App {
    pub async fn bills(&self) -> Result<Vec<Bill>> {
        Ok(store::bills::list(&mut *self.conn().await?).await?)
    }

    pub async fn bill(&self, id: &str) -> Result<Bill> {
        self.bills().await?.into_iter().find(|bill| bill.id.to_string() == id).ok_or_else(|| Error::missing("bill", id))
    }

    pub async fn unmatched_charges(&self, id: &str, request: &PageRequest) -> Result<Page<Unmatched>> {
        let (bill, skip) = (self.bill(id).await?, request.after::<u32>()?.unwrap_or(0));
        let charges = store::bills::unmatched(&mut *self.conn().await?, bill.id, skip.into(), request.rows()).await?;
        Ok(request.page(charges, |_| skip.saturating_add(request.limit)))
    }

    /// Stores all of a bill, or nothing.
    pub async fn import_bill(
        &self,
        actor: &Actor,
        file: BillFile<'_>,
        body: impl Stream<Item = io::Result<Bytes>>,
    ) -> Result<Bill> {
        let name = invalid::name(file.name.unwrap_or("Imported bill"))?;
        if file.delivery.is_some_and(|delivery| delivery.len() > 253) {
            return Err(Invalid::field("delivery", "must be at most 253 characters").into());
        }
        if file.bytes.is_some_and(|bytes| bytes > bill::MAX_BYTES as i64) {
            return Err(too_large());
        }
        let id = store::bills::begin(&mut *self.conn().await?, name, file.delivery, file.bytes, &actor.name).await?;
        let mut unfinished = Unfinished(Some((self.clone(), id)));
        let imported = async {
            let (format, digest) = self.store_charges(id, body).await?;
            let mut tx = self.db.begin().await?;
            let id = store::bills::complete(&mut tx, id, format, &digest).await?;
            audit::record(&mut tx, actor, "bill.import", name).await?;
            Ok::<_, Error>(tx.commit().await.map(|()| id)?)
        };
        let imported = imported.await;
        if imported.is_err() {
            store::bills::delete(&mut *self.conn().await?, id).await?;
        }
        unfinished.0 = None;
        self.bill(&imported?.to_string()).await
    }

    /// Three stages with short queues between them, so that memory does not grow with the file.
    async fn store_charges(
        &self,
        id: BillId,
        body: impl Stream<Item = io::Result<Bytes>>,
    ) -> Result<(BillFormat, Vec<u8>)> {
        let ((chunks, mut chunk_queue), (batches, mut batch_queue)) = (mpsc::channel(4), mpsc::channel::<Batch>(1));
        let input = SyncIoBridge::new(StreamReader::new(futures::stream::poll_fn(move |context| {
            chunk_queue.poll_recv(context)
        })));
        let reading = tokio::task::spawn_blocking(move || read(input, &batches));
        let received = &AtomicI64::new(0);
        let receive = async move {
            let mut body = pin!(body);
            while let Some(chunk) = body.next().await {
                received.fetch_add(chunk.as_ref().map_or(0, |chunk| chunk.len() as i64), Relaxed);
                if chunks.send(chunk).await.is_err() && received.load(Relaxed) > DRAINED_BYTES {
                    break;
                }
            }
            Ok(())
        };
        let write = async move {
            while let Some((charges, rows)) = batch_queue.recv().await {
                store::bills::add(&mut *self.conn().await?, id, &charges, rows, received.load(Relaxed)).await?;
            }
            Ok::<_, Error>(())
        };
        tokio::try_join!(receive, write)?;
        reading.await?
    }

    pub async fn delete_bill(&self, actor: &Actor, id: &str) -> Result<()> {
        let bill = self.bill(id).await?;
        let mut tx = self.db.begin().await?;
        store::bills::delete(&mut tx, bill.id).await?;
        audit::record(&mut tx, actor, "bill.delete", &bill.name).await?;
        Ok(tx.commit().await?)
    }
}

fn too_large() -> Error {
    Error::TooLarge("A bill may have at most 10 GiB, unpacked. Split it, and give the parts one `delivery`.".to_owned())
}

/// Returns the format, and a digest of what the rows say, which is the same however the file was packed, saved or sorted.
fn read(input: impl Read, batches: &mpsc::Sender<Batch>) -> Result<(BillFormat, Vec<u8>)> {
    let mut input = BufReader::with_capacity(64 << 10, input);
    let is_packed = input.fill_buf().is_ok_and(|start| start.first() == Some(&0x1f));
    let input: Box<dyn Read> = if is_packed { Box::new(Unpacker::new(input)) } else { Box::new(input) };
    let mut input = input.take(bill::MAX_BYTES + 1);
    let (mut sums, mut rows, mut digest, mut buffer) = (HashMap::<_, Charged>::new(), 0, 0u128, Vec::new());
    let format = bill::read(&mut input, |charge, charged| {
        buffer.clear();
        if serde_json::to_writer(&mut buffer, &(&charge, charged.invoiced.normalize(), charged.amortised.normalize()))
            .is_ok()
        {
            digest =
                digest.wrapping_add(Sha256::digest(&buffer).iter().fold(0, |bits, byte| bits << 8 | u128::from(*byte)));
        }
        let sum = sums.entry(charge).or_default();
        (sum.invoiced, sum.amortised, rows) =
            (sum.invoiced + charged.invoiced, sum.amortised + charged.amortised, rows + 1);
        rows % BATCH_ROWS != 0 || batches.blocking_send((std::mem::take(&mut sums), rows)).is_ok()
    });
    if input.limit() == 0 {
        return Err(too_large());
    }
    let format = format?;
    // Nobody listens only if storing has failed, which is reported by itself.
    let _ = batches.blocking_send((sums, rows));
    Ok((format, digest.to_be_bytes().to_vec()))
}
