//! What an identity provider's claims make of a user.

use serde_json::{Map, Value};

use super::{access::Role, text::clean};

type Claims = Map<String, Value>;

/// Which groups have which role.
pub struct RoleMap {
    /// The claim that lists a user's groups. Dots lead into a nested one.
    pub claim: String,
    pub groups: Vec<(String, Role)>,
    /// For those in none of the groups. Without it they are refused.
    pub default: Option<Role>,
}

impl RoleMap {
    pub fn groups_in<'a>(&self, claims: &'a Claims) -> Option<Vec<&'a str>> {
        let nested = || {
            let (first, rest) = self.claim.split_once('.')?;
            rest.split('.').try_fold(claims.get(first)?, |value, field| value.get(field))
        };
        match claims.get(&self.claim).or_else(nested)? {
            Value::Array(groups) => Some(groups.iter().filter_map(Value::as_str).collect()),
            one => Some(Vec::from_iter(one.as_str())),
        }
    }

    /// The highest role that the user's groups give.
    pub fn role(&self, claims: &Claims) -> Option<Role> {
        let held = self.groups_in(claims).unwrap_or_default();
        let roles = self.groups.iter().filter(|(group, _)| held.contains(&group.as_str())).map(|(_, role)| *role);
        roles.chain(self.default).max()
    }
}

/// For the pages and the audit log only: a user is known by issuer and subject. A colon would mark a token.
pub fn display_name(claims: &Claims) -> Option<String> {
    let names = ["preferred_username", "email", "name"].into_iter().filter_map(|claim| claims.get(claim)?.as_str());
    names.map(|name| clean(name, 200).replace(':', " ").trim().to_owned()).find(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_highest_role_counts_wherever_the_claim_is() {
        let role = |claim: &str, claims: Value| {
            let groups = vec![("ops".to_owned(), Role::Admin), ("dev".to_owned(), Role::Viewer)];
            RoleMap { claim: claim.to_owned(), groups, default: None }.role(claims.as_object().unwrap())
        };
        assert_eq!(role("groups", json!({"groups": ["dev", "ops"]})), Some(Role::Admin));
        assert_eq!(role("realm.roles", json!({"realm": {"roles": ["dev"]}})), Some(Role::Viewer));
        assert_eq!(role("https://example.com/groups", json!({"https://example.com/groups": "ops"})), Some(Role::Admin));
        assert_eq!(role("groups", json!({"groups": ["Ops", "devops"]})), None);
        assert_eq!(role("groups", json!({})), None);
    }
}
