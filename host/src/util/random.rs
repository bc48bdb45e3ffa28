//! Random identifiers, and a hash for deriving seeds.

use std::hash::{BuildHasher, RandomState};

/// Returns 256 random bits as hex.
pub fn generate_secret() -> anyhow::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| anyhow::anyhow!("cannot read the system's random source: {error}"))?;
    Ok(hex::encode(bytes))
}

/// Returns `-` and 16 random hex digits, which make a file name unique to one run.
pub fn generate_suffix() -> String {
    format!("-{:016x}", RandomState::new().hash_one(std::process::id()))
}

/// SplitMix64's finalizer.
#[inline(always)]
pub fn mix_bits(mut bits: u64) -> u64 {
    bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ bits >> 31
}
