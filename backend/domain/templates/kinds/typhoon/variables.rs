//! Which variables a module has, by platform, system and release.

use std::sync::LazyLock;

use serde_json::Value;

use crate::domain::base::version::Version;
use crate::domain::manifests::hcl::expression;
use crate::domain::templates::kinds::typhoon;
use crate::domain::templates::kinds::typhoon::module::Module;

/// The table is complete between these releases.
pub const KNOWN: std::ops::RangeInclusive<Version> = Version(1, 25, 4)..=Version(1, 36, 1);

pub struct Variable {
    pub name: &'static str,
    /// A type, or the allowed values with commas between them.
    kind: &'static str,
    default: &'static str,
    pub from: Option<Version>,
    pub until: Option<Version>,
    /// Its platforms, modules and system.
    scope: [&'static str; 3],
}

static ALL: LazyLock<Vec<Variable>> = LazyLock::new(|| {
    let rows = include_str!("variables.txt")
        .lines()
        .filter(|row| !row.starts_with('#'));
    let rows = rows.filter_map(|row| {
        <[&str; 8]>::try_from(Vec::from_iter(row.split('|').map(str::trim))).ok()
    });
    let variables = |[platforms, modules, os, names, kind, default, from, until]: [&'static str;
                         8]| {
        names.split(' ').map(move |name| Variable {
            name,
            kind,
            default,
            from: from.parse().ok(),
            until: until.parse().ok(),
            scope: [platforms, modules, os],
        })
    };
    rows.flat_map(variables).collect()
});

impl Variable {
    pub fn is_in(&self, version: Version) -> bool {
        self.from.is_none_or(|from| from <= version)
            && self.until.is_none_or(|until| version < until)
    }

    pub fn is_required(&self) -> bool {
        self.default == "!"
    }

    pub fn default(&self) -> Option<Value> {
        let written = Some(self.default).filter(|default| !["", "!"].contains(default))?;
        Some(written.parse().unwrap_or_else(|_| written.into()))
    }

    /// What a value should have been, if it does not fit. Terraform converts between text, numbers and flags.
    pub fn refuses(&self, value: &Value) -> Option<String> {
        let is_machine = |item: &Value| {
            expression(item).is_some()
                || ["name", "mac", "domain"]
                    .iter()
                    .all(|key| !item[key].is_null())
        };
        let (fits, wanted) = match self.kind {
            _ if expression(value).is_some() => return None,
            "string" => (!value.is_array() && !value.is_object(), "text".to_owned()),
            "number" => (
                typhoon::number(value).is_some_and(|number| number >= 0.0),
                "a number that is not negative".to_owned(),
            ),
            "bool" => (typhoon::flag(value).is_some(), "true or false".to_owned()),
            "list" => (value.is_array(), "a list".to_owned()),
            "map" => (value.is_object(), "a map".to_owned()),
            "machines" => (
                value
                    .as_array()
                    .is_some_and(|items| items.iter().all(is_machine)),
                "a list of machines, each with name, mac and domain".to_owned(),
            ),
            words => (
                words.split(',').any(|word| value == word),
                format!("one of {}", words.trim_end_matches(',').replace(',', ", ")),
            ),
        };
        (!fits).then_some(wanted)
    }
}

impl Module<'_> {
    /// Those of all releases.
    pub fn variables(&self) -> impl Iterator<Item = &'static Variable> + '_ {
        let has = |words: &str, word: &str| words.split(' ').any(|own| own == word);
        ALL.iter().filter(
            move |Variable {
                      scope: [platforms, modules, os],
                      ..
                  }| {
                has(platforms, self.platform)
                    && has(modules, if self.is_pool { "pool" } else { "cluster" })
                    && (os.is_empty() || *os == self.os)
            },
        )
    }

    /// Those of its release. Where that is not known, of the release that its arguments fit best.
    pub fn current_variables(&self) -> Vec<&'static Variable> {
        let known_to = |version: &Version| {
            self.arguments()
                .filter(|(name, _)| {
                    self.variables()
                        .any(|variable| variable.name == *name && variable.is_in(*version))
                })
                .count()
        };
        let version = self.version.or_else(|| {
            [*KNOWN.start(), *KNOWN.end()]
                .into_iter()
                .max_by_key(known_to)
        });
        self.variables()
            .filter(|variable| version.is_some_and(|version| variable.is_in(version)))
            .collect()
    }
}

/// What took the place of a variable that is gone.
pub fn successor(name: &str) -> Option<String> {
    Some(match name {
        "disk_size" | "disk_type" | "disk_iops" | "arch" => {
            format!("controller_{name} and worker_{name}")
        }
        "region" => "location".to_owned(),
        "host_cidr" => "network_cidr".to_owned(),
        "backend_address_pool_id" => "backend_address_pool_ids".to_owned(),
        "install_container_networking" => "components".to_owned(),
        _ => return None,
    })
}
