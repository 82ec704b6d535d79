//! The flags for a reverse proxy and for single sign-on.

use std::net::IpAddr;

use anyhow::{Result, ensure};
use ipnet::IpNet;
use url::{Host, Url};

use crate::collect::oidc::Client;
use crate::domain::access::actor::Role;
use crate::domain::access::proxies::Proxies;
use crate::domain::access::sign_on::{Audience, Grant, RoleMap};
use crate::service::access::single_sign_on::CALLBACK;
use crate::service::config::SignOnSettings;

/// The role that the members of one group get.
#[derive(Clone, Debug, PartialEq)]
struct GroupRole {
    group: String,
    role: Role,
}

/// One `--oidc-role` may name several groups. The alias keeps clap from splitting its value.
type GroupRoles = Vec<GroupRole>;

#[derive(clap::Args)]
#[group(id = "access")]
#[command(next_help_heading = "Proxy and single sign-on")]
pub struct Args {
    /// Where browsers reach nodeledger, such as https://nodeledger.example.com
    #[arg(long, env = "NODELEDGER_PUBLIC_URL", value_name = "URL", value_parser = public_url)]
    pub public_url: Option<Url>,

    /// A proxy's address, or a range such as 10.0.8.0/24, whose X-Forwarded-For is believed; repeat
    /// it for more
    #[arg(
        long,
        env = "NODELEDGER_TRUSTED_PROXY",
        value_name = "ADDRESS",
        value_delimiter = ',',
        value_parser = range,
    )]
    trusted_proxy: Vec<IpNet>,

    /// How many trusted proxies a request passes at most [default: any number]
    #[arg(long, env = "NODELEDGER_PROXY_HOPS", value_name = "COUNT")]
    proxy_hops: Option<u8>,

    /// The OpenID Connect provider; the client's secret goes in NODELEDGER_OIDC_CLIENT_SECRET
    #[arg(
        long,
        env = "NODELEDGER_OIDC_ISSUER",
        value_name = "URL",
        value_parser = issuer,
        requires_all = ["public_url", "oidc_client_id"],
    )]
    oidc_issuer: Option<Url>,

    /// nodeledger's id at the provider
    #[arg(
        long,
        env = "NODELEDGER_OIDC_CLIENT_ID",
        value_name = "ID",
        requires = "oidc_issuer"
    )]
    oidc_client_id: Option<String>,

    /// The scopes to ask for, beside openid
    #[arg(
        long,
        env = "NODELEDGER_OIDC_SCOPES",
        value_name = "SCOPES",
        value_delimiter = ',',
        default_value = "profile,email"
    )]
    oidc_scopes: Vec<String>,

    /// The claim that lists a user's groups; dots lead into a nested one
    #[arg(
        long,
        env = "NODELEDGER_OIDC_GROUPS_CLAIM",
        value_name = "CLAIM",
        default_value = "groups"
    )]
    oidc_groups_claim: String,

    /// A group's role, such as platform=admin; repeat it for more
    #[arg(
        long,
        env = "NODELEDGER_OIDC_ROLE",
        value_name = "GROUP=ROLE",
        value_parser = group_roles,
    )]
    oidc_role: Vec<GroupRoles>,

    /// The role of those whom --oidc-default-role-for names [default: everyone needs a group]
    #[arg(long, env = "NODELEDGER_OIDC_DEFAULT_ROLE", value_name = "ROLE")]
    oidc_default_role: Option<Role>,

    /// Who gets the default role: a claim's value, such as hd=example.com, or `everyone`; repeat it
    /// for more
    #[arg(
        long,
        env = "NODELEDGER_OIDC_DEFAULT_ROLE_FOR",
        value_name = "CLAIM=VALUE",
        value_delimiter = ',',
        requires = "oidc_default_role"
    )]
    oidc_default_role_for: Vec<Audience>,
}

impl Args {
    pub fn proxies(&self) -> Proxies {
        if self.trusted_proxy.is_empty() && self.proxy_hops.is_some_and(|hops| hops > 0) {
            tracing::warn!(
                "--proxy-hops has no effect until --trusted-proxy names the proxy's address"
            );
        }
        Proxies {
            trusted: self.trusted_proxy.clone(),
            most_hops: self.proxy_hops,
        }
    }

