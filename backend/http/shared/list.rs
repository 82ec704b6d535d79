//! What all lists share: paging, and export as CSV.

use axum::Json;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use rust_decimal::Decimal;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::IntoParams;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::page::{DEFAULT_LIMIT, MAX_LIMIT, Page, PageRequest};
use crate::domain::base::vocabulary::vocabulary;
use crate::service::shared::error::{Error, Result};

vocabulary! {
    /// `csv` streams the whole list.
    Format {
        Json = "json", "JSON";
        Csv = "csv", "CSV";
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// How many items a page has.
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<u32>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
    /// `csv` gives the whole list as a file.
    format: Option<Format>,
}

/// How a list's items are exported.
#[derive(Clone, Copy)]
pub struct Export {
    pub name: &'static str,
    /// Fields of the JSON form, separated by spaces. `cause.kind` is a nested one.
    pub columns: &'static str,
}

/// Reads one page. What it needs is passed in, because an export outlives its handler.
type Fetch<Context, T> = for<'a> fn(&'a Context, &'a PageRequest) -> BoxFuture<'a, Result<Page<T>>>;

impl Paging {
    /// The page that was asked for, or `None` for the whole list as CSV.
    fn page(&self) -> Result<Option<PageRequest>> {
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT);
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(Error::BadRequest(Invalid::field(
                "limit",
                format!("must be from 1 to {MAX_LIMIT}"),
            )));
        }
        Ok((self.format != Some(Format::Csv)).then(|| PageRequest {
            limit,
            cursor: self.cursor.clone(),
        }))
    }

    /// Replies from a list that is short enough to be held whole, in the order of `key`.
    pub fn reply_with<T: Serialize, Key>(
        self,
        export: Export,
        items: Vec<T>,
        key: impl Fn(&T) -> Key,
    ) -> Result<Response>
    where
        Key: Serialize + DeserializeOwned + Ord,
    {
        if let Some(request) = self.page()? {
            return Ok(Json(request.slice(items, key)?).into_response());
        }
        let all = PageRequest {
            limit: u32::MAX,
            cursor: self.cursor,
        }
        .slice(items, key)?;
        Ok(csv_file(
            export.name,
            [header(&export.paths()), rows(&export.paths(), &all.items)?].concat(),
        ))
    }

    /// The same for a list that is worked out anew each time, and has no key but its order.
    pub fn reply_in_order<T: Serialize>(self, export: Export, items: Vec<T>) -> Result<Response> {
        #[derive(Serialize)]
        #[serde(transparent)]
        struct Placed<T>(#[serde(skip)] usize, T);
        self.reply_with(
            export,
            items
                .into_iter()
                .enumerate()
                .map(|(place, item)| Placed(place, item))
                .collect(),
            |placed| placed.0,
        )
    }

    /// The same for a list that is wanted whole unless there is a `limit`, and whose columns vary.
    /// `body` makes the JSON reply from a page.
    pub fn reply_whole<T: Serialize, Key, Reply: Serialize>(
        self,
        name: &str,
        columns: &[Column],
        items: Vec<T>,
        key: impl Fn(&T) -> Key,
        body: impl FnOnce(Page<T>) -> Reply,
    ) -> Result<Response>
    where
        Key: Serialize + DeserializeOwned + Ord,
    {
        let request = self.page()?;
        let limit = self.limit.filter(|_| request.is_some()).unwrap_or(u32::MAX);
        let page = PageRequest {
            limit,
            cursor: self.cursor,
        }
        .slice(items, key)?;
        Ok(if request.is_some() {
            Json(body(page)).into_response()
        } else {
            csv_file(
                name,
                [header(columns), rows(columns, &page.items)?].concat(),
            )
        })
    }

    /// Replies from a list that `fetch` reads a page at a time.
    pub async fn reply<T, Context>(
        self,
        export: Export,
        context: Context,
        fetch: Fetch<Context, T>,
    ) -> Result<Response>
    where
        T: Serialize + Send + 'static,
        Context: Send + Sync + 'static,
    {
        if let Some(request) = self.page()? {
            return Ok(Json(fetch(&context, &request).await?).into_response());
        }
        // The first page is read before the status is sent. A later failure breaks the download off.
        let mut page = fetch(
            &context,
            &PageRequest {
                limit: MAX_LIMIT,
                cursor: self.cursor,
            },
        )
        .await?;
        let body: BoxStream<Result<Vec<u8>>> = Box::pin(async_stream::try_stream! {
            let columns = export.paths();
            yield header(&columns);
            loop {
                yield rows(&columns, &page.items)?;
                let cursor @ Some(_) = page.next_cursor else { break };
                page = fetch(&context, &PageRequest { limit: MAX_LIMIT, cursor }).await?;
            }
        });
        Ok(csv_file(export.name, Body::from_stream(body)))
    }
}

/// The fields that lead to a cell.
pub type Column = Vec<String>;

impl Export {
    fn paths(&self) -> Vec<Column> {
        self.columns
            .split_whitespace()
            .map(|column| column.split('.').map(str::to_owned).collect())
            .collect()
    }
}

fn header(columns: &[Column]) -> Vec<u8> {
    // A cost's group has columns that are named as its dimensions are.
    let names = columns.iter().map(|path| {
        path.strip_prefix(&["group".to_owned()])
            .filter(|rest| !rest.is_empty())
            .unwrap_or(path)
            .join("_")
    });
    format!("{}\n", Vec::from_iter(names).join(",")).into_bytes()
}

fn rows(columns: &[Column], items: &[impl Serialize]) -> anyhow::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for item in items {
        let item = serde_json::to_value(item)?;
        writer.write_record(
            columns
                .iter()
                .map(|path| cell(path.iter().fold(&item, |value, field| &value[field]))),
        )?;
    }
    Ok(writer.into_inner()?)
}

fn csv_file(name: &str, body: impl Into<Body>) -> Response {
    let disposition = format!("attachment; filename=\"{name}.csv\"");
    (
        [
            (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
            (header::CONTENT_DISPOSITION, &disposition),
        ],
        body.into(),
    )
        .into_response()
}

fn cell(value: &Value) -> String {
    let text = text_of(value);
    // A spreadsheet would run text that starts like a formula.
    let is_number = value.is_number() || text.parse::<Decimal>().is_ok();
    if text.trim_start().starts_with(['=', '+', '-', '@']) && !is_number {
        return format!("'{text}");
    }
    text
}

fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(list_item).collect::<Vec<_>>().join("; "),
        Value::Object(fields) => fields.values().map(text_of).collect::<Vec<_>>().join(" "),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

/// An item that has the separator is quoted, as a field of CSV would be.
fn list_item(item: &Value) -> String {
    let text = text_of(item);
    if text.contains(';') || text.starts_with('"') {
        return format!("\"{}\"", text.replace('"', "\"\""));
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_finished_cell_is_a_number_or_no_formula() {
        assert_eq!(cell(&json!("-1.5")), "-1.5");
        assert_eq!(cell(&json!(-1e-40)), "-1e-40");
        assert_eq!(cell(&json!(" =1+1")), "' =1+1");
        assert_eq!(
            cell(&json!([{"amount": "-1", "currency": "USD"}])),
            "'-1 USD"
        );
        assert_eq!(cell(&json!(["-1", "-2"])), "'-1; -2");
    }

    #[test]
    fn the_items_of_a_list_can_be_told_apart() {
        assert_eq!(cell(&json!(["a; \"b\"", "c"])), r#""a; ""b"""; c"#);
    }
}
