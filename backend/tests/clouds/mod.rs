//! Tests cloud accounts beside a real API server. Each cloud is played by a model of its API, and
//! AWS also by moto.

mod accounts;
mod aws;
mod aws_inventory;
mod aws_spot;
mod aws_types;
mod azure;
mod digitalocean;
mod findings;
mod google;
mod models;
mod setup;
mod times;
