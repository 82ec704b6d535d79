//! Links between pages. Filters live in the URL, so that a view can be sent.

use std::fmt;

use axum::http::Uri;
use url::form_urlencoded;

#[derive(Clone, Default)]
pub struct Link {
    path: String,
    query: Vec<(String, String)>,
}

impl Link {
    pub fn to(path: &str) -> Self {
        Self {
            path: path.to_owned(),
            query: Vec::new(),
        }
    }

    pub fn of(uri: &Uri) -> Self {
        let pairs = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        Self {
            query: pairs
                .into_owned()
                .filter(|(_, value)| !value.is_empty())
                .collect(),
            ..Self::to(uri.path())
        }
    }

    /// The same link with a parameter set. An empty value removes it.
    pub fn with(&self, name: &str, value: impl ToString) -> Self {
        let mut link = self.clone();
        link.query.retain(|(own, _)| own != name);
        link.query.extend(
            Some((name.to_owned(), value.to_string())).filter(|(_, value)| !value.is_empty()),
        );
        link
    }

    /// The same link with one more value of a parameter.
    pub fn and(mut self, name: &str, value: impl ToString) -> Self {
        self.query.push((name.to_owned(), value.to_string()));
        self
    }

    /// Another page, with every value that this link has for these parameters.
    pub fn carry(&self, names: &[&str], path: &str) -> Self {
        let kept = self
            .query
            .iter()
            .filter(|(name, _)| names.contains(&name.as_str()));
        Self {
            path: path.to_owned(),
            query: kept.cloned().collect(),
        }
    }

    /// The same link without one of a parameter's values.
    pub fn without(&self, name: &str, value: &str) -> Self {
        let mut link = self.clone();
        link.query.retain(|pair| pair.0 != name || pair.1 != value);
        link
    }

    /// The same filters on another page, from its start.
    pub fn on(&self, path: &str) -> Self {
        Self {
            path: path.to_owned(),
            ..self.with("cursor", "")
        }
    }

    /// A parameter's value, or nothing.
    pub fn get(&self, name: &str) -> &str {
        self.query
            .iter()
            .find(|(own, _)| own == name)
            .map_or("", |(_, value)| value)
    }

    /// Every value of a parameter that may be repeated.
    pub fn all(&self, name: &str) -> Vec<&str> {
        self.query
            .iter()
            .filter(|(own, _)| own == name)
            .map(|(_, value)| value.as_str())
            .collect()
    }

    /// The filters that are set, other than the ones in `shown`, which is separated by spaces.
    /// A field shows one value, so the further values of a repeated filter are among them.
    pub fn others(&self, shown: &str) -> Vec<&(String, String)> {
        let is_shown =
            |name, value| shown.split(' ').any(|shown| shown == name) && self.get(name) == value;
        self.query
            .iter()
            .filter(|(name, value)| name != "cursor" && !is_shown(name, value))
            .collect()
    }

    /// Whether this is the page at `path`, or one below it.
    pub fn is_under(&self, path: &str) -> bool {
        let own = match self.path.as_str() {
            "/pods" => "/nodes",
            own if own.starts_with("/previews/") => "/templates",
            own => own,
        };
        own.strip_prefix(path)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    pub fn path(&self) -> &str {
        &self.path
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match form_urlencoded::Serializer::new(String::new())
            .extend_pairs(&self.query)
            .finish()
        {
            query if query.is_empty() => f.write_str(&self.path),
            query => write!(f, "{}?{query}", self.path),
        }
    }
}
