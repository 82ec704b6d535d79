//! Kubernetes's rules for names and labels.

use crate::domain::kubernetes::names::{is_dns_label, is_subdomain};
use crate::domain::manifests::field::Field;
use crate::domain::templates::check::Findings;

/// The alpha kinds' webhook is stricter than the API server.
pub fn check_alpha_name(root: &Field, findings: &mut Findings) {
    let name = root.get("metadata.name");
    if let Some(text) = name.text().filter(|text| is_subdomain(text)) {
        let holds = text.len() <= 63
            && is_dns_label(text)
            && text.starts_with(|c: char| c.is_ascii_lowercase());
        findings.require(
            holds,
            &name,
            "must start with a letter, have no dot, and be at most 63 characters",
        );
    }
}
