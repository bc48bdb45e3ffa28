//! The stream of one key's values.

use crate::bindings::{host, wit};
use crate::data::Data;
use crate::encoding::Decoder;
use std::{marker::PhantomData, ops::Range};

/// A key's values, at least one, in input order after any secondary sort.
///
/// They stream, so there may be more than fit in memory. For values that own their contents, such
/// as numbers, this is an [`Iterator`]. Borrowed values last until the next one is read:
/// `while let Some(value) = values.next()`.
pub struct Values<'a, V> {
    batch: &'a mut wit::Values,
    scratch: &'a mut Vec<u8>,
    unread: Range<usize>,
    continued: bool,
    types: PhantomData<fn() -> V>,
}

impl<'a, V: Data> Values<'a, V> {
    #[inline(always)]
    pub(crate) fn new(
        batch: &'a mut wit::Values,
        items: Range<usize>,
        scratch: &'a mut Vec<u8>,
    ) -> Self {
        let continued = batch.continued && items.end == batch.items.ends.len();
        Self { batch, scratch, unread: items, continued, types: PhantomData }
    }

    /// The next value.
    #[inline(always)]
    #[expect(clippy::should_implement_trait, reason = "it does, for values that do not borrow")]
    pub fn next(&mut self) -> Option<V::View<'_>> {
        if self.unread.is_empty() && self.continued {
            self.unread = 0..fetch_more(self.batch);
            self.continued = self.batch.continued;
        }
        let bytes = self.batch.items.get_item(self.unread.next()?);
        Some(V::decode(&mut Decoder::new(bytes, self.scratch), true))
    }
}

#[cold]
fn fetch_more(batch: &mut wit::Values) -> usize {
    *batch = host::more_values();
    batch.items.ends.len()
}

impl<V: for<'v> Data<View<'v> = V>> Iterator for Values<'_, V> {
    type Item = V;

    #[inline(always)]
    fn next(&mut self) -> Option<V> {
        Values::next(self)
    }
}
