//! Which variables a module has, by platform, system and release, from the table `variables.txt`.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use serde_json::Value;

use crate::domain::base::version::Version;
use crate::domain::templates::kinds::typhoon::module::Module;
use crate::domain::templates::kinds::typhoon::values::{self, is_expression};

/// The releases for which the table is complete.
pub const KNOWN_RELEASES: RangeInclusive<Version> = Version(1, 25, 4)..=Version(1, 36, 1);
/// The table has this in place of a default for a variable that must be set.
const REQUIRED: &str = "!";

static TABLE: LazyLock<Vec<Variable>> = LazyLock::new(|| {
    let rows = include_str!("variables.txt")
        .lines()
        .filter(|line| !line.starts_with('#'));
    rows.flat_map(read_row).collect()
});

/// A variable, as some modules have it in some releases. Its name may be in the table again.
pub struct Variable {
    pub name: &'static str,
    /// A type such as `number`, or the allowed values with commas between them.
    value_type: &'static str,
    /// It is empty if the default does not bear on nodes, and may be [`REQUIRED`].
    default: &'static str,
    /// The first release that has it.
    pub from: Option<Version>,
    /// The first release that no longer has it.
    pub until: Option<Version>,
    /// The platforms that have it, with spaces between them.
    platforms: &'static str,
    /// It is `cluster`, `pool`, or both with a space between them.
    modules: &'static str,
    /// The one system that has it. It is empty if both do.
    os: &'static str,
}

/// A row can name several variables.
fn read_row(row: &'static str) -> Vec<Variable> {
    let columns: Vec<_> = row.split('|').map(str::trim).collect();
    let [
        platforms,
        modules,
        os,
        names,
        value_type,
        default,
        from,
        until,
    ] = columns[..]
    else {
        return Vec::new();
    };

    let mut variables = Vec::new();
    for name in names.split(' ') {
        variables.push(Variable {
            name,
            value_type,
            default,
            from: from.parse().ok(),
            until: until.parse().ok(),
            platforms,
            modules,
            os,
        });
    }
    variables
}

impl Variable {
    fn is_in_release(&self, release: Version) -> bool {
        self.from.is_none_or(|from| from <= release)
            && self.until.is_none_or(|until| release < until)
    }

    fn is_in_module(&self, module: &Module) -> bool {
        let module_type = if module.is_pool { "pool" } else { "cluster" };
        self.platforms
            .split(' ')
            .any(|platform| platform == module.platform)
            && self.modules.split(' ').any(|listed| listed == module_type)
            && (self.os.is_empty() || self.os == module.os)
    }

    pub fn is_required(&self) -> bool {
        self.default == REQUIRED
    }

    /// The default, if the table has it. It is written as JSON, or as a text without quotes.
    pub fn default(&self) -> Option<Value> {
        if self.default.is_empty() || self.is_required() {
            return None;
        }
        Some(self.default.parse().unwrap_or_else(|_| self.default.into()))
    }

    /// Whether a value has the variable's type. An expression may have any.
    pub fn accepts(&self, value: &Value) -> bool {
        if is_expression(value) {
            return true;
        }

        match self.value_type {
            "string" => !value.is_array() && !value.is_object(),
            "number" => values::number(value).is_some_and(|number| number >= 0.0),
            "bool" => values::flag(value).is_some(),
            "list" => value.is_array(),
            "map" => value.is_object(),
            "machines" => value
                .as_array()
                .is_some_and(|items| items.iter().all(is_machine)),
            choices => choices.split(',').any(|choice| value == choice),
        }
    }

    /// The variable's type in words, to follow "must be".
    pub fn type_in_words(&self) -> String {
        let words = match self.value_type {
            "string" => "text",
            "number" => "a number that is not negative",
            "bool" => "true or false",
            "list" => "a list",
            "map" => "a map",
            "machines" => "a list of machines, each with name, mac and domain",
            choices => {
                return format!(
                    "one of {}",
                    choices.trim_end_matches(',').replace(',', ", ")
                );
            }
        };
        words.to_owned()
    }
}

fn is_machine(item: &Value) -> bool {
    is_expression(item)
        || ["name", "mac", "domain"]
            .iter()
            .all(|key| !item[key].is_null())
}

impl Module<'_> {
    /// The variables that this module has had in any release.
    pub fn variables(&self) -> impl Iterator<Item = &'static Variable> + '_ {
        TABLE.iter().filter(|variable| variable.is_in_module(self))
    }

    /// The variables of the module's release, or of the likeliest one if that is not known.
    pub fn current_variables(&self) -> Vec<&'static Variable> {
        let release = self.version.unwrap_or_else(|| self.likeliest_release());
        self.variables()
            .filter(|variable| variable.is_in_release(release))
            .collect()
    }

    /// Picks the newest known release, unless the oldest has more of the module's arguments.
    fn likeliest_release(&self) -> Version {
        let oldest = *KNOWN_RELEASES.start();
        let newest = *KNOWN_RELEASES.end();
        if self.count_arguments_in(oldest) > self.count_arguments_in(newest) {
            oldest
        } else {
            newest
        }
    }

    fn count_arguments_in(&self, release: Version) -> usize {
        self.arguments()
            .filter(|(name, _)| self.has_variable(name, release))
            .count()
    }

    fn has_variable(&self, name: &str, release: Version) -> bool {
        self.variables()
            .any(|variable| variable.name == name && variable.is_in_release(release))
    }
}

/// Names what took the place of a variable that is gone.
pub fn successor(name: &str) -> Option<String> {
    match name {
        "disk_size" | "disk_type" | "disk_iops" | "arch" => {
            Some(format!("controller_{name} and worker_{name}"))
        }
        "region" => Some("location".to_owned()),
        "host_cidr" => Some("network_cidr".to_owned()),
        "backend_address_pool_id" => Some("backend_address_pool_ids".to_owned()),
        "install_container_networking" => Some("components".to_owned()),
        _ => None,
    }
}
