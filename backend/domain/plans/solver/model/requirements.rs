//! What a pod, a volume or a pool allows for each label that it mentions.

use crate::domain::kubernetes::constraints::Toleration;
use crate::domain::kubernetes::selector::{Expression, Labels};
use crate::domain::kubernetes::snapshot::Taint;
use crate::domain::plans::solver::model::labels::{Dictionary, Key, LabelSet};
use crate::domain::plans::solver::model::values::Values;

/// The effect of a taint that the scheduler only tries to avoid.
pub const SOFT_EFFECT: &str = "PreferNoSchedule";

/// The allowed values of each key, in the order of the keys.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Requirements(Vec<Allowed>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Allowed {
    pub key: Key,
    pub values: Values,
}

impl Requirements {
    /// The requirements of a node selector, or of a pool's own labels.
    pub fn of_labels(labels: &Labels, dictionary: &mut Dictionary) -> Self {
        let mut requirements = Self::default();
        for (key, value) in labels {
            let values = Values::one(dictionary.value(value));
            requirements.narrow(dictionary.key(key), values);
        }
        requirements
    }

    pub fn add_expressions(&mut self, expressions: &[Expression], dictionary: &mut Dictionary) {
        for expression in expressions {
            let values = Values::of(expression, dictionary);
            self.narrow(dictionary.key(&expression.key), values);
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        for allowed in other.all() {
            self.narrow(allowed.key, allowed.values.clone());
        }
    }

    /// Keeps only these values of a key.
    pub fn narrow(&mut self, key: Key, values: Values) {
        match self.position(key) {
            Ok(index) => self.0[index].values = self.0[index].values.intersection(&values),
            Err(index) => self.0.insert(index, Allowed { key, values }),
        }
    }

    pub fn get(&self, key: Key) -> Option<&Values> {
        let index = self.position(key).ok()?;
        Some(&self.0[index].values)
    }

    pub fn all(&self) -> &[Allowed] {
        &self.0
    }

    pub fn are_met_by(&self, labels: &LabelSet) -> bool {
        let mut all = self.0.iter();
        all.all(|allowed| allowed.values.contains(labels.get(allowed.key)))
    }

    /// Whether any node could meet them.
    pub fn can_be_met(&self) -> bool {
        let mut all = self.0.iter();
        all.all(|allowed| allowed.values.example().is_some())
    }

    fn position(&self, key: Key) -> Result<usize, usize> {
        self.0.binary_search_by_key(&key, |allowed| allowed.key)
    }
}

/// Which taints a pod puts up with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tolerance<'a> {
    pub tolerations: &'a [Toleration],
    pub takes_soft_taints: bool,
}

impl Tolerance<'_> {
    /// The first of these taints that keeps the pod away.
    pub fn first_refused<'t>(&self, taints: &'t [Taint]) -> Option<&'t Taint> {
        taints.iter().find(|taint| !self.takes(taint))
    }

    pub fn takes_all(&self, taints: &[Taint]) -> bool {
        self.first_refused(taints).is_none()
    }

    fn takes(&self, taint: &Taint) -> bool {
        if self.takes_soft_taints && taint.effect == SOFT_EFFECT {
            return true;
        }
        let mut tolerations = self.tolerations.iter();
        tolerations.any(|toleration| toleration.tolerates(taint))
    }
}
