//! The set of values that a requirement allows for one label.
//!
//! Every operator gives such a set, and requirements combine by intersection. Two of them are
//! compatible if their sets overlap.

use std::ops::RangeInclusive;

use crate::domain::kubernetes::selector::{Expression, Operator};
use crate::domain::plans::solver::model::labels::{Dictionary, UNNAMED, Value};

/// Each list is sorted, and has no value twice.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Values {
    Only(Vec<Value>),
    AllBut(Vec<Value>),
    Numbers {
        range: RangeInclusive<i64>,
        except: Vec<Value>,
    },
}

impl Values {
    pub const ANY: Self = Self::AllBut(Vec::new());

    pub fn one(value: Value) -> Self {
        Self::Only(vec![value])
    }

    pub fn only(values: Vec<Value>) -> Self {
        Self::Only(in_order(values))
    }

    pub fn of(expression: &Expression, dictionary: &mut Dictionary) -> Self {
        let texts = expression.values.iter();
        let listed = in_order(texts.map(|text| dictionary.value(text)).collect());
        let range = match (expression.operator, expression.bound()) {
            (Operator::In, _) => return Self::Only(listed),
            (Operator::NotIn, _) => return Self::AllBut(listed),
            (Operator::Exists, _) => return Self::AllBut(vec![Value::Absent]),
            (Operator::DoesNotExist, _) => return Self::one(Value::Absent),
            (_, None) => return Self::Only(Vec::new()),
            (Operator::Gt, Some(bound)) => bound.saturating_add(1)..=i64::MAX,
            (Operator::Gte, Some(bound)) => bound..=i64::MAX,
            (Operator::Lt, Some(bound)) => 0..=bound.saturating_sub(1),
            (Operator::Lte, Some(bound)) => 0..=bound,
        };
        Self::Numbers {
            range,
            except: Vec::new(),
        }
    }

    pub fn contains(&self, value: Value) -> bool {
        match self {
            Self::Only(listed) => lists(listed, value),
            Self::AllBut(except) => !lists(except, value),
            Self::Numbers { range, except } => match value {
                Value::Number(number) => range.contains(&number) && !lists(except, value),
                _ => false,
            },
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Only(listed), rest) | (rest, Self::Only(listed)) => {
                listed.iter().any(|value| rest.contains(*value))
            }
            _ => self.intersection(other).example().is_some(),
        }
    }

    pub fn intersection(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Only(listed), rest) | (rest, Self::Only(listed)) => {
                let mut kept = listed.clone();
                kept.retain(|value| rest.contains(*value));
                Self::Only(kept)
            }
            (Self::AllBut(own), Self::AllBut(theirs)) => Self::AllBut(union(own, theirs)),
            (Self::Numbers { range, except }, Self::AllBut(more))
            | (Self::AllBut(more), Self::Numbers { range, except }) => Self::Numbers {
                range: range.clone(),
                except: union(except, more),
            },
            (
                Self::Numbers { range, except },
                Self::Numbers {
                    range: other_range,
                    except: more,
                },
            ) => {
                let least = *range.start().max(other_range.start());
                let most = *range.end().min(other_range.end());
                Self::Numbers {
                    range: least..=most,
                    except: union(except, more),
                }
            }
        }
    }

    /// One value of the set, or `None` if the set is empty.
    pub fn example(&self) -> Option<Value> {
        match self {
            Self::Only(listed) => listed.first().copied(),
            Self::AllBut(_) => Some(UNNAMED),
            Self::Numbers { range, except } => {
                let mut numbers = range.clone().map(Value::Number);
                numbers.find(|number| !lists(except, *number))
            }
        }
    }

    /// The values that it names as allowed. An open set names none.
    pub fn listed(&self) -> &[Value] {
        match self {
            Self::Only(listed) => listed,
            _ => &[],
        }
    }
}

fn lists(sorted: &[Value], value: Value) -> bool {
    sorted.binary_search(&value).is_ok()
}

fn union(first: &[Value], second: &[Value]) -> Vec<Value> {
    in_order([first, second].concat())
}

fn in_order(mut values: Vec<Value>) -> Vec<Value> {
    values.sort_unstable();
    values.dedup();
    values
}
