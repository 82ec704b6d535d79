//! The tables that Grafana can ask for, with their columns and their dimensions.

use crate::domain::base::vocabulary::vocabulary;
use crate::domain::series::metric::SHARED_DIMENSIONS;
use crate::http::grafana::columns::{Column, ColumnKind};
use crate::http::grafana::dimensions::Dimensions;

vocabulary! {
    /// A list that Grafana can ask for.
    Table {
        Nodes = "node_list", "Table of nodes";
        Advisories = "advisories", "Table of advisories";
        NodeRemovals = "node_removals", "Annotations: node removals";
        TemplateChanges = "template_changes", "Annotations: template changes";
    }
}

const NODE_COLUMNS: &[Column] = &[
    Column::new("name", ColumnKind::String),
    Column::new("cluster", ColumnKind::String),
    Column::new("pool", ColumnKind::String),
    Column::new("instance_type", ColumnKind::String),
    Column::new("capacity_type", ColumnKind::String),
    Column::new("zone", ColumnKind::String),
    Column::new("started_at", ColumnKind::Time),
    Column::new("ended_at", ColumnKind::Time),
    Column::new("cause", ColumnKind::String),
    Column::new("price_per_hour", ColumnKind::Number),
    Column::new("cost", ColumnKind::Number),
    Column::new("currency", ColumnKind::String),
    Column::new("unpriced_reason", ColumnKind::String),
    Column::new("id", ColumnKind::String),
    Column::new("price_basis", ColumnKind::String),
];

const ADVISORY_COLUMNS: &[Column] = &[
    Column::new("severity", ColumnKind::String),
    Column::new("title", ColumnKind::String),
    Column::new("cluster", ColumnKind::String),
    Column::new("component", ColumnKind::String),
    Column::new("affected_nodes", ColumnKind::Number),
    Column::new("evidence", ColumnKind::String),
    Column::new("remedy", ColumnKind::String),
    Column::new("id", ColumnKind::String),
];

/// Grafana reads a table with these columns as annotations.
const ANNOTATION_COLUMNS: &[Column] = &[
    Column::new("time", ColumnKind::Time),
    Column::new("title", ColumnKind::String),
    Column::new("text", ColumnKind::String),
    Column::new("tags", ColumnKind::Other),
    Column::new("id", ColumnKind::String),
];

impl Table {
    pub fn is_of_annotations(self) -> bool {
        matches!(self, Self::NodeRemovals | Self::TemplateChanges)
    }

    pub fn columns(self) -> &'static [Column] {
        match self {
            Self::Nodes => NODE_COLUMNS,
            Self::Advisories => ADVISORY_COLUMNS,
            Self::NodeRemovals | Self::TemplateChanges => ANNOTATION_COLUMNS,
        }
    }

    pub fn dimensions(self) -> Dimensions {
        let names = match self {
            Self::Nodes | Self::NodeRemovals => {
                let mut names = SHARED_DIMENSIONS.to_vec();
                names.extend(["zone", "image", "cause"]);
                names
            }
            Self::Advisories => vec!["cluster", "severity", "component"],
            Self::TemplateChanges => vec!["cluster", "kind", "name"],
        };
        Dimensions {
            names,
            has_labels: false,
            has_pod_labels: false,
        }
    }
}
