//! The XML of AWS's query APIs, which has elements and text and nothing else.

use crate::collect::fetch::FetchError;
use crate::domain::base::time::{self, Time};

#[derive(Debug, Default)]
pub struct Xml {
    name: String,
    text: String,
    children: Vec<Xml>,
}

impl Xml {
    pub fn parse(text: &str) -> Result<Self, FetchError> {
        fn convert(node: roxmltree::Node, depth: u8) -> Xml {
            let children = node
                .children()
                .filter(|child| child.is_element() && depth < 32)
                .map(|child| convert(child, depth + 1));
            Xml {
                name: node.tag_name().name().to_owned(),
                text: node.text().unwrap_or_default().trim().to_owned(),
                children: children.collect(),
            }
        }
        let document = roxmltree::Document::parse(text)
            .map_err(|error| FetchError::Broken(error.to_string()))?;
        Ok(convert(document.root_element(), 0))
    }

    /// The elements that names with slashes between them lead to.
    pub fn all(&self, path: &str) -> Vec<&Self> {
        path.split('/').fold(vec![self], |found, name| {
            found
                .into_iter()
                .flat_map(|xml| &xml.children)
                .filter(|child| child.name == name)
                .collect()
        })
    }

    /// The first one's text, unless it is empty.
    pub fn text(&self, path: &str) -> Option<&str> {
        Some(self.all(path).first()?.text.as_str()).filter(|text| !text.is_empty())
    }

    pub fn texts(&self, path: &str) -> Vec<&str> {
        self.all(path)
            .into_iter()
            .map(|xml| xml.text.as_str())
            .collect()
    }

    pub fn number<T: std::str::FromStr>(&self, path: &str) -> Option<T> {
        self.text(path)?.parse().ok()
    }

    pub fn time(&self, path: &str) -> Option<Time> {
        time::parse_cell(self.text(path)?).ok()
    }

    /// Its tags, as EC2 or Auto Scaling lists them.
    pub fn tags(&self) -> Vec<(&str, &str)> {
        let of = |path, key, value| {
            self.all(path)
                .into_iter()
                .filter_map(move |tag| Some((tag.text(key)?, tag.text(value).unwrap_or_default())))
        };
        of("tagSet/item", "key", "value")
            .chain(of("Tags/member", "Key", "Value"))
            .collect()
    }
}
