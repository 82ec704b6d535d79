//! Manages a team's own labels for spot and on-demand nodes. After a change, the background derives
//! the stored nodes again.

use crate::domain::access::actor::{Actor, Role};
use crate::domain::access::scope::Scope;
use crate::domain::base::ids;
use crate::domain::records::capacity_labels::{CapacityLabel, MOST, NewCapacityLabel};
use crate::service::collector::derivation::DERIVATION_JOB;
use crate::service::nodes::error::NodeError;
use crate::service::shared::error::Result;
use crate::store::access::audit;
use crate::store::nodes::capacity_labels;
use crate::store::postgres::database::Database;
use crate::store::runtime::jobs;

pub struct CapacityLabels {
    pub db: Database,
}

impl CapacityLabels {
    pub async fn list(&self, _scope: &Scope) -> Result<Vec<CapacityLabel>> {
        let mut conn = self.db.reads.acquire().await?;
        Ok(capacity_labels::list(&mut conn).await?)
    }

    pub async fn add(&self, actor: &Actor, new: NewCapacityLabel) -> Result<CapacityLabel> {
        actor.require(Role::Admin)?;
        new.check()?;

        let mut tx = self.db.writes.begin().await?;
        let labels = capacity_labels::lock(&mut tx).await?;
        if let Some(same) = labels
            .iter()
            .find(|label| label.key == new.key && label.value == new.value)
        {
            return Err(NodeError::CapacityLabelExists(same.in_words()).into());
        }
        if labels.len() >= MOST {
            return Err(NodeError::TooManyCapacityLabels.into());
        }

        let label = CapacityLabel {
            id: ids::fresh(),
            key: new.key,
            value: new.value,
            capacity_type: new.capacity_type,
        };
        capacity_labels::insert(&mut tx, &label).await?;
        jobs::make_kind_due(&mut tx, DERIVATION_JOB).await?;
        audit::record(&mut tx, actor, "capacity-label.add", &label.in_words()).await?;
        tx.commit().await?;
        Ok(label)
    }

    pub async fn delete(&self, actor: &Actor, id: &str) -> Result<()> {
        actor.require(Role::Admin)?;
        let mut tx = self.db.writes.begin().await?;
        let labels = capacity_labels::lock(&mut tx).await?;
        let Some(label) = labels.iter().find(|label| label.id.to_string() == id) else {
            return Err(NodeError::CapacityLabelNotFound(id.to_owned()).into());
        };

        capacity_labels::delete(&mut tx, label).await?;
        jobs::make_kind_due(&mut tx, DERIVATION_JOB).await?;
        audit::record(&mut tx, actor, "capacity-label.delete", &label.in_words()).await?;
        Ok(tx.commit().await?)
    }
}
