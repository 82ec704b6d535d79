//! Deserialises a query string in which a parameter may be repeated.
//!
//! `serde_urlencoded` cannot read a list. `serde_html_form` can, but it keeps empty values, takes
//! `on` for true, and refuses a repeated single value only as "unsupported value".

use std::collections::BTreeMap;

use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
use serde::de::{self, IntoDeserializer, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};
use url::form_urlencoded;

/// A parameter with no value is absent, because that is how forms send "any".
pub fn deserializer(query: &str) -> impl Deserializer<'static, Error = Error> + use<> {
    let mut parameters: BTreeMap<String, Values> = BTreeMap::new();
    for (name, value) in form_urlencoded::parse(query.as_bytes()).into_owned() {
        if !value.is_empty() {
            let Values(values) = parameters.entry(name).or_default();
            values.push(value);
        }
    }
    MapDeserializer::new(parameters.into_iter())
}

/// Everything that was given for one parameter. A list takes it all, and any other type takes only
/// a single value.
#[derive(Default)]
struct Values(Vec<String>);

impl Values {
    fn single(self) -> Result<String, Error> {
        match <[String; 1]>::try_from(self.0) {
            Ok([value]) => Ok(value),
            Err(_) => Err(de::Error::custom("may be given only once")),
        }
    }
}

impl IntoDeserializer<'_> for Values {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Writes the methods for the types that are parsed from the text of a single value.
macro_rules! parse {
    ($($deserialize:ident => $visit:ident),+) => {$(
        fn $deserialize<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let value = self.single()?.parse().map_err(de::Error::custom)?;
            visitor.$visit(value)
        }
    )+};
}

impl<'de> Deserializer<'de> for Values {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_string(self.single()?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(SeqDeserializer::new(self.0.into_iter()))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(self.single()?.into_deserializer())
    }

    /// A parameter that the type does not know belongs to another of the route's extractors.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    parse! {
        deserialize_bool => visit_bool,
        deserialize_f32 => visit_f32,
        deserialize_f64 => visit_f64,
        deserialize_i8 => visit_i8,
        deserialize_i16 => visit_i16,
        deserialize_i32 => visit_i32,
        deserialize_i64 => visit_i64,
        deserialize_u8 => visit_u8,
        deserialize_u16 => visit_u16,
        deserialize_u32 => visit_u32,
        deserialize_u64 => visit_u64
    }

    forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct tuple tuple_struct map struct identifier
    }
}
