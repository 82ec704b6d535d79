//! What became of applied changes.

use chrono::TimeDelta;

use crate::domain::base::ids::PreviewId;
use crate::domain::base::time;
use crate::domain::overview::attention::Concern;
use crate::domain::templates::view::{Forecast, Rollout};
use crate::service::app::App;
use crate::service::shared::error::Result;
use crate::store;
use crate::store::templates::rollouts;

/// How long a change of images stays under "Needs attention".
const NEWS: TimeDelta = TimeDelta::days(3);

impl App {
    pub async fn rollout(&self, id: &str) -> Result<Rollout> {
        let id = self.whole_template(id).await?.id;
        let mut conn = self.conn().await?;
        Ok(Rollout {
            revisions: rollouts::nodes_by_revision(&mut conn, Some(id))
                .await?
                .into_iter()
                .map(|(_, nodes)| nodes)
                .collect(),
            rollback_to: rollouts::rollback_to(&mut conn, id).await?,
            last_apply: rollouts::forecast(&mut conn, None, Some(id)).await?,
        })
    }

    pub async fn forecast(&self, preview: PreviewId) -> Result<Option<Forecast>> {
        Ok(rollouts::forecast(&mut *self.conn().await?, Some(preview), None).await?)
    }

    pub async fn template_concerns(&self) -> Result<Vec<Concern>> {
        let mut conn = self.conn().await?;
        let mut flagged = rollouts::nodes_by_revision(&mut conn, None).await?;
        flagged.retain(|(_, nodes)| nodes.flagged);
        let changes = rollouts::image_changes(&mut conn, None, time::now() - NEWS).await?;
        let ids: Vec<_> = flagged
            .iter()
            .map(|(id, _)| *id)
            .chain(changes.iter().map(|(id, _)| *id))
            .collect();
        let mut concerns = Vec::new();
        for template in store::templates::load(&mut conn, &ids).await? {
            concerns.extend(
                flagged
                    .iter()
                    .find(|(id, _)| *id == template.id)
                    .map(|(_, nodes)| Concern::of_revision(&template, nodes)),
            );
            concerns.extend(
                changes
                    .iter()
                    .find(|(id, _)| *id == template.id)
                    .map(|(_, change)| Concern::of_images(&template, change)),
            );
        }
        Ok(concerns)
    }
}
