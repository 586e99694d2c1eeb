//! Manifests kept as compressed JSON.

use std::{collections::VecDeque, sync::Arc};

use api_types::{AnyObject, Kind};
use parking_lot::Mutex;
use serde_json::Value;

/// A reconcile reads the same few objects many times, and so does the one that it wakes.
const RECENTLY_READ: usize = 96;

/// Each packing reads the whole dictionary.
const LONGEST_DICTIONARY: usize = 8 << 10;

/// Packs the manifests of one kind.
///
/// Most of a manifest is the field names and messages that its siblings have too, so the first one that is Ready
/// serves as the dictionary for those after it. That halves the objects of `tests/stored`, against LZ4 alone.
#[derive(Default)]
pub(crate) struct Packer {
    dictionary: Arc<Vec<u8>>,
}

/// One manifest.
pub(crate) struct Packed {
    bytes: Arc<[u8]>,
    dictionary: Arc<Vec<u8>>,
}

impl Packer {
    pub fn pack(&mut self, manifest: &Value, is_ready: bool) -> Packed {
        let text = manifest.to_string().into_bytes();
        if is_ready && self.dictionary.is_empty() && text.len() <= LONGEST_DICTIONARY {
            self.dictionary = text.clone().into();
        }
        Packed {
            bytes: lz4_flex::block::compress_prepend_size_with_dict(&text, &self.dictionary).into(),
            dictionary: self.dictionary.clone(),
        }
    }
}

impl Packed {
    pub fn unpack(&self) -> Result<Value, String> {
        let text =
            lz4_flex::block::decompress_size_prepended_with_dict(&self.bytes, &self.dictionary)
                .map_err(|error| error.to_string())?;
        serde_json::from_slice(&text).map_err(|error| error.to_string())
    }
}

/// The packed objects that were last read, the newest first.
#[derive(Default)]
pub(crate) struct Recent(Mutex<VecDeque<(Arc<[u8]>, AnyObject)>>);

impl Recent {
    pub fn read(&self, kind: Kind, packed: &Packed) -> Result<AnyObject, String> {
        let mut recent = self.0.lock();
        let known = recent
            .iter()
            .position(|(other, _)| Arc::ptr_eq(other, &packed.bytes))
            .and_then(|index| recent.remove(index));
        let object = match known {
            Some((_, object)) => object,
            None => kind.decode(&packed.unpack()?)?,
        };
        recent.truncate(RECENTLY_READ);
        recent.push_front((packed.bytes.clone(), object.clone()));
        Ok(object)
    }
}

#[cfg(test)]
mod tests {
    use fixtures::{release, stored};

    use super::*;

    #[test]
    fn a_manifest_comes_back_whole_whenever_it_was_packed_and_is_smaller_after_a_ready_one() {
        let mut packer = Packer::default();
        let manifests = ["early", "first", "later"].map(|name| stored(release(name, &[])));
        let packed = [(0, false), (1, true), (2, false)]
            .map(|(index, is_ready)| packer.pack(&manifests[index], is_ready));
        assert_eq!(
            packed.each_ref().map(|one| one.unpack().unwrap()),
            manifests
        );
        assert!(packed[2].bytes.len() * 2 < packed[0].bytes.len());
    }
}
