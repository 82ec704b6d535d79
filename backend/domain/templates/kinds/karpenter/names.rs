//! The rule for the names of the alpha kinds, whose webhook is stricter than the API server.

use crate::domain::kubernetes::names::{is_dns_label, is_subdomain};
use crate::domain::manifests::field::Field;
use crate::domain::templates::findings::Findings;

pub fn check_alpha_name(root: &Field, findings: &mut Findings) {
    let name = root.get("metadata.name");
    // A name that the API server refuses has its error already.
    let Some(text) = name.text().filter(|text| is_subdomain(text)) else {
        return;
    };

    let starts_with_letter = text.starts_with(|c: char| c.is_ascii_lowercase());
    if text.len() > 63 || !is_dns_label(text) || !starts_with_letter {
        let message = "must start with a letter, have no dot, and be at most 63 characters";
        findings.error(&name, message);
    }
}
