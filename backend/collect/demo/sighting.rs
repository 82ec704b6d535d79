//! Makes the sightings of simulated objects. A sighting is one object as a watch saw it.

use crate::domain::base::time::Time;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::{Content, Sighting};

/// What a sighting says has happened to its object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// The object was created or updated.
    Written,
    Deleted,
}

pub fn sighting(
    resource: Resource,
    uid: String,
    at: Time,
    change: Change,
    content: Content,
) -> Sighting {
    Sighting {
        resource,
        uid,
        // A resource version only has to grow with time.
        version: at.timestamp().unsigned_abs(),
        at,
        listed: false,
        deleted: change == Change::Deleted,
        unseen_since: None,
        content,
    }
}
