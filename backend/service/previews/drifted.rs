//! Finds the nodes that changed templates would drift, for a plan that is no preview.

use serde_json::Value;
use tokio::task::spawn_blocking;

use crate::domain::base::ids::ClusterId;
use crate::domain::manifests::yaml::write;
use crate::domain::previews::find_removals::drifted_names;
use crate::domain::previews::step::Step;
use crate::domain::templates::check::Target;
use crate::domain::templates::document::Source;
use crate::service::previews::fleet::load_fleet;
use crate::service::shared::error::Result;
use crate::service::templates::sealer::Sealer;
use crate::store;
use crate::store::Db;

/// The names of the nodes that will or may be replaced if a cluster gets these pools and classes,
/// in the order for `Task::replace`. They are compared with the templates as last seen.
pub async fn drifted_nodes(
    db: &Db,
    sealer: &Sealer,
    cluster: ClusterId,
    templates: &[Value],
) -> Result<Vec<String>> {
    if templates.is_empty() {
        return Ok(Vec::new());
    }
    let mut conn = db.acquire().await?;
    let stored_objects = store::templates::live(&mut conn, cluster, None).await?;
    drop(conn);

    let mut steps = Vec::new();
    for manifest in templates {
        let document = Source::read_one(&write::emit(manifest))?;
        let stored = stored_objects.iter().find(|stored| {
            stored.manifest["kind"] == document.kind.name && stored.name() == document.name()
        });
        let live = stored.map(|stored| sealer.open_object(stored.clone(), &document.value));
        let deletes = false;
        steps.push(Step::new(&document, live, &Target::default(), deletes));
    }

    let fleet = load_fleet(db, sealer, cluster, &steps).await?;
    Ok(spawn_blocking(move || drifted_names(&steps, &fleet)).await?)
}
