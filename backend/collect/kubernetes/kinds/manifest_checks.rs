//! Refuses those values of a manifest that an API server would refuse, and that would otherwise be
//! read as absent. A plan would then be for another pod than the user meant.

use serde_json::Value;

use crate::domain::base::invalid::Invalid;
use crate::domain::kubernetes::resource_list;

/// Nothing within these fields bears on a plan, and their keys may be the user's own.
const UNCHECKED: [&str; 7] = [
    "metadata",
    "nodeSelector",
    "matchLabels",
    "parameters",
    "csi",
    "flexVolume",
    "env",
];
const NODE_OPERATORS: [&str; 6] = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];
const EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

pub fn check(manifest: &Value) -> Result<(), Invalid> {
    let root = Field {
        path: String::new(),
        value: manifest,
    };
    root.check_all_within()
}

/// A value with its place in the manifest.
struct Field<'a> {
    path: String,
    value: &'a Value,
}

impl Field<'_> {
    fn check_all_within(&self) -> Result<(), Invalid> {
        for item in self.items() {
            item.check_all_within()?;
        }
        for key in self.keys() {
            if !UNCHECKED.contains(&key) {
                let field = self.child(key);
                field.check_as(key)?;
                field.check_all_within()?;
            }
        }
        Ok(())
    }

    /// Each of these keys has the same meaning wherever it is, in the kinds that are read.
    fn check_as(&self, key: &str) -> Result<(), Invalid> {
        match key {
            "requests" | "limits" | "overhead" | "capacity" | "allocatable" => {
                self.check_quantities()
            }
            "matchExpressions" => self.check_each(Field::check_expression),
            "tolerations" => self.check_each(Field::check_toleration),
            "taints" | "startupTaints" => self.check_each(Field::check_taint),
            "topologySpreadConstraints" => self.check_each(Field::check_spread),
            "podAffinity" | "podAntiAffinity" => {
                let required = self.child("requiredDuringSchedulingIgnoredDuringExecution");
                required.check_each(Field::check_topology_key)
            }
            "podAffinityTerm" => self.check_topology_key(),
            "minAvailable" | "maxUnavailable" => self.check_number_or_percentage(),
            _ => Ok(()),
        }
    }

    fn check_each(&self, check: impl Fn(&Self) -> Result<(), Invalid>) -> Result<(), Invalid> {
        if !self.value.is_array() && !self.value.is_null() {
            return self.refuse("must be a list");
        }
        self.items().iter().try_for_each(check)
    }

    fn check_quantities(&self) -> Result<(), Invalid> {
        if !self.value.is_object() {
            return self.refuse("must be an object, such as {cpu: 250m, memory: 512Mi}");
        }
        for resource in self.keys() {
            let quantity = self.child(resource);
            if resource_list::amount(resource, &quantity.text()).is_none() {
                return quantity.refuse("must be a quantity, such as 2, 250m or 512Mi");
            }
        }
        Ok(())
    }

    fn check_expression(&self) -> Result<(), Invalid> {
        self.child("key").check_present()?;
        let operator = self.child("operator");
        operator.check_one_of(&NODE_OPERATORS)?;

        let values = self.child("values");
        let items = values.items();
        let is_one_number = items.len() == 1 && items[0].text().parse::<i64>().is_ok();
        match operator.text().as_str() {
            "In" | "NotIn" if items.is_empty() => values.refuse("must have at least one value"),
            "Gt" | "Lt" if !is_one_number => values.refuse("must be one whole number, in quotes"),
            _ => Ok(()),
        }
    }

    fn check_toleration(&self) -> Result<(), Invalid> {
        let operator = self.child("operator");
        if !operator.text().is_empty() {
            operator.check_one_of(&["Equal", "Exists", "Gt", "Lt"])?;
        }
        let effect = self.child("effect");
        if !effect.text().is_empty() {
            effect.check_one_of(&EFFECTS)?;
        }
        Ok(())
    }

    fn check_taint(&self) -> Result<(), Invalid> {
        self.child("key").check_present()?;
        let value = self.child("value");
        if !value.value.is_string() && !value.value.is_null() {
            return value.refuse("must be a string");
        }
        self.child("effect").check_one_of(&EFFECTS)
    }

    fn check_spread(&self) -> Result<(), Invalid> {
        self.check_topology_key()?;
        let max_skew = self.child("maxSkew");
        if max_skew.value.as_u64().unwrap_or(0) == 0 {
            return max_skew.refuse("must be 1 or more");
        }
        let when_unsatisfiable = self.child("whenUnsatisfiable");
        when_unsatisfiable.check_one_of(&["DoNotSchedule", "ScheduleAnyway"])
    }

    fn check_topology_key(&self) -> Result<(), Invalid> {
        self.child("topologyKey").check_present()
    }

    fn check_number_or_percentage(&self) -> Result<(), Invalid> {
        let text = self.text();
        let number = text.strip_suffix('%').unwrap_or(&text);
        if number.parse::<u32>().is_err() {
            return self.refuse("must be a whole number, or a percentage such as 50%");
        }
        Ok(())
    }

    fn check_present(&self) -> Result<(), Invalid> {
        if self.text().is_empty() {
            return self.refuse("is required");
        }
        Ok(())
    }

    fn check_one_of(&self, choices: &[&str]) -> Result<(), Invalid> {
        if !choices.contains(&self.text().as_str()) {
            return self.refuse(&format!("must be one of {}", choices.join(", ")));
        }
        Ok(())
    }

    fn refuse(&self, message: &str) -> Result<(), Invalid> {
        Err(Invalid::field(&self.path, message))
    }

    /// The value as text. A missing one is empty.
    fn text(&self) -> String {
        match self.value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }

    fn keys(&self) -> impl Iterator<Item = &str> {
        let fields = self.value.as_object().into_iter().flatten();
        fields.map(|(key, _)| key.as_str())
    }

    fn child(&self, key: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self {
            path: format!("{}{dot}{key}", self.path),
            value: &self.value[key],
        }
    }

    fn items(&self) -> Vec<Self> {
        let mut items = Vec::new();
        for (index, value) in self.value.as_array().into_iter().flatten().enumerate() {
            items.push(Self {
                path: format!("{}[{index}]", self.path),
                value,
            });
        }
        items
    }
}
