//! [`Invalid`] says what is wrong with a request or a file, and where. The check of the names that
//! users choose is here too.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::domain::base::reserved::{NONE, OTHER, UNREQUESTED};

/// The words that a filter takes to mean every value. Grafana sends "All" in these forms.
pub const EVERYTHING: [&str; 4] = ["*", ".*", "[]", "$__all"];

/// One fault in a request or a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Invalid {
    /// The field, parameter or column at fault.
    pub field: Option<String>,
    /// The line of the file, counted from 1.
    pub line: Option<u64>,
    pub message: String,
}

impl Invalid {
    /// A fault of the input as a whole.
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            field: None,
            line: None,
            message: message.into(),
        }
    }

    /// A fault of one field. The message reads on from the field's name: "must not be empty".
    pub fn field(field: &str, message: impl Into<String>) -> Self {
        Self {
            field: Some(field.to_owned()),
            ..Self::new(message)
        }
    }

    pub fn on_line(self, line: u64) -> Self {
        Self {
            line: Some(line),
            ..self
        }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, &self.field) {
            (Some(line), Some(field)) => write!(f, "line {line}, {field}: ")?,
            (Some(line), None) => write!(f, "line {line}: ")?,
            (None, Some(field)) => write!(f, "{field}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.message)
    }
}

/// Whether filters or groups give this word a meaning of their own. No filter could select
/// something that had it as a name.
pub fn is_reserved(name: &str) -> bool {
    EVERYTHING.contains(&name) || [NONE, UNREQUESTED, OTHER].contains(&name)
}

/// Checks the name of a cluster, user or token, and returns it without surrounding space.
pub fn name(name: &str) -> Result<&str, Invalid> {
    let name = name.trim();
    match fault_in_name(name) {
        Some(fault) => Err(Invalid::field("name", fault)),
        None => Ok(name),
    }
}

fn fault_in_name(name: &str) -> Option<&'static str> {
    if name.is_empty() {
        Some("must not be empty")
    } else if name.chars().count() > 253 {
        Some("must be at most 253 characters")
    } else if name.chars().any(char::is_control) {
        Some("must not contain control characters")
    } else if Uuid::try_parse(name).is_ok() {
        Some("must not look like an id")
    } else if is_reserved(name) {
        Some("is reserved, because it has a meaning of its own in filters. Choose another name")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_of_the_filters_is_no_name() {
        for reserved in [" (none) ", "(unrequested)", "*", "$__all"] {
            assert!(
                name(reserved).unwrap_err().message.contains("reserved"),
                "{reserved}"
            );
        }
        assert_eq!(name(" prod (none) "), Ok("prod (none)"));
    }
}
