//! The credentials of cloud accounts: whether those that belong together are all there, and what
//! an edit does to the stored ones.

use std::collections::BTreeMap;

use crate::domain::base::cloud::Cloud;
use crate::domain::base::cloud_facts::CredentialSet;
use crate::domain::base::invalid::Invalid;

/// Secrets by the names of the environment variables that would otherwise hold them.
pub type AccountCredentials = BTreeMap<String, String>;

impl CredentialSet {
    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.required.iter().chain(self.optional).copied()
    }

    fn has_any_in(&self, credentials: &AccountCredentials) -> bool {
        self.names().any(|name| credentials.contains_key(name))
    }
}

/// Every credential that an account in this cloud can have.
pub fn names(cloud: Cloud) -> Vec<&'static str> {
    cloud
        .facts()
        .credential_sets
        .iter()
        .flat_map(CredentialSet::names)
        .collect()
}

/// The credentials after an edit. A set that was given replaces the stored set whole, and the other
/// sets stay.
pub fn merge(
    cloud: Cloud,
    mut stored: AccountCredentials,
    given: &AccountCredentials,
) -> AccountCredentials {
    for set in cloud.facts().credential_sets {
        if set.has_any_in(given) {
            for name in set.names() {
                stored.remove(name);
            }
        }
    }
    stored.extend(given.clone());
    stored
}

/// Names what is missing from a set, and any credential that the cloud does not take.
pub fn faults(cloud: Cloud, credentials: &AccountCredentials) -> Vec<Invalid> {
    let mut faults = Vec::new();

    // An unknown name is not repeated, since it may be a secret that was put in the wrong place.
    let known = names(cloud);
    if credentials
        .keys()
        .any(|name| !known.contains(&name.as_str()))
    {
        let message = format!("may only be named {}", known.join(", "));
        faults.push(Invalid::field("credentials", message));
    }

    for set in cloud.facts().credential_sets {
        let mut missing = set.required.to_vec();
        missing.retain(|name| !credentials.contains_key(*name));
        if set.has_any_in(credentials) && !missing.is_empty() {
            let message = format!("must also have {}", missing.join(" and "));
            faults.push(Invalid::field("credentials", message));
        }
    }
    faults
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_value(value: &str, names: &[&str]) -> AccountCredentials {
        names
            .iter()
            .map(|name| (name.to_string(), value.to_owned()))
            .collect()
    }

    #[test]
    fn half_a_key_pair_is_told_its_other_half() {
        let found = faults(Cloud::Aws, &with_value("x", &["AWS_ACCESS_KEY_ID"]));
        assert_eq!(
            found,
            [Invalid::field(
                "credentials",
                "must also have AWS_SECRET_ACCESS_KEY"
            )]
        );
    }

    #[test]
    fn a_new_key_pair_ends_the_old_session_token() {
        let stored = with_value("old", &names(Cloud::Aws));
        let given = with_value("new", &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]);
        assert_eq!(merge(Cloud::Aws, stored, &given), given);
    }

    #[test]
    fn a_new_api_key_leaves_the_service_account() {
        let merged = merge(
            Cloud::Gcp,
            with_value("old", &names(Cloud::Gcp)),
            &with_value("new", &["GOOGLE_API_KEY"]),
        );
        assert_eq!(merged["GOOGLE_CREDENTIALS"], "old");
        assert_eq!(merged["GOOGLE_API_KEY"], "new");
    }
}
