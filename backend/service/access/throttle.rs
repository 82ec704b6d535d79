//! Slowing down guesses at passwords.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::num::NonZeroU32;
use std::sync::{Mutex, MutexGuard, PoisonError};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

use crate::service::shared::error::{Error, Result};
use crate::service::shared::secrets;

const TRIES_PER_CLIENT: NonZeroU32 = NonZeroU32::new(60).expect("not zero");
const TRIES_PER_CLIENT_AND_NAME: NonZeroU32 = NonZeroU32::new(10).expect("not zero");
/// More than one client can use up, so that one alone cannot lock a user out.
const TRIES_PER_NAME: NonZeroU32 = NonZeroU32::new(30).expect("not zero");

/// A name's digest, which has the same size whatever was typed.
type Name = [u8; 32];

pub struct Throttle {
    by_client: DefaultKeyedRateLimiter<IpAddr>,
    by_client_and_name: DefaultKeyedRateLimiter<(IpAddr, Name)>,
    by_name: DefaultKeyedRateLimiter<Name>,
    /// Where each user last gave the right password. The guesses of others do not lock them out there.
    usual_clients: Mutex<HashMap<Name, IpAddr>>,
}

impl Throttle {
    pub fn new() -> Self {
        Self {
            by_client: RateLimiter::keyed(Quota::per_minute(TRIES_PER_CLIENT)),
            by_client_and_name: RateLimiter::keyed(Quota::per_minute(TRIES_PER_CLIENT_AND_NAME)),
            by_name: RateLimiter::keyed(Quota::per_minute(TRIES_PER_NAME)),
            usual_clients: Mutex::default(),
        }
    }

    /// Counts an attempt, or refuses it.
    pub fn admit(&self, address: IpAddr, name: &str) -> Result<()> {
        self.by_client.retain_recent();
        self.by_client_and_name.retain_recent();
        self.by_name.retain_recent();

        let client = client_of(address);
        let name = key_of(name);
        self.by_client
            .check_key(&client)
            .map_err(|_| Error::Throttled)?;
        self.by_client_and_name
            .check_key(&(client, name))
            .map_err(|_| Error::Throttled)?;
        if self.usual_clients().get(&name) == Some(&client) {
            return Ok(());
        }
        self.by_name.check_key(&name).map_err(|_| Error::Throttled)
    }

    pub fn note_success(&self, address: IpAddr, name: &str) {
        self.usual_clients()
            .insert(key_of(name), client_of(address));
    }

    fn usual_clients(&self) -> MutexGuard<'_, HashMap<Name, IpAddr>> {
        self.usual_clients
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

fn key_of(name: &str) -> Name {
    secrets::digest(&name.to_lowercase())
}

/// One IPv6 host commonly has a whole /64.
fn client_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}
