//! Paging by key: a cursor is the sort key of the last item sent, so a deep page costs no more than the first.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;

pub const DEFAULT_LIMIT: u32 = 100;
pub const MAX_LIMIT: u32 = 1_000;

/// One page of a list.
#[derive(Debug, Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass it as `cursor` for the next page. Null on the last one.
    pub next_cursor: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("is not a next_cursor of this list; start again without it")]
pub struct BadCursor;

#[derive(Clone, Debug)]
pub struct PageRequest {
    pub limit: u32,
    pub cursor: Option<String>,
}

impl PageRequest {
    pub fn first(limit: u32) -> Self {
        Self {
            limit,
            cursor: None,
        }
    }

    /// The key after which the page starts.
    pub fn after<Key: DeserializeOwned>(&self) -> Result<Option<Key>, BadCursor> {
        let read =
            |cursor| serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?).ok();
        self.cursor
            .as_ref()
            .map(|cursor| read(cursor).ok_or(BadCursor))
            .transpose()
    }

    /// How many rows to fetch: one more than the page holds shows whether another follows.
    pub fn rows(&self) -> i64 {
        i64::from(self.limit) + 1
    }

    /// Makes the page from up to [`Self::rows`] items.
    pub fn page<T, Key: Serialize>(&self, mut items: Vec<T>, key: impl Fn(&T) -> Key) -> Page<T> {
        let more = items.len() > self.limit as usize;
        items.truncate(self.limit as usize);
        let last = items
            .last()
            .filter(|_| more)
            .and_then(|last| serde_json::to_vec(&key(last)).ok());
        Page {
            items,
            next_cursor: last.map(|key| BASE64_URL_SAFE_NO_PAD.encode(key)),
        }
    }

    /// Pages a list that is short enough to be held whole.
    pub fn slice<T, Key>(
        &self,
        mut items: Vec<T>,
        key: impl Fn(&T) -> Key,
    ) -> Result<Page<T>, BadCursor>
    where
        Key: Serialize + DeserializeOwned + Ord,
    {
        if let Some(after) = self.after::<Key>()? {
            items.retain(|item| key(item) > after);
        }
        items.sort_by_cached_key(&key);
        Ok(self.page(items, key))
    }
}
