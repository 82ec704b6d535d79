//! Decides which role a user gets at single sign-on, from the claims of the identity provider.
//!
//! A claim that is missing says nothing: it gives no role, and it takes none away.

use std::str::FromStr;

use serde_json::{Map, Value};

use crate::domain::access::actor::Role;
use crate::domain::base::text::clean;

/// What the identity provider says about a user, by the names of its claims.
type Claims = Map<String, Value>;

/// The users to whom a [`Grant`] gives its role.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Audience {
    /// Everyone whom the provider knows.
    Everyone,
    /// The users whose claim of this name is this value, or is a list that has it. Dots in the name
    /// lead into a nested claim.
    Claim { name: String, value: String },
}

impl FromStr for Audience {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim() == "everyone" {
            return Ok(Self::Everyone);
        }
        let (name, value) = text.split_once('=').unwrap_or_default();
        let name = name.trim().to_owned();
        let value = value.trim().to_owned();
        if name.is_empty() || value.is_empty() {
            return Err(
                "write a claim and its value, such as hd=example.com, or the word everyone",
            );
        }
        Ok(Self::Claim { name, value })
    }
}

/// Gives a role to an audience.
pub struct Grant {
    pub audience: Audience,
    pub role: Role,
}

/// The operator's grants. If several apply to a user, the highest role counts.
pub struct RoleMap {
    pub grants: Vec<Grant>,
}

/// Whether a user is let in, and if not, why.
#[derive(Debug, PartialEq, Eq)]
pub enum Verdict<'a> {
    Admit(Role),
    /// The provider has said enough to rule every role out.
    NoRole,
    /// This claim is missing, and the role depends on it.
    Missing(&'a str),
    /// The provider left this claim out because of its length, as Entra ID does with more than 200
    /// groups.
    TooLong(&'a str),
}

impl RoleMap {
    pub fn can_give(&self, role: Role) -> bool {
        self.grants.iter().any(|grant| grant.role == role)
    }

    /// Whether the claims include every one that a grant asks about.
    pub fn is_answered_by(&self, claims: &Claims) -> bool {
        self.grants
            .iter()
            .all(|grant| grant.missing_claim(claims).is_none())
    }

    /// Decides on a user who signs in with these claims. `current_role` is the role that the user
    /// has had so far.
    pub fn judge(&self, claims: &Claims, current_role: Option<Role>) -> Verdict<'_> {
        let proven_role = self
            .grants
            .iter()
            .filter(|grant| grant.applies(claims))
            .map(|grant| grant.role)
            .max();

        // A missing claim matters only if it could have given a higher role.
        let mut missing_claim = None;
        for grant in &self.grants {
            let is_higher = proven_role.is_none_or(|proven| grant.role > proven);
            if is_higher && let Some(name) = grant.missing_claim(claims) {
                if is_too_long(claims, name) {
                    return Verdict::TooLong(name);
                }
                missing_claim = Some(name);
            }
        }

        match (proven_role, missing_claim) {
            (Some(role), None) => Verdict::Admit(role),
            (None, None) => Verdict::NoRole,
            (None, Some(claim)) => Verdict::Missing(claim),
            // Many providers leave out an empty list of groups. So the lesser role is given,
            // unless that would demote the user.
            (Some(role), Some(claim)) => {
                if current_role.is_some_and(|current| current > role) {
                    Verdict::Missing(claim)
                } else {
                    Verdict::Admit(role)
                }
            }
        }
    }
}

impl Grant {
    fn applies(&self, claims: &Claims) -> bool {
        let Audience::Claim { name, value } = &self.audience else {
            return true;
        };
        let values = values_of(claims, name).unwrap_or_default();
        values.contains(&value.as_str())
    }

    /// The name of the claim that this grant asks about, if the provider did not send it.
    fn missing_claim(&self, claims: &Claims) -> Option<&str> {
        match &self.audience {
            Audience::Claim { name, .. } if values_of(claims, name).is_none() => Some(name),
            _ => None,
        }
    }
}

/// A claim's values, or `None` if the claim is missing or is neither a text nor a list of texts.
fn values_of<'a>(claims: &'a Claims, name: &str) -> Option<Vec<&'a str>> {
    // Where users choose their own address, an unverified one proves nothing.
    if name == "email" && is_email_unverified(claims) {
        return None;
    }
    let claim = claims.get(name).or_else(|| nested_claim(claims, name))?;
    match claim {
        Value::String(value) => Some(vec![value]),
        Value::Array(values) => values.iter().map(Value::as_str).collect(),
        _ => None,
    }
}

fn is_email_unverified(claims: &Claims) -> bool {
    match claims.get("email_verified") {
        Some(Value::Bool(is_verified)) => !is_verified,
        // Amazon Cognito sends this claim as a text.
        Some(Value::String(word)) => !word.eq_ignore_ascii_case("true"),
        _ => false,
    }
}

/// Follows a path such as `realm.roles` into nested objects.
fn nested_claim<'a>(claims: &'a Claims, path: &str) -> Option<&'a Value> {
    let (first, rest) = path.split_once('.')?;
    let mut value = claims.get(first)?;
    for field in rest.split('.') {
        value = value.get(field)?;
    }
    Some(value)
}

