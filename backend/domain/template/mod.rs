//! Node templates.
//!
//! Text is read into [`Document`]s, each of a [`Kind`]. The kind knows its rules, its form and what a change does
//! to a node; everything else here works for any kind.

mod check;
pub mod diff;
mod document;
mod field;
mod file;
pub mod form;
pub mod karpenter;
mod kind;
pub mod lineage;
pub mod live;
mod luna;
pub mod machines;
pub mod manifest;
pub mod mke;
pub mod overtaken;
pub mod ownership;
pub mod placeholder;
pub mod preview;
mod schema;
pub mod sealing;
mod shape;
mod sorting;
mod splice;
pub mod typhoon;
pub mod view;
pub mod visibility;
pub mod yaml;

pub use check::{Setting, Target, Validation, validate, validate_together};
pub use document::{Document, MAX_BYTES, Source};
pub use file::storable;
pub use kind::{Api, File, Home, KINDS, Kind, Starter};
pub use schema::Crd;
