//! Calls the query APIs of EC2 and Auto Scaling, which take a form and answer with pages of XML.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use reqwest::Response;

use crate::collect::clouds::aws::client::Client;
use crate::collect::clouds::aws::xml::Element;
use crate::collect::fetch::FetchError;

#[derive(Clone, Copy)]
pub enum Service {
    Ec2,
    AutoScaling,
}

impl Service {
    fn name(self) -> &'static str {
        match self {
            Self::Ec2 => "ec2",
            Self::AutoScaling => "autoscaling",
        }
    }

    fn api_version(self) -> &'static str {
        match self {
            Self::Ec2 => "2016-11-15",
            Self::AutoScaling => "2011-01-01",
        }
    }

    /// The element that has the token of the next page.
    fn token_element(self) -> &'static str {
        match self {
            Self::Ec2 => "nextToken",
            Self::AutoScaling => "NextToken",
        }
    }
}

/// An action that lists things, such as `DescribeInstances`.
pub struct Action {
    pub service: Service,
    pub name: &'static str,
    /// The path of the listed items within the action's result.
    pub items_path: &'static str,
}

impl Action {
    /// Turns a path within the result into one from the reply's root. Auto Scaling wraps its
    /// results in one more element than EC2 does.
    fn path_from_root(&self, path: &str) -> String {
        match self.service {
            Service::Ec2 => path.to_owned(),
            Service::AutoScaling => format!("{}Result/{path}", self.name),
        }
    }

    /// The path of the element that holds the items. It is there even when the list is empty.
    fn list_path(&self) -> String {
        let outermost = self.items_path.split('/').next().unwrap_or_default();
        self.path_from_root(outermost)
    }
}

/// The parameters of a call, as the names and values of a form.
#[derive(Default)]
pub struct Parameters {
    fields: Vec<(String, String)>,
    filter_count: usize,
}

impl Parameters {
    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.fields.push((name.to_owned(), value.to_string()));
        self
    }

    /// Adds the values as `Name.1`, `Name.2` and so on.
    pub fn with_list(
        mut self,
        name: &str,
        values: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        for (index, value) in values.into_iter().enumerate() {
            self = self.with(&format!("{name}.{}", index + 1), value);
        }
        self
    }

    /// Adds one of EC2's filters. An item must pass all filters, by having any value of each.
    pub fn with_filter(
        mut self,
        name: &str,
        values: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        self.filter_count += 1;
        let prefix = format!("Filter.{}", self.filter_count);
        self.with(&format!("{prefix}.Name"), name)
            .with_list(&format!("{prefix}.Value"), values)
    }

    fn encode(&self, action: &Action, page_token: Option<&str>) -> String {
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        form.append_pair("Action", action.name);
        form.append_pair("Version", action.service.api_version());
        if let Some(token) = page_token {
            form.append_pair("NextToken", token);
        }
        form.extend_pairs(&self.fields).finish()
    }
}

struct Page<T> {
    /// `None` if the reply lacks the element that should hold the items.
    items: Option<Vec<T>>,
    next_token: Option<String>,
}

/// Reads every page of an action. An item for which `read_item` returns `None` is left out.
pub async fn list<T>(
    client: &Client,
    action: &Action,
    parameters: Parameters,
    read_item: impl Fn(Element) -> Option<T>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    let mut seen_tokens = HashSet::new();
    let mut page_token: Option<String> = None;
    loop {
        let form = parameters.encode(action, page_token.as_deref());
        let read_reply = |response| read_page(response, action, &read_item);
        let page = client
            .post_form(action.service.name(), form, read_reply)
            .await
            .context(action.name)?;

        // A reply in another format must not read as an empty list.
        let Some(page_items) = page.items else {
            bail!("{}: the reply has no {}", action.name, action.list_path());
        };
        items.extend(page_items);

        let Some(token) = page.next_token else {
            return Ok(items);
        };
        let is_new = seen_tokens.insert(token.clone());
        ensure!(is_new, "{}: the pages go round in a circle", action.name);
        page_token = Some(token);
    }
}

async fn read_page<T>(
    response: Response,
    action: &Action,
    read_item: &impl Fn(Element) -> Option<T>,
) -> Result<Page<T>, FetchError> {
    let text = response.text().await?;
    // XML that does not parse has most likely been cut off, so the request is worth retrying.
    let document =
        roxmltree::Document::parse(&text).map_err(|error| FetchError::Broken(error.to_string()))?;
    let root = Element::root(&document);

    if root.all(&action.list_path()).is_empty() {
        return Ok(Page {
            items: None,
            next_token: None,
        });
    }
    let elements = root.all(&action.path_from_root(action.items_path));
    let next_token = root.text(&action.path_from_root(action.service.token_element()));
    Ok(Page {
        items: Some(elements.into_iter().filter_map(read_item).collect()),
        next_token: next_token.map(str::to_owned),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filters_and_lists_are_numbered_from_one() {
        let action = Action {
            service: Service::Ec2,
            name: "DescribeImages",
            items_path: "imagesSet/item",
        };
        let parameters = Parameters::default()
            .with_filter("name", ["a b", "c"])
            .with_filter("tag-key", ["team"])
            .with_list("Owner", ["self"]);
        assert_eq!(
            parameters.encode(&action, Some("next")),
            "Action=DescribeImages&Version=2016-11-15&NextToken=next\
             &Filter.1.Name=name&Filter.1.Value.1=a+b&Filter.1.Value.2=c\
             &Filter.2.Name=tag-key&Filter.2.Value.1=team&Owner.1=self"
        );
    }
}
