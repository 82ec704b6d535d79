//! A team's own labels for spot and on-demand nodes.

use crate::domain::access::actor::Actor;
use crate::domain::base::ids;
use crate::domain::records::capacity_labels::{CapacityLabel, MOST, NewCapacityLabel};
use crate::service::app::App;
use crate::service::collector::derivation;
use crate::service::shared::error::{Error, Result};
use crate::store;
use crate::store::access::audit;

impl App {
    pub async fn capacity_labels(&self) -> Result<Vec<CapacityLabel>> {
        Ok(store::nodes::capacity_labels::list(&mut *self.conn().await?).await?)
    }

    /// Stored nodes follow in the background.
    pub async fn add_capacity_label(
        &self,
        actor: &Actor,
        new: NewCapacityLabel,
    ) -> Result<CapacityLabel> {
        new.check()?;
        let mut tx = self.db.begin().await?;
        let labels = store::nodes::capacity_labels::lock(&mut tx).await?;
        if let Some(same) = labels
            .iter()
            .find(|label| label.key == new.key && label.value == new.value)
        {
            return Err(Error::Conflict(format!(
                "The label {} already. Delete that entry first.",
                same.in_words()
            )));
        }
        if labels.len() >= MOST {
            return Err(Error::Conflict(format!(
                "There may be at most {MOST} such labels. Delete one first."
            )));
        }
        let label = CapacityLabel {
            id: ids::fresh(),
            key: new.key,
            value: new.value,
            capacity_type: new.capacity_type,
        };
        store::nodes::capacity_labels::insert(&mut tx, &label).await?;
        store::runtime::jobs::make_kind_due(&mut tx, derivation::JOB.name).await?;
        audit::record(&mut tx, actor, "capacity-label.add", &label.in_words()).await?;
        tx.commit().await?;
        Ok(label)
    }

    pub async fn delete_capacity_label(&self, actor: &Actor, id: &str) -> Result<()> {
        let mut tx = self.db.begin().await?;
        let labels = store::nodes::capacity_labels::lock(&mut tx).await?;
        let label = labels.iter().find(|label| label.id.to_string() == id);
        let label = label.ok_or_else(|| Error::missing("capacity label", id))?;
        store::nodes::capacity_labels::delete(&mut tx, label).await?;
        store::runtime::jobs::make_kind_due(&mut tx, derivation::JOB.name).await?;
        audit::record(&mut tx, actor, "capacity-label.delete", &label.in_words()).await?;
        Ok(tx.commit().await?)
    }
}
