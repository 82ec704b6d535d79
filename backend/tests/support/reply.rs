//! A reply of the server, and the ways in which tests read it: as JSON, as a problem, or as a page.

use reqwest::header::HeaderMap;
use scraper::{Html, Selector};
use serde_json::Value;

use super::assertions::assert_contains;

/// A response whose whole body has been read.
#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    /// Asserts the status, and parses the body. An empty body is null.
    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        if self.text.is_empty() {
            Value::Null
        } else {
            serde_json::from_str(&self.text).unwrap()
        }
    }

    /// Asserts that this is a problem document whose detail has these words.
    #[track_caller]
    pub fn assert_problem(&self, status: u16, words: &str) {
        let problem = self.json(status);
        assert_contains(problem["detail"].as_str().unwrap(), words);
        assert_eq!(self.headers["content-type"], "application/problem+json");
    }

    /// Returns the text of each element of the page that matches a CSS selector, with single
    /// spaces.
    pub fn select(&self, selector: &str) -> Vec<String> {
        let page = Html::parse_document(&self.text);
        let selector = Selector::parse(selector).unwrap();

        let mut texts = Vec::new();
        for element in page.select(&selector) {
            let text: String = element.text().collect();
            let words: Vec<_> = text.split_whitespace().collect();
            texts.push(words.join(" "));
        }
        texts
    }

    /// Returns the attribute `name` of each element that matches a CSS selector and has it.
    pub fn attributes(&self, selector: &str, name: &str) -> Vec<String> {
        let page = Html::parse_document(&self.text);
        page.select(&Selector::parse(selector).unwrap())
            .filter_map(|element| element.attr(name))
            .map(str::to_owned)
            .collect()
    }
}

/// Returns the id of an object that the API has sent.
pub fn id_of(object: &Value) -> &str {
    object["id"].as_str().unwrap()
}
