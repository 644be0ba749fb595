//! Which taints a Placement overlooks.

use serde::Deserialize;

use super::field::Field;
use crate::objects::{Effect, Taint};

/// A part that is `None` matches any.
#[derive(Debug, PartialEq)]
pub(crate) struct Toleration {
    key: Option<String>,
    value: Option<String>,
    effect: Option<Effect>,
    pub(crate) seconds: Option<i64>,
}

impl Toleration {
    pub(super) fn read(toleration: &Field<'_>) -> Result<Self, String> {
        let [key, operator, value, effect, seconds] =
            toleration.fields(["key", "operator", "value", "effect", "tolerationSeconds"])?;
        let compared = match operator.text()? {
            "" | "Equal" if key.text()?.is_empty() => {
                return key.refuse("set it, or use the operator Exists");
            }
            "" | "Equal" => Some(value.text()?.to_owned()),
            "Exists" if value.text()?.is_empty() => None,
            "Exists" => return value.refuse("remove it, or use the operator Equal"),
            _ => return operator.refuse_word("Equal or Exists"),
        };
        let effect = match Effect::deserialize(effect.value) {
            Ok(effect) => Some(effect),
            Err(_) if effect.text()?.is_empty() => None,
            Err(_) => return effect.refuse_word("NoSelect, PreferNoSelect or NoSelectIfNew"),
        };
        let key = Some(key.text()?.to_owned()).filter(|key| !key.is_empty());
        Ok(Self { key, value: compared, effect, seconds: seconds.number()? })
    }

    pub(crate) fn matches(&self, taint: &Taint) -> bool {
        self.key.as_ref().is_none_or(|key| *key == taint.key)
            && self.value.as_ref().is_none_or(|value| *value == taint.value)
            && self.effect.is_none_or(|effect| effect == taint.effect)
    }
}
