//! What someone should look at.

use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::job::Job;
use crate::domain::base::severity::Severity;
use crate::domain::base::text::count;
use crate::domain::clusters::cluster::Cluster;
use crate::domain::history::view::ListedFailure;
use crate::domain::nodes::view::Node;
use crate::domain::pools::pool::Tally;
use crate::domain::records::trouble::Trouble;
use crate::domain::templates::view::{ImageChange, RevisionNodes, Template};

/// Something that is wrong now.
#[derive(Debug, Serialize, ToSchema)]
pub struct Concern {
    pub severity: Severity,
    pub title: String,
    /// The cause and the remedy.
    pub detail: String,
    /// The path of the page that has more.
    pub link: String,
}

impl Concern {
    pub fn of_cluster(cluster: &Cluster) -> Option<Self> {
        let (severity, detail) = match &cluster.problem {
            Some(problem) => (Severity::Critical, problem.clone()),
            None => {
                let shortcomings = cluster.shortcomings();
                (
                    Severity::Warning,
                    (!shortcomings.is_empty()).then(|| shortcomings.join(" "))?,
                )
            }
        };
        let unseen = match cluster.watched_until {
            Some(at) if cluster.is_unseen() => format!(
                " Not seen since {} UTC. The live figures leave out its {}.",
                at.format("%-d %b %H:%M"),
                count(cluster.tally.live_nodes, "node")
            ),
            _ => String::new(),
        };
        let title = format!("{} is {}", cluster.name, cluster.status);
        Some(Self {
            severity,
            title,
            detail: detail + &unseen,
            link: format!("/clusters/{}", cluster.id),
        })
    }

    /// `example` is the reason of one of the unpriced nodes.
    pub fn of_unpriced(fleet: &Tally, example: &str) -> Self {
        Self {
            severity: Severity::Warning,
            title: format!("{} of {} unpriced", fleet.unpriced_nodes, fleet.live_nodes),
            detail: format!(
                "{example}. Totals leave out nodes that have no price. Import prices under Settings, Prices."
            ),
            link: "/nodes?priced=false".to_owned(),
        }
    }

    pub fn of_node(node: &Node) -> Option<Self> {
        // It may have recovered or gone since. Its cluster is a concern of its own.
        if node.unseen.is_some() {
            return None;
        }
        let phase = node
            .phases()
            .pop()
            .map(|(phase, at)| format!("{phase} at {} UTC", at.format("%-d %b %H:%M")))?;
        let (title, state) = match node.trouble? {
            Trouble::Stuck => ("A launch is stuck", format!("was {phase}, and is not ready yet")),
            Trouble::Stopped => return None,
            Trouble::Dead => (
                "A node is dead",
                "has not reported for over an hour. Its cost is counted further only if a cloud account shows that it \
                 runs. If its machine is gone, delete the Node; if it hangs, replace it"
                    .to_owned(),
            ),
            Trouble::LeftOver => (
                "A node is left over",
                "had gone, and is back in the cluster, as after a restore of etcd. It is not billed again unless it \
                 stays ready. If its machine is gone, delete its Node and its claim"
                    .to_owned(),
            ),
            Trouble::Orphan => (
                "A node is orphaned",
                "has lost its Node or its claim while the rest of it remains, so its machine may still be billed"
                    .to_owned(),
            ),
        };
        let costs: Vec<_> = node
            .costs
            .0
            .iter()
            .map(|cost| format!("{:.2} {}", cost.amount.decimal().round_dp(2), cost.currency))
            .collect();
        let cost = if costs.is_empty() {
            String::new()
        } else {
            format!(" It has cost {} so far.", costs.join(" and "))
        };
        Some(Self {
            severity: Severity::Warning,
            title: format!("{title} in {}", node.cluster),
            detail: format!("{} {state}.{cost}", node.short_name()),
            link: format!("/nodes/{}", node.id),
        })
    }

    /// Stands for the nodes with this trouble beyond the `listed` newest.
    pub fn of_more_nodes(trouble: Trouble, listed: u32) -> Self {
        Self {
            severity: Severity::Warning,
            title: format!(
                "More than {listed} nodes have the state {}",
                trouble.label()
            ),
            detail: format!(
                "Only the {listed} newest are listed here. The list of nodes has them all."
            ),
            link: format!("/nodes?trouble={trouble}"),
        }
    }

    /// Stands for the back-offs beyond the `listed` latest.
    pub fn of_more_backoffs(listed: u32) -> Self {
        Self {
            severity: Severity::Warning,
            title: format!("More than {listed} node groups cannot grow"),
            detail: format!(
                "Only the {listed} latest are listed here. The list of failures has them all."
            ),
            link: "/history/failures?from=now-1y".to_owned(),
        }
    }

    pub fn of_backoff(failure: &ListedFailure) -> Self {
        Self {
            severity: Severity::Warning,
            title: format!("A node group cannot grow in {}", failure.cluster),
            detail: format!(
                "The autoscaler is backing off from {}: {}",
                failure.pool.as_deref().unwrap_or("a group"),
                failure.message
            ),
            link: format!(
                "/history/failures?cluster={}&from={}",
                failure.cluster_id,
                failure.at.date_naive()
            ),
        }
    }

    fn of_template(template: &Template, severity: Severity, title: String, detail: String) -> Self {
        let title = format!(
            "{title} in {}",
            template.cluster.as_deref().unwrap_or_default()
        );
        Self {
            severity,
            title,
            detail,
            link: format!("/templates/{}", template.id),
        }
    }

    pub fn of_revision(template: &Template, nodes: &RevisionNodes) -> Self {
        let title = format!(
            "Revision {} of {} {} is failing",
            nodes.revision.unwrap_or_default(),
            template.kind,
            template.name
        );
        let detail = format!(
            "{} launches have failed, and none has joined. Its page offers a rollback.",
            nodes.failed_launches
        );
        Self::of_template(template, Severity::Critical, title, detail)
    }

    pub fn of_images(template: &Template, change: &ImageChange) -> Self {
        Self::of_template(
            template,
            Severity::Warning,
            format!("{} {} has a new image", template.kind, template.name),
            change.summary(),
        )
    }

    pub fn of_job(job: &Job) -> Option<Self> {
        (job.failures > 0).then(|| Self {
            severity: Severity::Warning,
            title: format!("A background job is failing: {} {}", job.kind, job.key)
                .trim_end()
                .to_owned(),
            detail: job.message.clone().unwrap_or_default(),
            link: if job.kind == "inventory" {
                "/settings/cloud-accounts"
            } else {
                "/settings/prices"
            }
            .to_owned(),
        })
    }
}
