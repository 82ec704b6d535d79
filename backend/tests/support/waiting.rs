//! Waits for what the program does in the background.

use std::fmt::Debug;
use std::time::Duration;

use tokio::time::{Instant, sleep};

/// Reads again and again until the value passes, and returns that value. The time limit only keeps
/// a failure from hanging.
pub async fn until<T: Debug>(mut read: impl AsyncFnMut() -> T, passes: impl Fn(&T) -> bool) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        let value = read().await;
        if passes(&value) {
            return value;
        }

        assert!(
            Instant::now() < deadline,
            "gave up waiting; the last value was {value:#?}"
        );

        sleep(Duration::from_millis(50)).await;
    }
}
