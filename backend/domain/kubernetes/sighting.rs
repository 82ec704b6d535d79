//! A *sighting* is one look at one object. This file has the part that all sightings share: when
//! and how the object was seen.

use crate::domain::base::time::Time;
use crate::domain::kubernetes::resource::Resource;

/// A sighting without the object's content.
#[derive(Clone, Copy, Debug)]
pub struct SightingHeader<'a> {
    pub resource: Resource,
    pub uid: &'a str,
    /// The object's `resourceVersion`, or 0 if that is not a number.
    pub version: u64,
    /// When the object was seen.
    pub at: Time,
    /// Whether the object was found afterwards, by a list or by a watch that was catching up.
    pub listed: bool,
    /// Whether this was the object's last state.
    pub deleted: bool,
    /// This is set if the sighting comes late. The change then happened between this time and `at`.
    pub unseen_since: Option<Time>,
}
