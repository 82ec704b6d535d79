//! What an identity provider's claims make of a user.
//!
//! A claim that is missing says nothing. It gives no role, and it takes none away.

use std::str::FromStr;

use serde_json::{Map, Value};

use crate::domain::access::actor::Role;
use crate::domain::base::text::clean;

type Claims = Map<String, Value>;

/// Those who get a role.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Audience {
    /// Everyone whom the provider knows.
    Everyone,
    /// Those whose claim is this value, or a list that has it. Dots in its name lead into a nested claim.
    Claim { name: String, value: String },
}

impl FromStr for Audience {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim() == "everyone" {
            return Ok(Self::Everyone);
        }
        let (name, value) = text.split_once('=').unwrap_or_default();
        if name.trim().is_empty() || value.trim().is_empty() {
            return Err(
                "write a claim and its value, such as hd=example.com, or the word everyone",
            );
        }
        Ok(Self::Claim {
            name: name.trim().to_owned(),
            value: value.trim().to_owned(),
        })
    }
}

pub struct Grant {
    pub audience: Audience,
    pub role: Role,
}

/// Who has which role. The highest counts.
pub struct RoleMap {
    pub grants: Vec<Grant>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict<'a> {
    Admit(Role),
    /// The provider has said enough to rule every role out.
    NoRole,
    /// This claim is missing, and the role depends on it.
    Missing(&'a str),
    /// The provider left this claim out for its length, as Entra ID does with more than 200 groups.
    TooLong(&'a str),
}

impl RoleMap {
    pub fn can_give(&self, role: Role) -> bool {
        self.grants.iter().any(|grant| grant.role == role)
    }

    /// Whether every claim is there that a grant asks about.
    pub fn is_answered_by(&self, claims: &Claims) -> bool {
        self.grants.iter().all(|grant| match &grant.audience {
            Audience::Everyone => true,
            Audience::Claim { name, .. } => values_of(claims, name).is_some(),
        })
    }

    /// `held` is the role that the user has had so far.
    pub fn judge(&self, claims: &Claims, held: Option<Role>) -> Verdict<'_> {
        let proven = self
            .grants
            .iter()
            .filter(|grant| grant.applies(claims))
            .map(|grant| grant.role)
            .max();

        let mut missing = None;
        for grant in &self.grants {
            let Audience::Claim { name, .. } = &grant.audience else {
                continue;
            };
            if Some(grant.role) <= proven || values_of(claims, name).is_some() {
                continue;
            }
            if is_too_long(claims, name) {
                return Verdict::TooLong(name);
            }
            missing = Some(name);
        }

        match (proven, missing) {
            (Some(role), None) => Verdict::Admit(role),
            // Many providers leave out an empty list of groups, so the lesser role holds, unless it is a demotion.
            (Some(role), Some(_)) if held <= Some(role) => Verdict::Admit(role),
            (_, Some(claim)) => Verdict::Missing(claim),
            (None, None) => Verdict::NoRole,
        }
    }
}

impl Grant {
    fn applies(&self, claims: &Claims) -> bool {
        match &self.audience {
            Audience::Everyone => true,
            Audience::Claim { name, value } => values_of(claims, name)
                .unwrap_or_default()
                .contains(&value.as_str()),
        }
    }
}

/// `None` if the claim is missing, or is neither a text nor a list of texts.
fn values_of<'a>(claims: &'a Claims, name: &str) -> Option<Vec<&'a str>> {
    // Where users choose their own address, an unverified one proves nothing.
    if name == "email" && is_email_unverified(claims) {
        return None;
    }
    match claims.get(name).or_else(|| nested(claims, name))? {
        Value::String(value) => Some(vec![value]),
        Value::Array(values) => values.iter().map(Value::as_str).collect(),
        _ => None,
    }
}

/// Amazon Cognito sends this claim as a text.
fn is_email_unverified(claims: &Claims) -> bool {
    match claims.get("email_verified") {
        Some(Value::Bool(is_verified)) => !is_verified,
        Some(Value::String(word)) => !word.eq_ignore_ascii_case("true"),
        _ => false,
    }
}

fn nested<'a>(claims: &'a Claims, path: &str) -> Option<&'a Value> {
    let (first, rest) = path.split_once('.')?;
    rest.split('.')
        .try_fold(claims.get(first)?, |value, field| value.get(field))
}

/// `_claim_names` lists the claims that would have to be fetched from elsewhere.
fn is_too_long(claims: &Claims, name: &str) -> bool {
    let is_elsewhere = claims
        .get("_claim_names")
        .is_some_and(|names| names.get(name).is_some());
    is_elsewhere || (name == "groups" && claims.contains_key("hasgroups"))
}

/// For the pages and the audit log only: a user is known by issuer and subject. A colon would mark a token.
pub fn display_name(claims: &Claims) -> Option<String> {
    let names = ["preferred_username", "email", "name"]
        .into_iter()
        .filter_map(|claim| claims.get(claim)?.as_str());
    names
        .map(|name| clean(name, 200).replace(':', " ").trim().to_owned())
        .find(|name| !name.is_empty())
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

    fn judge(roles: &RoleMap, claims: Value, held: Option<Role>) -> Verdict<'_> {
        roles.judge(claims.as_object().unwrap(), held)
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
        // Without any group to ask about, the operator's choice of a lower default is the whole answer.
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
        let claims = |domain: Option<&str>, email: &str| json!({"hd": domain, "email": email, "email_verified": true});
        assert_eq!(
            judge(
                &google,
                claims(Some("example.com"), "dev@example.com"),
                None
            ),
            Admit(Viewer)
        );
        assert_eq!(
            judge(
                &google,
                claims(Some("example.com"), "lead@example.com"),
                None
            ),
            Admit(Admin)
        );
        assert_eq!(
            judge(
                &google,
                claims(Some("example.org"), "dev@example.org"),
                None
            ),
            NoRole
        );
        assert_eq!(
            judge(&google, claims(None, "dev@example.com"), None),
            Missing("hd")
        );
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
