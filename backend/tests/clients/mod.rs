//! Tests the API with other people's programs as its clients.

mod dashboards;
mod openapi;
