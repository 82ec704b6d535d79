//! What a watch needs to know of the objects that it reads.

use serde::de::DeserializeOwned;

use crate::collect::kubernetes::kinds::meta::Meta;
use crate::domain::observations::observation::Content;

pub trait WatchedObject: DeserializeOwned + Send + 'static {
    /// A field selector for the objects of interest.
    const FIELDS: Option<&str> = None;

    fn metadata(&self) -> &Meta;

    /// `None` for an object that is of no interest.
    fn into_content(self) -> Option<Content>;
}
