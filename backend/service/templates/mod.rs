//! Node templates and their revisions. Nothing here changes a cluster: applying a preview does.

pub mod crds;
pub mod editing;
pub mod error;
pub mod files;
pub mod overtaken;
pub mod reading;
pub mod requests;
pub mod revisions;
pub mod screening;
pub mod sealer;
pub mod service;
pub mod stored_secrets;
pub mod unapplied;
