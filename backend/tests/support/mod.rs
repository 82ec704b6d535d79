//! The parts that the tests are built from: the program under test, a real control plane, mocks of
//! other services, and clients. Everything here stays on loopback.

mod assertions;
mod client;
mod commands;
mod empty_database;
mod gateway;
mod needs;
pub mod objects;
mod project_files;
mod relay;
mod reply;
mod rig;
mod server;
mod stand_in;
mod users;
mod waiting;

pub use assertions::{assert_contains, assert_has};
pub use client::{Client, M5_LARGE, PRICE_HEADER};
pub use commands::{ADMIN_TOKEN, NO_ADMIN_TOKEN, output_of, program};
pub use gateway::Gateway;
pub use needs::{browser_script, faketime_library, node_script, test_data, tool};
pub use project_files::{project, sources};
pub use relay::Relay;
pub use reply::{Reply, id_of};
pub use rig::Rig;
pub use server::Server;
pub use stand_in::{Answer, Call, StandIn, gzip};
pub use users::{PASSWORD, make_token, sign_in, submit};
pub use waiting::until;
