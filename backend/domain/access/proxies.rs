//! Finds the address of a request's client when reverse proxies stand in between.

use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;

/// The proxies whose entries in `X-Forwarded-For` are believed.
#[derive(Clone, Default)]
pub struct Proxies {
    pub trusted: Vec<IpNet>,
    /// How many entries are believed at most. This is for networks in which clients have addresses
    /// in the trusted ranges too.
    pub most_hops: Option<u8>,
}

impl Proxies {
    /// The client's address, given the address that connected and the header `X-Forwarded-For`.
    ///
    /// Each proxy appends the address that called it, and a client can put anything before that.
    /// So the entries are read from the end, and only while a trusted proxy added them.
    pub fn client(&self, peer: IpAddr, forwarded_for: &str) -> IpAddr {
        let most_hops = self.most_hops.map_or(usize::MAX, usize::from);
        let mut client = peer.to_canonical();
        for entry in forwarded_for.rsplit(',').take(most_hops) {
            if !self.trusts(client) {
                break;
            }
            let Some(caller) = address_in(entry.trim()) else {
                break;
            };
            client = caller.to_canonical();
        }
        client
    }

    fn trusts(&self, address: IpAddr) -> bool {
        self.trusted.iter().any(|range| range.contains(&address))
    }
}

/// Reads one entry of the header. Some proxies add the port to the address.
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
