//! A growable byte buffer that is optimised for short writes in wasm.

/// A copy of up to this many bytes is one vector move. `memory.copy` calls out of the guest, and
/// branching on the length mispredicts for words of mixed length.
pub(crate) const VECTOR_SIZE: usize = 16;

/// Its spare capacity is initialised, so a short write can store a whole vector.
#[derive(Default)]
pub(crate) struct Buffer {
    storage: Vec<u8>,
    len: usize,
}

impl Buffer {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn capacity(&self) -> usize {
        self.storage.len()
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.storage[..self.len]
    }

    /// The contents, followed by at least [`VECTOR_SIZE`] bytes of padding.
    pub fn get_padded(&mut self) -> &[u8] {
        self.extend(0, VECTOR_SIZE, |_| {});
        &self.storage
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Lets `write` fill `write_size` bytes after the contents, and keeps the first `len` of them.
    #[inline(always)]
    fn extend(&mut self, len: usize, write_size: usize, write: impl FnOnce(&mut [u8])) {
        let start = self.len;
        match self.storage.get_mut(start..start + write_size) {
            Some(target) => write(target),
            None => write(&mut self.grow(write_size)[..write_size]),
        }
        self.len = start + len;
    }

    /// Returns the spare capacity.
    #[cold]
    #[inline(never)]
    fn grow(&mut self, write_size: usize) -> &mut [u8] {
        self.storage.resize((self.len + write_size).next_power_of_two(), 0);
        &mut self.storage[self.len..]
    }

    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) {
        self.extend(bytes.len(), bytes.len(), |target| target.copy_from_slice(bytes));
    }

    /// Inverts every byte from `start` on.
    #[inline]
    pub fn invert_from(&mut self, start: usize) {
        for byte in &mut self.storage[start..self.len] {
            *byte = !*byte;
        }
    }

    /// Like [`push`](Self::push) for a length that is not known at compile time. Up to twice
    /// [`VECTOR_SIZE`], it takes two moves that overlap.
    pub fn push_variable(&mut self, bytes: &[u8]) {
        #[inline(always)]
        fn copy_overlapping<const N: usize>(target: &mut [u8], bytes: &[u8]) {
            let last = bytes.len() - N;
            target[..N].copy_from_slice(&bytes[..N]);
            target[last..][..N].copy_from_slice(&bytes[last..][..N]);
        }
        self.extend(
            bytes.len(),
            bytes.len(),
            #[inline(always)]
            |target| match bytes.len() {
                1 => target[0] = bytes[0],
                2..4 => copy_overlapping::<2>(target, bytes),
                4..8 => copy_overlapping::<4>(target, bytes),
                8..16 => copy_overlapping::<8>(target, bytes),
                16..=32 => copy_overlapping::<16>(target, bytes),
                _ => target.copy_from_slice(bytes),
            },
        );
    }

    /// Appends the first `len` bytes of `window`.
    #[inline(always)]
    pub fn push_short(&mut self, window: &[u8; VECTOR_SIZE], len: usize) {
        self.extend(len, VECTOR_SIZE, |target| target.copy_from_slice(window));
    }
}

impl std::fmt::Write for Buffer {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.push_variable(text.as_bytes());
        Ok(())
    }
}
