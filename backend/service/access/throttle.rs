//! Limits how fast passwords can be guessed, by client and by user name.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::num::NonZeroU32;
use std::sync::{Mutex, MutexGuard, PoisonError};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

use crate::service::access::error::AccessError;
use crate::service::shared::error::Result;
use crate::service::shared::secrets;

// These are attempts per minute.
const TRIES_PER_CLIENT: NonZeroU32 = NonZeroU32::new(60).expect("not zero");
const TRIES_PER_CLIENT_AND_NAME: NonZeroU32 = NonZeroU32::new(10).expect("not zero");
/// This is more than one client can use up, so that one alone cannot lock a user out.
const TRIES_PER_NAME: NonZeroU32 = NonZeroU32::new(30).expect("not zero");

/// The digest of a user name, which has the same size whatever was typed.
type NameDigest = [u8; 32];

#[derive(Clone, PartialEq, Eq, Hash)]
struct ClientAndName {
    client: IpAddr,
    name: NameDigest,
}

pub struct Throttle {
    by_client: DefaultKeyedRateLimiter<IpAddr>,
    by_client_and_name: DefaultKeyedRateLimiter<ClientAndName>,
    by_name: DefaultKeyedRateLimiter<NameDigest>,
    /// Where each user last gave the right password. Others' guesses do not lock them out there.
    usual_clients: Mutex<HashMap<NameDigest, IpAddr>>,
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
    pub fn admit(&self, address: IpAddr, name: &str) -> Result<(), AccessError> {
        self.by_client.retain_recent();
        self.by_client_and_name.retain_recent();
        self.by_name.retain_recent();

        let client = client_of(address);
        let name = digest_of(name);
        let is_usual_client = self.usual_clients().get(&name) == Some(&client);

        // An attempt that one limit refuses is not counted against the next.
        let is_admitted = self.by_client.check_key(&client).is_ok()
            && self
                .by_client_and_name
                .check_key(&ClientAndName { client, name })
                .is_ok()
            && (is_usual_client || self.by_name.check_key(&name).is_ok());
        if !is_admitted {
            return Err(AccessError::TooManyAttempts);
        }
        Ok(())
    }

    pub fn note_success(&self, address: IpAddr, name: &str) {
        self.usual_clients()
            .insert(digest_of(name), client_of(address));
    }

    fn usual_clients(&self) -> MutexGuard<'_, HashMap<NameDigest, IpAddr>> {
        self.usual_clients
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

fn digest_of(name: &str) -> NameDigest {
    secrets::digest(&name.to_lowercase())
}

/// One IPv6 host commonly has a whole /64, so only the first 64 bits tell clients apart.
fn client_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}
