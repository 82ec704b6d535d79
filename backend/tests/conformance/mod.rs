//! Tests against other people's files, which are in the folder that `NODELEDGER_TEST_DATA` names.

mod data;
mod google_types;
mod history;
mod packing;
mod price_recordings;
mod prices;
mod templates;
mod typhoon;
