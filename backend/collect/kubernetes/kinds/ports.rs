//! Reads the ports of a container.

use serde::Deserialize;

use crate::collect::kubernetes::kinds::lenient::Word;
use crate::domain::kubernetes::constraints::HostPort;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Port {
    container_port: u16,
    host_port: u16,
    protocol: Option<String>,
    #[serde(rename = "hostIP")]
    host_ip: Word,
}

impl Port {
    /// The port of the node that this takes, if any. On the host's network, every port does.
    pub fn on_host(&self, is_on_host_network: bool) -> Option<HostPort> {
        let port = match self.host_port {
            0 if is_on_host_network => self.container_port,
            port => port,
        };
        if port == 0 {
            return None;
        }

        let address = match self.host_ip.0.as_str() {
            "" | "0.0.0.0" | "::" => None,
            address => Some(address.to_owned()),
        };
        Some(HostPort {
            port,
            protocol: self.protocol.as_deref().unwrap_or("TCP").to_owned(),
            address,
        })
    }
}
