//! Seeded randomness, and a record of whether the guest has used it.

use crate::limits::MAX_RANDOM_REQUEST_SIZE;
use rand::{SeedableRng, rngs::StdRng};
use wasmtime_wasi::{WasiCtx, random::WasiRandomCtx};

pub struct RandomSource {
    context: WasiRandomCtx,
    /// Whether the guest has called `wasi:random/random` or `wasi:random/insecure`.
    pub has_drawn_numbers: bool,
    /// Whether it has called `wasi:random/insecure-seed`.
    pub has_read_hash_seed: bool,
}

impl RandomSource {
    pub fn new(random_seed: u64, hash_seed: u64) -> Self {
        let mut wasi = WasiCtx::builder()
            .secure_random(StdRng::seed_from_u64(random_seed))
            .insecure_random(StdRng::seed_from_u64(!random_seed))
            .insecure_random_seed(hash_seed.into())
            .max_random_size(MAX_RANDOM_REQUEST_SIZE)
            .build();
        let context = std::mem::take(wasi.random());
        Self { context, has_drawn_numbers: false, has_read_hash_seed: false }
    }

    /// Restarts the generators from `seed`.
    pub fn reseed(&mut self, seed: u64) {
        self.context = Self::new(seed, seed).context;
    }

    pub(super) fn draw_numbers(&mut self) -> &mut WasiRandomCtx {
        self.has_drawn_numbers = true;
        &mut self.context
    }

    pub(super) fn read_hash_seed(&mut self) -> &mut WasiRandomCtx {
        self.has_read_hash_seed = true;
        &mut self.context
    }
}
