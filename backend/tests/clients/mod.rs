//! Other people's programs as clients.

mod dashboards;
mod openapi;
