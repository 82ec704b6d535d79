//! Release numbers. Suffixes such as `-eks-113cf36` name a build and not a pre-release, so only the numbers count.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub u32, pub u32, pub u32);

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .trim()
            .trim_start_matches('v')
            .split(['-', '+', '_'])
            .next()
            .unwrap_or_default();
        match numbers
            .split('.')
            .map(str::parse)
            .collect::<Result<Vec<_>, _>>()
            .as_deref()
        {
            Ok(&[major, minor]) => Ok(Self(major, minor, 0)),
            Ok(&[major, minor, patch]) => Ok(Self(major, minor, patch)),
            _ => Err(format!(
                "{text:?} is not a version; write it like 1.12 or v1.12.3"
            )),
        }
    }
}

impl Version {
    /// As the goal of an upgrade, a minor release means its last patch.
    pub fn parse_target(text: &str) -> Result<Self, String> {
        let version: Self = text.parse()?;
        Ok(if text.matches('.').count() == 1 {
            Self(version.0, version.1, u32::MAX)
        } else {
            version
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.2 == u32::MAX {
            return write!(f, "{}.{}", self.0, self.1);
        }
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}
