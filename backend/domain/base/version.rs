//! Release numbers, such as those of Kubernetes and Karpenter.
//!
//! This is not semantic versioning. A suffix such as `-eks-113cf36` names a build and not a
//! pre-release, so only the numbers count.

use std::fmt;
use std::str::FromStr;

/// As a patch number, this stands for the last patch of a minor release, whichever that is.
const LAST_PATCH: u32 = u32::MAX;

/// A release's major, minor and patch number, in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    /// Reads the target of an upgrade, where a minor release such as `1.32` means its last patch.
    pub fn parse_target(text: &str) -> Result<Self, String> {
        let Self(major, minor, patch) = text.parse()?;
        let names_minor_release = text.matches('.').count() == 1;
        if names_minor_release {
            Ok(Self(major, minor, LAST_PATCH))
        } else {
            Ok(Self(major, minor, patch))
        }
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let release = text.trim().trim_start_matches('v');
        let (dotted, _build) = release.split_once(['-', '+', '_']).unwrap_or((release, ""));
        let numbers: Result<Vec<u32>, _> = dotted.split('.').map(str::parse).collect();

        match numbers.as_deref() {
            Ok(&[major, minor]) => Ok(Self(major, minor, 0)),
            Ok(&[major, minor, patch]) => Ok(Self(major, minor, patch)),
            _ => Err(format!(
                "{text:?} is not a version; write it like 1.12 or v1.12.3"
            )),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(major, minor, patch) = *self;
        if patch == LAST_PATCH {
            write!(f, "{major}.{minor}")
        } else {
            write!(f, "{major}.{minor}.{patch}")
        }
    }
}
