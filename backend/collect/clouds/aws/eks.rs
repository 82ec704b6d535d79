//! EKS: an account's clusters and node groups, and signing in to a cluster without the aws program.

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use crate::collect::clouds::aws::client::Client;
use crate::collect::fetch::address;
use crate::collect::kubernetes::kubeconfig::format::Kubeconfig;
use crate::domain::accounts::instance::PoolLabel;
use crate::domain::accounts::inventory::Group;

pub(super) const GROUP_LABEL: &str = "eks.amazonaws.com/nodegroup";

/// The names in `field` of every page of a list.
async fn names(client: &Client, path: &str, field: &str) -> Result<Vec<String>> {
    let (mut names, mut tokens) = (Vec::new(), Vec::<String>::new());
    loop {
        let mut page: Value = client
            .get(
                "eks",
                path,
                tokens
                    .last()
                    .map(|token| ("nextToken", token.as_str()))
                    .as_slice(),
            )
            .await?;
        let found = page.get_mut(field).map(Value::take).unwrap_or_default();
        names.extend(
            serde_json::from_value::<Vec<String>>(found)
                .with_context(|| format!("EKS's reply has no {field}"))?,
        );
        let Some(token) = page["nextToken"].as_str().filter(|token| !token.is_empty()) else {
            return Ok(names);
        };
        ensure!(
            tokens.iter().all(|earlier| earlier != token),
            "EKS's pages go round in a circle"
        );
        tokens.push(token.to_owned());
    }
}

pub async fn clusters(client: &Client) -> Result<Vec<String>> {
    names(client, "clusters", "clusters").await
}

/// Each under the name of its Auto Scaling group.
pub(super) async fn node_groups(client: &Client) -> Result<Vec<Group>> {
    let mut groups = Vec::new();
    for cluster in clusters(client).await? {
        let path = format!("clusters/{cluster}/node-groups");
        for name in names(client, &path, "nodegroups").await? {
            let reply: Value = client.get("eks", &format!("{path}/{name}"), &[]).await?;
            let (scaling, resources) = (
                &reply["nodegroup"]["scalingConfig"],
                &reply["nodegroup"]["resources"],
            );
            groups.push(Group {
                name: resources["autoScalingGroups"][0]["name"]
                    .as_str()
                    .map_or_else(|| format!("{cluster}/{name}"), str::to_owned),
                cluster: Some(cluster.clone()),
                pool: Some(PoolLabel::new(GROUP_LABEL, &name)),
                min: scaling["minSize"].as_i64(),
                max: scaling["maxSize"].as_i64(),
            });
        }
    }
    Ok(groups)
}

#[derive(Clone)]
pub struct Cluster {
    pub client: Client,
    pub name: String,
}

impl Cluster {
    /// Its address and certificate authority. The user is left to [`Self::token`].
    pub async fn kubeconfig(&self) -> Result<Kubeconfig> {
        let reply: Value = self
            .client
            .get("eks", &format!("clusters/{}", self.name), &[])
            .await?;
        let server = reply["cluster"]["endpoint"]
            .as_str()
            .context("the cluster has no endpoint yet")?;
        let cluster = json!({"server": server, "certificate-authority-data": reply["cluster"]["certificateAuthority"]["data"]});
        Ok(serde_json::from_value(json!({
            "current-context": "eks",
            "contexts": [{"name": "eks", "context": {"cluster": "eks"}}],
            "clusters": [{"name": "eks", "cluster": cluster}],
        }))?)
    }

    /// A signed request for the caller's identity, which the cluster sends on to AWS. It holds for 15 minutes.
    pub async fn token(&self) -> Result<String> {
        let url = address(
            &self.client.endpoint("sts")?,
            "",
            &[("Action", "GetCallerIdentity"), ("Version", "2011-06-15")],
        );
        let signed = self
            .client
            .presign("sts", url, &[("x-k8s-aws-id", &self.name)])
            .await?;
        Ok(format!(
            "k8s-aws-v1.{}",
            BASE64_URL_SAFE_NO_PAD.encode(signed.as_str())
        ))
    }
}
