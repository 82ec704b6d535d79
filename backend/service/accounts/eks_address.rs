//! Where an EKS cluster is found. It is stored as the cluster's context, `ACCOUNT-ID/REGION/NAME`.

use crate::domain::clusters::cluster::Source;
use crate::store::clusters::Access;

pub struct EksAddress<'a> {
    pub account_id: &'a str,
    pub region: &'a str,
    pub name: &'a str,
}

impl<'a> EksAddress<'a> {
    /// Returns `None` for a cluster that is not connected through an AWS account.
    pub fn of(access: &'a Access) -> Option<Self> {
        if access.source != Source::Eks {
            return None;
        }
        let mut parts = access.context.as_deref()?.splitn(3, '/');
        Some(Self {
            account_id: parts.next()?,
            region: parts.next()?,
            name: parts.next()?,
        })
    }

    pub fn to_access(&self) -> Access {
        let Self {
            account_id,
            region,
            name,
        } = self;
        Access {
            source: Source::Eks,
            context: Some(format!("{account_id}/{region}/{name}")),
            kubeconfig: None,
        }
    }
}
