//! Loads the fleet that a change is held against, with the secrets that a comparison needs.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use crate::domain::base::ids::ClusterId;
use crate::domain::previews::step::Step;
use crate::domain::templates::fleet::Fleet;
use crate::service::shared::error::Result;
use crate::service::templates::sealer::Sealer;
use crate::store;
use crate::store::Db;

/// The manifests that nodes came from are only ever compared with the change. So it is enough to
/// put back the secrets that the change has too, and that works even where secrets are erased.
pub async fn load_fleet(
    db: &Db,
    sealer: &Sealer,
    cluster: ClusterId,
    steps: &[Step],
) -> Result<Fleet> {
    let mut conn = db.acquire().await?;
    let mut fleet = store::previews::fleet(&mut conn, cluster, steps).await?;
    drop(conn);

    for object in &mut fleet.live {
        *object = sealer.open_object(std::mem::take(object), &Value::Null);
    }

    let mut with_secrets: Vec<&Value> = Vec::new();
    for step in steps {
        with_secrets.extend(step.before.as_ref().map(|object| &object.manifest));
        with_secrets.extend(&step.after);
    }
    with_secrets.extend(fleet.live.iter().map(|object| &object.manifest));

    // Thousands of nodes share a few manifests, so each is opened once.
    let mut opened: HashMap<*const Value, Arc<Value>> = HashMap::new();
    for node in &mut fleet.nodes {
        for origin in &mut node.origins {
            let manifest = opened
                .entry(Arc::as_ptr(origin))
                .or_insert_with(|| Arc::new(unmasked(sealer, origin, &with_secrets)));
            *origin = Arc::clone(manifest);
        }
    }
    Ok(fleet)
}

fn unmasked(sealer: &Sealer, masked: &Value, with_secrets: &[&Value]) -> Value {
    let mut manifest = masked.clone();
    for known in with_secrets {
        let is_same_object = known["kind"] == masked["kind"]
            && known["metadata"]["name"] == masked["metadata"]["name"];
        if is_same_object {
            sealer.unmask(&mut manifest, known);
        }
    }
    manifest
}
