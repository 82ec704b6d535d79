//! The keys and values of node labels as numbers, which are far quicker to compare than texts.

use crate::domain::kubernetes::selector::Labels;
use crate::domain::plans::solver::model::table::{Interner, id};
use crate::domain::scheduling::requirement::stable_key;

id! {
    /// The key of a label.
    Key
}

id! {
    /// A label's value that is not a number.
    TextId
}

/// The keys and texts that the planner itself needs. [`Dictionary::new`] adds them in this order.
pub const ZONE: Key = Key(0);
pub const CAPACITY_TYPE: Key = Key(1);
pub const HOSTNAME: Key = Key(2);
pub const INSTANCE_TYPE: Key = Key(3);
pub const SPOT: Value = Value::Text(TextId(0));
/// A value that nothing names, such as the hostname of a node that is yet to be launched.
pub const UNNAMED: Value = Value::Text(TextId(1));

const OWN_KEYS: [&str; 4] = [
    "topology.kubernetes.io/zone",
    "karpenter.sh/capacity-type",
    "kubernetes.io/hostname",
    "node.kubernetes.io/instance-type",
];
const OWN_TEXTS: [&str; 2] = ["spot", "(any value)"];

/// The disk drivers' own labels for a zone. Karpenter reads them as the usual one.
const DRIVER_ZONE_KEYS: [&str; 2] = [
    "topology.ebs.csi.aws.com/zone",
    "topology.disk.csi.azure.com/zone",
];

/// What a node has for one key. To lack the label is one more value, so that `NotIn` and
/// `DoesNotExist` need no rules of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    Absent,
    Number(i64),
    Text(TextId),
    /// The hostname of a node or a claim, by its number. Only topology rules use it.
    Host(u32),
}

/// Gives each key and each value its number.
pub struct Dictionary {
    keys: Interner<Key, String>,
    texts: Interner<TextId, String>,
}

impl Dictionary {
    pub fn new() -> Self {
        let mut dictionary = Self {
            keys: Interner::default(),
            texts: Interner::default(),
        };
        for key in OWN_KEYS {
            dictionary.key(key);
        }
        for text in OWN_TEXTS {
            dictionary.value(text);
        }
        dictionary
    }

    /// All spellings of a key have one number.
    pub fn key(&mut self, key: &str) -> Key {
        self.keys.id_of_text(usual_spelling(key))
    }

    pub fn value(&mut self, text: &str) -> Value {
        // `007` and `7` are different values, so only the plain spelling is a number.
        let is_plain = text == "0" || text.starts_with(|first| matches!(first, '1'..='9'));
        match text.parse() {
            Ok(number) if is_plain => Value::Number(number),
            _ => Value::Text(self.texts.id_of_text(text)),
        }
    }

    pub fn labels(&mut self, labels: &Labels) -> LabelSet {
        let mut set = LabelSet::default();
        for (key, value) in labels {
            let usual = usual_spelling(key);
            let is_overruled = usual != key && labels.contains_key(usual);
            if !is_overruled {
                set.insert(self.key(key), self.value(value));
            }
        }
        set
    }

    pub fn key_text(&self, key: Key) -> &str {
        &self.keys.table[key]
    }

    pub fn value_text(&self, value: Value) -> String {
        match value {
            Value::Absent | Value::Host(_) => String::new(),
            Value::Number(number) => number.to_string(),
            Value::Text(text) => self.texts.table[text].clone(),
        }
    }
}

fn usual_spelling(key: &str) -> &str {
    if DRIVER_ZONE_KEYS.contains(&key) {
        return OWN_KEYS[0];
    }
    stable_key(key)
}

/// The labels of one node or instance type, in the order of their keys.
#[derive(Clone, Debug, Default)]
pub struct LabelSet(Vec<Label>);

#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub key: Key,
    pub value: Value,
}

impl LabelSet {
    pub fn get(&self, key: Key) -> Value {
        match self.position(key) {
            Ok(index) => self.0[index].value,
            Err(_) => Value::Absent,
        }
    }

    pub fn insert(&mut self, key: Key, value: Value) {
        match self.position(key) {
            Ok(index) => self.0[index].value = value,
            Err(index) => self.0.insert(index, Label { key, value }),
        }
    }

    pub fn all(&self) -> &[Label] {
        &self.0
    }

    fn position(&self, key: Key) -> Result<usize, usize> {
        self.0.binary_search_by_key(&key, |label| label.key)
    }
}
