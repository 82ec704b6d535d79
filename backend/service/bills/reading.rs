//! Reads one file of a bill as it streams in, and stores its charges.
//!
//! Three stages run side by side: one receives the bytes, a thread reads the rows, and one stores
//! them. The queues between them are bounded, so memory does not grow with the file.

use std::io::{self, BufRead, BufReader, Read};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use anyhow::Context;
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::spawn_blocking;
use tokio_util::io::{StreamReader, SyncIoBridge};
use tokio_util::sync::CancellationToken;

use crate::domain::base::ids::BillId;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::text;
use crate::domain::bills::batch::Batch;
use crate::domain::bills::read::{self, Form, MAX_BYTES};
use crate::service::bills::error::BillError;
use crate::service::bills::gzip::Unpacker;
use crate::service::shared::error::Result;
use crate::store;
use crate::store::Db;
use crate::store::bills::Progress;

/// How many rows are summed in memory before they are stored.
const BATCH_ROWS: i64 = 5_000;

/// How far receiving may run ahead of reading. A client's hang-up arrives behind the bytes that it
/// has sent, so this must be more than the sockets' buffers hold.
const READ_AHEAD_BYTES: usize = 16 << 20;

/// A refused body is read on up to this size, since many clients see no reply until they have sent
/// all of it.
pub const DRAINED_BYTES: i64 = 256 << 20;

const GZIP_FIRST_BYTE: u8 = 0x1f;

/// What is known of a file once it has been read.
pub struct Contents {
    pub form: Form,
    /// A hash of what its rows say. It is the same however the file was packed, saved or sorted.
    pub digest: [u8; 16],
}

/// Bytes that wait to be read, with their room in the queue.
struct Chunk {
    bytes: Bytes,
    _room: OwnedSemaphorePermit,
}

/// The next charges to store.
struct ReadRows {
    batch: Batch,
    /// How many rows of the file have been read, up to the end of this batch.
    rows_so_far: i64,
}

pub async fn store_charges(
    db: &Db,
    bill: BillId,
    body: impl Stream<Item = io::Result<Bytes>>,
) -> Result<Contents> {
    let (chunks, mut chunk_queue) = mpsc::unbounded_channel::<Chunk>();
    let (batches, batch_queue) = mpsc::channel(1);
    let received = AtomicI64::new(0);

    // A thread cannot be dropped like a future. It is told to stop when this function is left.
    let stop = CancellationToken::new();
    let _stop_on_leaving = stop.clone().drop_guard();

    let queued = stream::poll_fn(move |context| chunk_queue.poll_recv(context));
    let queued_bytes = queued.map(|chunk| io::Result::Ok(chunk.bytes));
    let input = SyncIoBridge::new(StreamReader::new(queued_bytes));
    let reading = spawn_blocking(move || read_rows(input, &batches, stop));

    let receiving = receive(body, chunks, &received);
    // A failure to store stops the reading, but is told only once the body has been received.
    let storing = async { Ok(store_batches(db, bill, batch_queue, &received).await) };
    let ((), stored) = tokio::try_join!(receiving, storing)?;
    stored?;
    reading.await?
}

/// Passes the body on to the reading thread. It fails as soon as the client has left.
async fn receive(
    body: impl Stream<Item = io::Result<Bytes>>,
    chunks: mpsc::UnboundedSender<Chunk>,
    received: &AtomicI64,
) -> Result<()> {
    let queue_room = Arc::new(Semaphore::new(READ_AHEAD_BYTES));
    let mut body = pin!(body);

    while let Some(bytes) = body.next().await {
        let bytes = bytes.map_err(|error| Invalid::new(text::root_cause(&error)))?;
        received.fetch_add(bytes.len() as i64, Ordering::Relaxed);

        let size = bytes.len().min(READ_AHEAD_BYTES) as u32;
        let room = queue_room
            .clone()
            .acquire_many_owned(size)
            .await
            .context("the queue of a bill's bytes was closed")?;
        let has_reading_ended = chunks.send(Chunk { bytes, _room: room }).is_err();
        if has_reading_ended && received.load(Ordering::Relaxed) > DRAINED_BYTES {
            break;
        }
    }
    Ok(())
}

fn read_rows(
    input: impl Read,
    batches: &mpsc::Sender<ReadRows>,
    stop: CancellationToken,
) -> Result<Contents> {
    let mut input = BufReader::with_capacity(64 << 10, input);
    let is_packed = input
        .fill_buf()
        .is_ok_and(|start| start.first() == Some(&GZIP_FIRST_BYTE));
    let unpacked: Box<dyn Read> = if is_packed {
        Box::new(Unpacker::new(input))
    } else {
        Box::new(input)
    };
    let mut input = Stoppable {
        input: unpacked,
        stop,
    }
    .take(MAX_BYTES + 1);

    let mut batch = Batch::default();
    let mut rows_so_far = 0;
    let mut digest = 0u128;
    let form = read::read(&mut input, |row| {
        // A sum does not depend on the order of the rows.
        digest = digest.wrapping_add(row.marks.digest);
        batch.add(row);
        rows_so_far += 1;
        if rows_so_far % BATCH_ROWS != 0 {
            return true;
        }
        let batch = std::mem::take(&mut batch);
        batches
            .blocking_send(ReadRows { batch, rows_so_far })
            .is_ok()
    });
    if input.limit() == 0 {
        return Err(BillError::BillTooLarge.into());
    }
    let form = form?;

    // Nobody listens only if storing has failed, which is reported by itself.
    let _ = batches.blocking_send(ReadRows { batch, rows_so_far });
    Ok(Contents {
        form,
        digest: digest.to_be_bytes(),
    })
}

async fn store_batches(
    db: &Db,
    bill: BillId,
    mut batches: mpsc::Receiver<ReadRows>,
    received: &AtomicI64,
) -> Result<()> {
    while let Some(ReadRows { batch, rows_so_far }) = batches.recv().await {
        let progress = Progress {
            rows: rows_so_far,
            bytes_read: received.load(Ordering::Relaxed),
        };
        let mut tx = db.begin().await?;
        if !store::bills::add(&mut tx, bill, &batch, progress).await? {
            return Err(BillError::BillDeletedMeanwhile.into());
        }
        tx.commit().await?;
    }
    Ok(())
}

/// Fails once `stop` is cancelled. It goes by bytes, since a file may have gigabytes without a row.
struct Stoppable<R> {
    input: R,
    stop: CancellationToken,
}

impl<R: Read> Read for Stoppable<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.stop.is_cancelled() {
            return Err(io::Error::other("the import was stopped"));
        }
        self.input.read(buffer)
    }
}
