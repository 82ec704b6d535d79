//! Lists are paged by key. A cursor holds the sort key of the last item that was sent, so a deep
//! page costs no more than the first.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use chrono::Datelike;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use utoipa::ToSchema;

use crate::domain::base::time::Time;

/// How many items a page has, unless the client asks for another number.
pub const DEFAULT_LIMIT: u32 = 100;
/// The most items that a client may ask for in one page.
pub const MAX_LIMIT: u32 = 1_000;

/// One page of a list.
#[derive(Debug, Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass it as `cursor` for the next page. Null on the last one.
    pub next_cursor: Option<String>,
}

/// The error for a cursor that holds no sort key of the list that it was sent to.
#[derive(Debug, thiserror::Error)]
#[error("is not a next_cursor of this list; start again without it")]
pub struct BadCursor;

/// The page of a list that a client asks for.
#[derive(Clone, Debug)]
pub struct PageRequest {
    pub limit: u32,
    /// The `next_cursor` of the page before, or `None` for the first page.
    pub cursor: Option<String>,
}

impl PageRequest {
    pub fn first(limit: u32) -> Self {
        Self {
            limit,
            cursor: None,
        }
    }

    /// The sort key after which the page starts, or `None` for the first page.
    pub fn after<Key: DeserializeOwned>(&self) -> Result<Option<Key>, BadCursor> {
        let Some(cursor) = &self.cursor else {
            return Ok(None);
        };
        let json = BASE64_URL_SAFE_NO_PAD
            .decode(cursor)
            .map_err(|_| BadCursor)?;
        let key: Value = serde_json::from_slice(&json).map_err(|_| BadCursor)?;
        if !could_be_stored(&key) {
            return Err(BadCursor);
        }
        let key = serde_json::from_value(key).map_err(|_| BadCursor)?;
        Ok(Some(key))
    }

    /// How many rows to fetch. One more than the page holds shows whether another page follows.
    pub fn rows(&self) -> i64 {
        i64::from(self.limit) + 1
    }

    /// Makes the page from up to [`Self::rows`] sorted items. `key` gives an item's sort key.
    pub fn page<T, Key: Serialize>(&self, mut items: Vec<T>, key: impl Fn(&T) -> Key) -> Page<T> {
        let has_next_page = items.len() > self.limit as usize;
        items.truncate(self.limit as usize);

        let next_cursor = match items.last() {
            Some(last) if has_next_page => encode_cursor(&key(last)),
            _ => None,
        };
        Page { items, next_cursor }
    }

    /// Sorts a list that is short enough to be held in memory, and cuts the page out of it.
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

/// Writes a sort key as JSON in base64, which is safe in a URL.
fn encode_cursor(key: &impl Serialize) -> Option<String> {
    let json = serde_json::to_vec(key).ok()?;
    Some(BASE64_URL_SAFE_NO_PAD.encode(json))
}

/// A client can make up a cursor. One with a text or a time that Postgres would refuse is no key of
/// any row.
fn could_be_stored(key: &Value) -> bool {
    match key {
        Value::Array(parts) => parts.iter().all(could_be_stored),
        Value::String(text) => match text.parse::<Time>() {
            Ok(time) => time.year() >= 0,
            Err(_) => !text.contains('\0'),
        },
        _ => true,
    }
}
