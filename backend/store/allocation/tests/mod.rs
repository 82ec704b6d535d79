//! Tests of how costs are split among pods, on a real Postgres.

mod changes;
mod past;
mod shares;
mod story;
