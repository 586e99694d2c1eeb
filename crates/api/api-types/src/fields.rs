//! Reads a part of a JSON document. What is skipped is never built.

use std::{borrow::Cow, fmt};

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::{Map, Value};

/// Some fields of a map, or of each map in a list, each with what is read of it.
#[derive(Clone, Copy, Debug)]
pub struct Fields(pub &'static [(&'static str, Fields)]);

/// A field's name, borrowed where that can be.
#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl Fields {
    /// Keeps the whole value.
    pub const ALL: Self = Self(&[]);

    /// What is read of a field, if anything is.
    pub fn below(self, name: &str) -> Option<Self> {
        let found = self
            .0
            .iter()
            .find(|(field, _)| *field == name)
            .map(|(_, below)| *below);
        found.or(self.0.is_empty().then_some(Self::ALL))
    }
}

impl<'de> DeserializeSeed<'de> for Fields {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.0.is_empty() {
            Value::deserialize(deserializer)
        } else {
            deserializer.deserialize_any(self)
        }
    }
}

/// Where a map is expected, anything else reads as null, so that one odd object does not end a list.
macro_rules! null_for {
    ($($visit:ident($($type:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $type)?) -> Result<Value, E> {
            Ok(Value::Null)
        }
    )*};
}

impl<'de> Visitor<'de> for Fields {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map or a list")
    }

    null_for!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| list.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut read = Map::new();
        while let Some(Key(name)) = map.next_key()? {
            match self.below(&name) {
                Some(below) => drop(read.insert(name.into(), map.next_value_seed(below)?)),
                None => map.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(read.into())
    }
}
