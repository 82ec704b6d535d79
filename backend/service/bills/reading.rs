//! Reading one file as it streams in, and storing its charges.

use std::io::{self, BufRead, BufReader, Read};
use std::pin::pin;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use futures::{Stream, StreamExt};
use tokio::sync::mpsc;
use tokio_util::io::{StreamReader, SyncIoBridge};

use crate::domain::base::ids::BillId;
use crate::domain::bills::batch::Batch;
use crate::domain::bills::read::{self, Form, MAX_BYTES};
use crate::service::app::App;
use crate::service::bills::gzip::Unpacker;
use crate::service::shared::error::{Error, Result};
use crate::store;
use crate::store::bills::Progress;

/// How many rows are summed in memory before they are stored.
const BATCH_ROWS: i64 = 5_000;

/// A refused body is read on up to this size, since many clients see no reply until they have sent all of it.
pub const DRAINED_BYTES: i64 = 256 << 20;

const GZIP_FIRST_BYTE: u8 = 0x1f;

/// What is known of a file once it has been read.
pub struct Contents {
    pub form: Form,
    /// Of what its rows say. It is the same however the file was packed, saved or sorted.
    pub digest: [u8; 16],
}

struct ReadSoFar {
    batch: Batch,
    rows: i64,
}

/// Three stages with short queues between them, so that memory does not grow with the file.
pub async fn store_charges(
    app: &App,
    id: BillId,
    body: impl Stream<Item = io::Result<Bytes>>,
) -> Result<Contents> {
    let (chunks, mut chunk_queue) = mpsc::channel(4);
    let (batches, mut batch_queue) = mpsc::channel(1);
    let received = &AtomicI64::new(0);

    let receive = async move {
        let mut body = pin!(body);
        while let Some(chunk) = body.next().await {
            received.fetch_add(
                chunk.as_ref().map_or(0, |chunk| chunk.len() as i64),
                Relaxed,
            );
            if chunks.send(chunk).await.is_err() && received.load(Relaxed) > DRAINED_BYTES {
                break;
            }
        }
    };

    let queued_chunks = futures::stream::poll_fn(move |context| chunk_queue.poll_recv(context));
    let input = SyncIoBridge::new(StreamReader::new(queued_chunks));
    let reading = tokio::task::spawn_blocking(move || read(input, &batches));

    let write = async move {
        while let Some(ReadSoFar { batch, rows }) = batch_queue.recv().await {
            let progress = Progress {
                rows,
                bytes_read: received.load(Relaxed),
            };
            let mut tx = app.db.begin().await?;
            if !store::bills::add(&mut tx, id, &batch, progress).await? {
                return Err(deleted_meanwhile());
            }
            tx.commit().await?;
        }
        Ok(())
    };

    let ((), written) = tokio::join!(receive, write);
    written?;
    reading.await?
}

fn read(input: impl Read, batches: &mpsc::Sender<ReadSoFar>) -> Result<Contents> {
    let mut input = BufReader::with_capacity(64 << 10, input);
    let is_packed = input
        .fill_buf()
        .is_ok_and(|start| start.first() == Some(&GZIP_FIRST_BYTE));
    let input: Box<dyn Read> = if is_packed {
        Box::new(Unpacker::new(input))
    } else {
        Box::new(input)
    };
    let mut input = input.take(MAX_BYTES + 1);

    let mut batch = Batch::default();
    let mut rows = 0;
    let mut digest = 0u128;
    let form = read::read(&mut input, |row| {
        digest = digest.wrapping_add(row.marks.digest);
        batch.add(row);
        rows += 1;
        if rows % BATCH_ROWS != 0 {
            return true;
        }
        batches
            .blocking_send(ReadSoFar {
                batch: std::mem::take(&mut batch),
                rows,
            })
            .is_ok()
    });
    if input.limit() == 0 {
        return Err(too_large());
    }
    let form = form?;
    // Nobody listens only if storing has failed, which is reported by itself.
    let _ = batches.blocking_send(ReadSoFar { batch, rows });
    Ok(Contents {
        form,
        digest: digest.to_be_bytes(),
    })
}

pub fn too_large() -> Error {
    Error::TooLarge(
        "A bill may have at most 10 GiB, unpacked. Split it, and give the parts one `delivery`."
            .to_owned(),
    )
}

pub fn deleted_meanwhile() -> Error {
    Error::Conflict(
        "Nothing was imported: the bill was deleted while it was being read.".to_owned(),
    )
}
