//! Words the items of the overview's list of what needs attention.
//!
//! Each item is a [`Concern`]. The service finds what is wrong, such as a stuck launch or a failing
//! job, and the functions here say it in a title, a remedy and a link.

use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::job::Job;
use crate::domain::base::severity::Severity;
use crate::domain::base::task::{Task, TaskState};
use crate::domain::base::text::count;
use crate::domain::base::time::Time;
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
    /// Returns `None` for a cluster that is watched without any trouble.
    pub fn of_cluster(cluster: &Cluster) -> Option<Self> {
        let severity = if cluster.problem.is_some() {
            Severity::Critical
        } else {
            Severity::Warning
        };
        let mut detail = match &cluster.problem {
            Some(problem) => problem.clone(),
            None => {
                let shortcomings = cluster.shortcomings();
                if shortcomings.is_empty() {
                    return None;
                }
                shortcomings.join(" ")
            }
        };

        if cluster.is_unseen()
            && let Some(last_seen_at) = cluster.watched_until
        {
            let since = day_and_time(last_seen_at);
            let nodes = count(cluster.tally.live_nodes, "node");
            detail += &format!(" Not seen since {since}. The live figures leave out its {nodes}.");
        }

        Some(Self {
            severity,
            title: format!("{} is {}", cluster.name, cluster.status),
            detail,
            link: format!("/clusters/{}", cluster.id),
        })
    }

    /// Says that some of the fleet's nodes have no price. `example` is the reason of one of them.
    pub fn of_unpriced(fleet: &Tally, example: &str) -> Self {
        Self {
            severity: Severity::Warning,
            title: format!("{} of {} unpriced", fleet.unpriced_nodes, fleet.live_nodes),
            detail: format!(
                "{example}. Totals leave out nodes that have no price. Import prices under \
                 Settings, Prices."
            ),
            link: "/nodes?priced=false".to_owned(),
        }
    }

    /// Returns `None` for a node that has no trouble which someone must act on.
    pub fn of_node(node: &Node) -> Option<Self> {
        // An unseen node may have recovered or gone since. Its cluster is a concern of its own.
        if node.unseen.is_some() {
            return None;
        }
        let description = TroubleDescription::of(node)?;

        let mut detail = format!("{} {}.", node.short_name(), description.state);
        if let Some(cost) = cost_so_far(node) {
            detail += &format!(" It has cost {cost} so far.");
        }

        Some(Self {
            severity: Severity::Warning,
            title: format!("{} in {}", description.title, node.cluster),
            detail,
            link: format!("/nodes/{}", node.id),
        })
    }

    /// Says that more nodes have this trouble than the `listed` newest ones.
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

    /// Says that there are more back-offs than the `listed` latest ones.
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

    /// Says that cluster-autoscaler has stopped trying to add nodes to a group for a while.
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

    /// Adds the template's cluster to the title, and links to the template.
    fn of_template(template: &Template, severity: Severity, title: String, detail: String) -> Self {
        let cluster = template.cluster.as_deref().unwrap_or_default();
        Self {
            severity,
            title: format!("{title} in {cluster}"),
            detail,
            link: format!("/templates/{}", template.id),
        }
    }

    /// Says that every launch from a template's revision has failed.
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

    /// Says that a template's selectors now find another machine image.
    pub fn of_images(template: &Template, change: &ImageChange) -> Self {
        let title = format!("{} {} has a new image", template.kind, template.name);
        Self::of_template(template, Severity::Warning, title, change.summary())
    }

    /// A task that has used up its attempts stays undone until someone retries it.
    pub fn of_task(task: &Task) -> Option<Self> {
        if task.state != TaskState::Failed {
            return None;
        }
        Some(Self {
            severity: Severity::Warning,
            title: format!(
                "A background task has failed: {} {}",
                task.kind, task.subject
            ),
            detail: task.last_error.clone().unwrap_or_default(),
            link: "/settings/tasks".to_owned(),
        })
    }

    /// Returns `None` for a job whose last run succeeded.
    pub fn of_job(job: &Job) -> Option<Self> {
        if job.failures == 0 {
            return None;
        }
        let title = format!("A background job is failing: {} {}", job.kind, job.key);
        let link = if job.kind == "inventory" {
            "/settings/cloud-accounts"
        } else {
            "/settings/prices"
        };
        Some(Self {
            severity: Severity::Warning,
            title: title.trim_end().to_owned(),
            detail: job.message.clone().unwrap_or_default(),
            link: link.to_owned(),
        })
    }
}

/// A node's trouble in words.
struct TroubleDescription {
    title: &'static str,
    /// What follows the node's name, without a full stop.
    state: String,
}

impl TroubleDescription {
    fn of(node: &Node) -> Option<Self> {
        let last = node.phases().pop()?;
        let description = match node.trouble? {
            Trouble::Stopped => return None,
            Trouble::Stuck => Self {
                title: "A launch is stuck",
                state: format!(
                    "was {} at {}, and is not ready yet",
                    last.phase,
                    day_and_time(last.at)
                ),
            },
            Trouble::Dead => Self {
                title: "A node is dead",
                state: "has not reported for over an hour. Its cost is counted further only if a \
                        cloud account shows that it runs. If its machine is gone, delete the \
                        Node; if it hangs, replace it"
                    .to_owned(),
            },
            Trouble::LeftOver => Self {
                title: "A node is left over",
                state: "had gone, and is back in the cluster, as after a restore of etcd. It is \
                        not billed again unless it stays ready. If its machine is gone, delete \
                        its Node and its claim"
                    .to_owned(),
            },
            Trouble::Orphan => Self {
                title: "A node is orphaned",
                state: "has lost its Node or its claim while the rest of it remains, so its \
                        machine may still be billed"
                    .to_owned(),
            },
        };
        Some(description)
    }
}

/// What a node has cost, such as `1.20 USD`, or `None` if none of its time has a price.
fn cost_so_far(node: &Node) -> Option<String> {
    let mut amounts = Vec::new();
    for cost in &node.costs.0 {
        let rounded = cost.amount.decimal().round_dp(2);
        amounts.push(format!("{rounded:.2} {}", cost.currency));
    }
    if amounts.is_empty() {
        return None;
    }
    Some(amounts.join(" and "))
}

/// Writes a time like `1 Mar 12:00 UTC`.
fn day_and_time(time: Time) -> String {
    time.format("%-d %b %H:%M UTC").to_string()
}
