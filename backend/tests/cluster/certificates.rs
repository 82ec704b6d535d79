//! Issues certificates with the `openssl` command, for the tests of kubeconfigs.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

/// What a certificate says that it may be used for.
#[derive(Clone, Copy)]
pub enum Role {
    Authority,
    Leaf,
    /// A certificate of version 1, which has no extensions in which to say it.
    Unstated,
}

#[derive(Clone, Copy)]
pub enum Validity {
    Valid,
    Expired,
}

/// A folder of certificates and their keys, as `NAME.crt` and `NAME.key`.
pub struct Certificates {
    folder: TempDir,
}

impl Certificates {
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
        }
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    pub fn text(&self, file: &str) -> String {
        std::fs::read_to_string(self.path(file)).unwrap()
    }

    /// Issues a certificate that is good both for the host `name` and for an admin of a cluster. It
    /// signs itself if `issuer` is its own name.
    pub fn issue(&self, name: &str, issuer: &str, role: Role, validity: Validity) {
        let key = if name == "edwards" {
            "ed25519"
        } else {
            "ec -pkeyopt ec_paramgen_curve:P-256"
        };
        self.openssl(&format!(
            "req -newkey {key} -nodes -subj /O=system:masters/CN={name} -keyout {name}.key -out csr"
        ));

        let days = match validity {
            Validity::Valid => 1,
            Validity::Expired => 0,
        };
        let mut line = format!("x509 -req -in csr -days {days} -set_serial 7 -out {name}.crt");
        if issuer == name {
            line += &format!(" -signkey {name}.key");
        } else {
            line += &format!(" -CA {issuer}.crt -CAkey {issuer}.key");
        }

        let constraints = match role {
            Role::Authority => Some("basicConstraints=critical,CA:TRUE"),
            Role::Leaf => Some("basicConstraints=critical,CA:FALSE"),
            Role::Unstated => None,
        };
        if let Some(constraints) = constraints {
            let extensions = format!("{constraints}\nsubjectAltName=DNS:{name}");
            std::fs::write(self.path("extensions"), extensions).unwrap();
            line += " -extfile extensions";
        }

        self.openssl(&line);
    }

    /// Returns the API server's flag for presenting a certificate to those who ask for `host`.
    pub fn served_as(&self, name: &str, host: &str) -> &'static str {
        let stem = self.path(name).display().to_string();
        format!("--tls-sni-cert-key={stem}.crt,{stem}.key:{host}").leak()
    }

    fn openssl(&self, line: &str) {
        let output = Command::new("openssl")
            .args(line.split(' '))
            .current_dir(self.folder.path())
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}
