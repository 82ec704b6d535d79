//! Looks up values in the XML replies of AWS's query APIs.
//!
//! A path such as `placement/availabilityZone` names an element's child, then that child's child,
//! and so on. A value that is missing or malformed reads as `None`.

use std::str::FromStr;

use roxmltree::{Document, Node};

use crate::domain::base::time::{self, Time};

#[derive(Clone, Copy)]
pub struct Element<'a> {
    node: Node<'a, 'a>,
}

impl<'a> Element<'a> {
    pub fn root(document: &'a Document<'a>) -> Self {
        Self {
            node: document.root_element(),
        }
    }

    /// All the elements that a path leads to.
    pub fn all(self, path: &str) -> Vec<Self> {
        let mut elements = vec![self];
        for name in path.split('/') {
            elements = elements
                .iter()
                .flat_map(|parent| parent.node.children())
                .filter(|child| child.has_tag_name(name))
                .map(|node| Self { node })
                .collect();
        }
        elements
    }

    /// The text of the first element at a path, unless it is empty.
    pub fn text(self, path: &str) -> Option<&'a str> {
        let text = self.all(path).first()?.content();
        if text.is_empty() { None } else { Some(text) }
    }

    /// The texts of all the elements at a path.
    pub fn texts(self, path: &str) -> Vec<&'a str> {
        self.all(path).into_iter().map(Self::content).collect()
    }

    pub fn number<T: FromStr>(self, path: &str) -> Option<T> {
        self.text(path)?.parse().ok()
    }

    pub fn time(self, path: &str) -> Option<Time> {
        time::parse_cell(self.text(path)?).ok()
    }

    fn content(self) -> &'a str {
        self.node.text().unwrap_or_default().trim()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_finds_elements_in_any_namespace_and_an_empty_one_has_no_text() {
        let reply = r#"<Reply xmlns="http://ec2.amazonaws.com/doc/2016-11-15/">
            <set> <item><size> 8 </size><name/></item> <item><size>x</size></item> </set>
        </Reply>"#;
        let document = Document::parse(reply).unwrap();
        let root = Element::root(&document);

        assert_eq!(root.texts("set/item/size"), ["8", "x"]);
        assert_eq!(root.number("set/item/size"), Some(8));
        assert_eq!(root.text("set/item/name"), None);
        assert!(root.all("item").is_empty());
    }
}
