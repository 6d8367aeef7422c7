//! Takes the one shape that we want from a JSON value of any shape, and skips the rest unread.
//! Providers' schemas differ, and a plan is too large to hold.

use serde::{
    Deserialize, Deserializer,
    de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer},
};
use std::{fmt, marker::PhantomData};

const SHORT_TEXT: usize = 256;

/// A block, which Terraform writes as an object or as a list of them, or a short string.
#[derive(Default)]
pub enum Lenient<T> {
    Object(Box<T>),
    Text(Box<str>),
    Null,
    #[default]
    Other,
}

pub type Text = Lenient<IgnoredAny>;

impl<T> Lenient<T> {
    pub fn object(&self) -> Option<&T> {
        if let Self::Object(object) = self {
            Some(object)
        } else {
            None
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Lenient<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyShape(PhantomData))
    }
}

struct AnyShape<T>(PhantomData<T>);

macro_rules! skip {
    ($($method:ident: $type:ty),*) => {
        $(fn $method<E: de::Error>(self, _: $type) -> Result<Self::Value, E> {
            Ok(Lenient::Other)
        })*
    };
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for AnyShape<T> {
    type Value = Lenient<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    skip!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);

    fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
        Ok(Lenient::Null)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(if text.len() <= SHORT_TEXT {
            Lenient::Text(text.into())
        } else {
            Lenient::Other
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map))
            .map(|object| Lenient::Object(Box::new(object)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let Some(first) = items.next_element()? else {
            return Ok(Lenient::Other);
        };
        while items.next_element::<IgnoredAny>()?.is_some() {}
        Ok(first)
    }
}
