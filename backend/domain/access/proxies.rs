//! Finding a request's client behind reverse proxies.

use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;

/// The proxies whose entries in `X-Forwarded-For` are believed.
#[derive(Clone, Default)]
pub struct Proxies {
    pub trusted: Vec<IpNet>,
    /// How many entries are believed at most, for when clients have addresses in the trusted ranges too.
    pub most_hops: Option<u8>,
}

impl Proxies {
    /// Each proxy appends the address that it was called from, and a client can put anything before that. So an entry
    /// is only as good as whoever added it: the peer for the last, and for any other the one that the next entry names.
    pub fn client(&self, peer: IpAddr, forwarded_for: &str) -> IpAddr {
        let most_hops = self.most_hops.map_or(usize::MAX, usize::from);
        let mut client = peer.to_canonical();
        for entry in forwarded_for.rsplit(',').take(most_hops) {
            if !self.trusted.iter().any(|range| range.contains(&client)) {
                break;
            }
            let Some(caller) = address_in(entry.trim()) else {
                break;
            };
            client = caller.to_canonical();
        }
        client
    }
}

/// Some proxies add the port.
fn address_in(entry: &str) -> Option<IpAddr> {
    match entry.parse::<SocketAddr>() {
        Ok(with_port) => Some(with_port.ip()),
        Err(_) => entry.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn client(most_hops: Option<u8>, peer: &str, forwarded_for: &str) -> String {
        let proxies = Proxies {
            trusted: vec!["10.0.0.0/24".parse().unwrap()],
            most_hops,
        };
        proxies
            .client(peer.parse().unwrap(), forwarded_for)
            .to_string()
    }

    #[test]
    fn only_what_a_trusted_proxy_added_is_believed() {
        assert_eq!(client(None, "10.0.1.9", "192.0.2.1"), "10.0.1.9");
        assert_eq!(client(Some(1), "10.0.1.9", "192.0.2.1"), "10.0.1.9");
        assert_eq!(
            client(None, "10.0.0.1", "192.0.2.1, 198.51.100.1"),
            "198.51.100.1"
        );
        assert_eq!(
            client(
                None,
                "::ffff:10.0.0.1",
                "192.0.2.1, 198.51.100.1:4711, 10.0.0.2"
            ),
            "198.51.100.1"
        );
        assert_eq!(
            client(Some(1), "10.0.0.1", "192.0.2.1, 10.0.0.2"),
            "10.0.0.2"
        );
        assert_eq!(client(None, "10.0.0.1", "192.0.2.1, unknown"), "10.0.0.1");
        assert_eq!(client(None, "10.0.0.1", ""), "10.0.0.1");
    }
}