/// Whether the provider says that it left a claim out. `_claim_names` lists the claims that would
/// have to be fetched from elsewhere, and Entra ID's `hasgroups` says the same of the groups.
fn is_too_long(claims: &Claims, name: &str) -> bool {
    let is_elsewhere = claims
        .get("_claim_names")
        .is_some_and(|names| names.get(name).is_some());
    is_elsewhere || (name == "groups" && claims.contains_key("hasgroups"))
}

/// The name to show on pages and in the audit log. It identifies nobody: a user is known by issuer
/// and subject.
pub fn display_name(claims: &Claims) -> Option<String> {
    for claim in ["preferred_username", "email", "name"] {
        let Some(name) = claims.get(claim).and_then(Value::as_str) else {
            continue;
        };
        // In the audit log, a colon would mark the name of a token.
        let name = clean(name, 200).replace(':', " ");
        let name = name.trim();
        if !name.is_empty() {
            return Some(name.to_owned());
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use Role::{Admin, Editor, Viewer};
    use Verdict::{Admit, Missing, NoRole, TooLong};
    use serde_json::json;

    use super::*;

    fn roles(grants: &[(&str, Role)]) -> RoleMap {
        let grants = grants.iter().map(|(audience, role)| Grant {
            audience: audience.parse().unwrap(),
            role: *role,
        });
        RoleMap {
            grants: grants.collect(),
        }
    }

    fn judge(roles: &RoleMap, claims: Value, current_role: Option<Role>) -> Verdict<'_> {
        roles.judge(claims.as_object().unwrap(), current_role)
    }

    #[test]
    fn the_highest_role_counts_wherever_the_claim_is() {
        let plain = roles(&[("groups=ops", Admin), ("groups=dev", Viewer)]);
        assert_eq!(
            judge(&plain, json!({"groups": ["dev", "ops"]}), None),
            Admit(Admin)
        );
        assert_eq!(
            judge(&plain, json!({"groups": ["Ops", "devops"]}), None),
            NoRole
        );
        let nested = roles(&[("realm.roles=dev", Viewer)]);
        assert_eq!(
            judge(&nested, json!({"realm": {"roles": ["dev"]}}), None),
            Admit(Viewer)
        );
        let dotted = roles(&[("https://example.com/groups=ops", Admin)]);
        assert_eq!(
            judge(&dotted, json!({"https://example.com/groups": "ops"}), None),
            Admit(Admin)
        );
    }

    #[test]
    fn only_a_claim_that_is_there_takes_a_role_away() {
        let roles = roles(&[("groups=ops", Admin), ("groups=dev", Viewer)]);
        assert_eq!(
            judge(&roles, json!({"groups": ["dev"]}), Some(Admin)),
            Admit(Viewer)
        );
        assert_eq!(judge(&roles, json!({"groups": []}), Some(Admin)), NoRole);
        for silent in [
            json!({}),
            json!({"groups": null}),
            json!({"groups": [{"name": "ops"}]}),
        ] {
            assert_eq!(judge(&roles, silent, Some(Admin)), Missing("groups"));
        }
        for overage in [
            json!({"_claim_names": {"groups": "src1"}}),
            json!({"hasgroups": true}),
        ] {
            assert_eq!(judge(&roles, overage, Some(Admin)), TooLong("groups"));
        }
    }

    #[test]
    fn a_default_role_never_stands_in_for_groups_that_were_not_sent() {
        let open = roles(&[("groups=ops", Admin), ("everyone", Viewer)]);
        assert_eq!(judge(&open, json!({}), None), Admit(Viewer));
        assert_eq!(judge(&open, json!({}), Some(Viewer)), Admit(Viewer));
        assert_eq!(judge(&open, json!({}), Some(Admin)), Missing("groups"));
        assert_eq!(
            judge(&open, json!({"groups": []}), Some(Admin)),
            Admit(Viewer)
        );
        assert_eq!(
            judge(&open, json!({"_claim_names": {"groups": "src1"}}), None),
            TooLong("groups")
        );
        // No grant asks about groups here, so the operator's lower default is the whole answer.
        assert_eq!(
            judge(&roles(&[("everyone", Viewer)]), json!({}), Some(Editor)),
            Admit(Viewer)
        );
    }

    #[test]
    fn a_limited_default_role_admits_no_stranger() {
        let google = roles(&[
            ("hd=example.com", Viewer),
            ("email=lead@example.com", Admin),
        ]);
        let sign_in = |domain: Option<&str>, email: &str| {
            let claims = json!({
                "hd": domain,
                "email": email,
                "email_verified": true,
            });
            judge(&google, claims, None)
        };

        assert_eq!(
            sign_in(Some("example.com"), "dev@example.com"),
            Admit(Viewer)
        );
        assert_eq!(
            sign_in(Some("example.com"), "lead@example.com"),
            Admit(Admin)
        );
        assert_eq!(sign_in(Some("example.org"), "dev@example.org"), NoRole);
        assert_eq!(sign_in(None, "dev@example.com"), Missing("hd"));

        for denial in [json!(false), json!("false")] {
            let unverified = json!({"email": "lead@example.com", "email_verified": denial});
            assert_eq!(judge(&google, unverified, None), Missing("email"));
        }
    }

    #[test]
    fn an_audience_is_a_claim_with_a_value_or_the_word_everyone() {
        for unclear in ["", "all", "hd", "hd=", "=example.com"] {
            assert!(unclear.parse::<Audience>().is_err(), "{unclear}");
        }
    }
}
