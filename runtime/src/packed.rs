//! Cached text that is much like other cached text, as the objects of one add-on on thousands of clusters are.
//!
//! Each is kept as its difference from an earlier one, its model.

use std::{hash::Hash, sync::Arc};

use lz4_flex::block::{compress_with_dict, decompress_with_dict};
use parking_lot::Mutex;

use crate::links::digest;

const FAMILIES: usize = 256;
/// LZ4 refers no further back.
const LONGEST_MODEL: usize = 64 << 10;
/// What names, a UID and some times take, however like its model a text is.
const OWN_BYTES: usize = 128;

/// Families that share a place only pack less well. These outlive their texts, so pack no secret.
static MODELS: Mutex<[Option<Arc<[u8]>>; FAMILIES]> = Mutex::new([const { None }; FAMILIES]);

/// A text in little memory.
pub struct Packed {
    model: Arc<[u8]>,
    difference: Box<[u8]>,
    length: usize,
}

impl Packed {
    /// Texts of one `family` are expected to be alike. One that is not becomes the model of those that follow.
    pub fn new(family: impl Hash, text: &str) -> Self {
        let (place, text) = (digest(family) as usize % FAMILIES, text.as_bytes());
        let known = MODELS.lock()[place].clone().unwrap_or_default();
        let packed = Self::against(known, text);
        if packed.difference.len() <= OWN_BYTES + text.len() / 5 || text.len() >= LONGEST_MODEL {
            return packed;
        }
        Self::against(MODELS.lock()[place].insert(text.into()).clone(), text)
    }

    fn against(model: Arc<[u8]>, text: &[u8]) -> Self {
        // A copy, since a buffer that shrinks may keep its room.
        let difference = compress_with_dict(text, &model).as_slice().into();
        Self { model, difference, length: text.len() }
    }

    /// The text. `None` would be a bug.
    pub fn unpack(&self) -> Option<String> {
        String::from_utf8(decompress_with_dict(&self.difference, self.length, &self.model).ok()?).ok()
    }
}

impl PartialEq for Packed {
    fn eq(&self, other: &Self) -> bool {
        self.length == other.length && self.unpack() == other.unpack()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    fn noise(seed: u64, length: usize) -> String {
        let mut random = fastrand::Rng::with_seed(seed);
        (0..length).map(|_| random.alphanumeric()).collect()
    }

    #[test]
    fn a_text_that_is_like_its_model_takes_little_more_than_its_own_part() {
        let text = |name: &str| format!("{}{name}{}", noise(1, 1000), noise(2, 1000));
        let packed = Packed::against(text("first").as_bytes().into(), text("second").as_bytes());
        assert!(packed.difference.len() < 100, "{} bytes", packed.difference.len());
        assert_eq!(packed.unpack(), Some(text("second")));
    }

    #[test]
    fn texts_stay_whole_and_comparable_when_their_family_gets_another_model() {
        let texts =
            [noise(1, 2000), noise(2, 2000), noise(1, 2000), noise(3, 3 * LONGEST_MODEL), String::new()];
        let packed = texts.each_ref().map(|text| Packed::new("family", text));
        assert_eq!(packed.each_ref().map(Packed::unpack), texts.map(Some));
        assert!(packed[0] == packed[2] && packed[0] != packed[1]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_comes_back_against_any_model(model in "[abé]{0,80}", parts in vec("[abé]{0,30}", 0..4)) {
            let text = parts.join(&model);
            prop_assert_eq!(Packed::against(model.as_bytes().into(), text.as_bytes()).unpack(), Some(text));
        }
    }
}
