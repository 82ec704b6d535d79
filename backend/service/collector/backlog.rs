//! The observations of one cluster that have been seen and are not stored yet.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::time::Duration;

use tokio::sync::mpsc::Receiver;
use tokio::time::timeout;

use crate::domain::observations::observation::Observation;

/// How many observations are held in memory while the database cannot take them. That is hours of
/// an ordinary cluster's changes.
const MOST_HELD: usize = 20_000;

/// Deriving a node takes far more memory than storing a pod, so a batch has fewer of them.
const MOST_MACHINES_IN_A_BATCH: usize = 125;

pub struct Backlog {
    queue: Receiver<Observation>,
    /// What was taken from the queue while nothing could be stored. It is older than the queue.
    held: VecDeque<Observation>,
}

impl Backlog {
    pub fn new(queue: Receiver<Observation>) -> Self {
        Self {
            queue,
            held: VecDeque::new(),
        }
    }

    /// Takes up to `most` of the oldest observations. The batch is empty if none came within
    /// `longest_wait`, and `None` if the reader has ended and nothing is left.
    pub async fn next_batch(
        &mut self,
        most: usize,
        longest_wait: Duration,
    ) -> Option<Vec<Observation>> {
        if self.held.is_empty() {
            let mut arrived = Vec::new();
            let waiting = timeout(longest_wait, self.queue.recv_many(&mut arrived, most));
            if waiting.await == Ok(0) {
                return None;
            }
            self.held.extend(arrived);
        }

        let mut batch = Vec::new();
        let mut machines = 0;
        while batch.len() < most
            && machines < MOST_MACHINES_IN_A_BATCH
            && let Some(observation) = self.held.pop_front()
        {
            if let Observation::Object(sighting) = &observation
                && sighting.resource.is_machine()
            {
                machines += 1;
            }
            batch.push(observation);
        }
        Some(batch)
    }

    /// Takes in whatever the reader reports, for as long as the caller waits for the database. So
    /// the reader is not held back, and what it sees keeps its exact times. This never returns.
    ///
    /// When too much is held, the reader is stopped. What it has seen is still stored, and the next
    /// collector records the time after that as a gap.
    pub async fn hold_arrivals(&mut self) -> Infallible {
        while let Some(observation) = self.queue.recv().await {
            self.held.push_back(observation);
            if self.held.len() >= MOST_HELD {
                self.queue.close();
            }
        }
        std::future::pending().await
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc;

    use super::*;
    use crate::domain::base::time::at;

    #[tokio::test]
    async fn a_full_backlog_stops_the_reader_and_keeps_all_that_it_has_seen_in_order() {
        let (sink, queue) = mpsc::channel(10);
        let mut backlog = Backlog::new(queue);
        let time_of = |number: usize| at("10:00") + chrono::TimeDelta::seconds(number as i64);

        let mut sent = 0;
        let read_until_stopped = async {
            while sink
                .send(Observation::Alive { at: time_of(sent) })
                .await
                .is_ok()
            {
                sent += 1;
            }
        };
        tokio::select! {
            () = read_until_stopped => {}
            never = backlog.hold_arrivals() => match never {},
        }
        assert!(sent >= MOST_HELD);

        let mut taken = 0;
        while let Some(batch) = backlog.next_batch(500, Duration::from_secs(1)).await {
            for observation in batch {
                assert!(matches!(observation, Observation::Alive { at } if at == time_of(taken)));
                taken += 1;
            }
        }
        assert_eq!(taken, sent);
    }
}
