//! What a watcher needs of the objects that it reads.

use serde::de::DeserializeOwned;

use crate::collect::kubernetes::kinds::meta::Meta;
use crate::domain::observations::observation::Content;

pub trait WatchedObject: DeserializeOwned + Send + 'static {
    /// Asks the API server for only some of the resource's objects.
    const FIELD_SELECTOR: Option<&str> = None;

    fn metadata(&self) -> &Meta;

    /// What nodeledger keeps of the object. Returns `None` for an object that is of no interest.
    fn into_content(self) -> Option<Content>;
}