    /// Returns `None` unless the flags name a provider.
    pub fn single_sign_on(&self) -> Result<Option<SignOnSettings>> {
        if let Some(issuer) = &self.oidc_issuer
            && let Some(client_id) = &self.oidc_client_id
            && let Some(public_url) = &self.public_url
        {
            let client = Client {
                issuer: issuer.clone(),
                id: client_id.clone(),
                secret: client_secret(),
                scopes: self.scopes(),
                redirect: public_url.join(CALLBACK)?,
            };
            return Ok(Some(SignOnSettings {
                client,
                roles: self.roles()?,
            }));
        }
        Ok(None)
    }

    /// The scopes to ask for, which always begin with `openid`.
    fn scopes(&self) -> String {
        let mut scopes = vec!["openid"];
        for scope in &self.oidc_scopes {
            if !scope.is_empty() && scope != "openid" {
                scopes.push(scope);
            }
        }
        scopes.join(" ")
    }

    fn roles(&self) -> Result<RoleMap> {
        let mut grants = Vec::new();
        for GroupRole { group, role } in self.oidc_role.concat() {
            let audience = Audience::Claim {
                name: self.oidc_groups_claim.clone(),
                value: group,
            };
            grants.push(Grant { audience, role });
        }
        if let Some(role) = self.oidc_default_role {
            ensure!(
                !self.oidc_default_role_for.is_empty(),
                "--oidc-default-role does not say who gets the role, and a provider such as Google \
                 signs in anyone. Add --oidc-default-role-for CLAIM=VALUE (such as \
                 hd=example.com), or --oidc-default-role-for everyone if everyone whom the \
                 provider knows may come in"
            );
            for audience in &self.oidc_default_role_for {
                grants.push(Grant {
                    audience: audience.clone(),
                    role,
                });
            }
        }
        ensure!(
            !grants.is_empty(),
            "single sign-on would let nobody in. Add --oidc-role GROUP=ROLE"
        );
        Ok(RoleMap { grants })
    }
}

/// A public client has no secret.
fn client_secret() -> Option<String> {
    let value = std::env::var("NODELEDGER_OIDC_CLIENT_SECRET").ok()?;
    let secret = value.trim();
    if secret.is_empty() {
        return None;
    }
    Some(secret.to_owned())
}

fn range(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    if let Ok(address) = text.parse::<IpAddr>() {
        return Ok(address.into());
    }
    text.parse()
        .map_err(|_| "write an IP address, or a range such as 10.0.8.0/24")
}

fn web_url(text: &str) -> Result<Url, &'static str> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err("write a URL that starts with https://"),
    }
}

fn public_url(text: &str) -> Result<Url, &'static str> {
    let url = web_url(text)?;
    let origin_alone = format!("{}/", url.origin().ascii_serialization());
    if url.as_str() != origin_alone {
        return Err("nodeledger needs a host of its own; write the URL without a path");
    }
    Ok(url)
}

fn issuer(text: &str) -> Result<Url, &'static str> {
    let url = web_url(text)?;
    let is_local = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    };
    if !is_local && url.scheme() != "https" {
        return Err("a provider that is not on loopback needs https://");
    }
    Ok(url)
}

/// A comma separates only after a role, since the name of an LDAP group has commas and equals signs
/// of its own.
fn group_roles(text: &str) -> Result<GroupRoles, &'static str> {
    let mut group_roles = Vec::new();
    let mut unfinished = String::new();
    for part in text.split_inclusive(',') {
        unfinished.push_str(part);
        if let Some((group, role)) = unfinished.trim_end_matches(',').rsplit_once('=')
            && let Ok(role) = role.trim().parse()
        {
            group_roles.push(GroupRole {
                group: group.trim().to_owned(),
                role,
            });
            unfinished.clear();
        }
    }
    if group_roles.is_empty() || !unfinished.is_empty() {
        return Err("write a group and viewer, editor or admin, such as platform=admin");
    }
    Ok(group_roles)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_may_have_commas() {
        let expected = [
            GroupRole {
                group: "cn=ops,dc=example".to_owned(),
                role: Role::Admin,
            },
            GroupRole {
                group: "dev".to_owned(),
                role: Role::Viewer,
            },
        ];
        assert_eq!(
            group_roles("cn=ops,dc=example=admin,dev=viewer").unwrap(),
            expected
        );
        assert!(group_roles("ops=admin,dev=king").is_err());
    }
}
