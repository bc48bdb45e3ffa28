//! Sizes the resources of one job.

use crate::config::JobConfig;
use crate::server::quotas::Quotas;
use crate::util::text::Size;
use std::time::Duration;

/// A job without `--memory` waits for this much, or for its tenant's whole quota if that is less.
const MIN_DEFAULT_MEMORY: Size = Size(256 << 20);
/// The limit applies to mapped memory, most of which a compiler never touches.
const MIN_COMPILE_MEMORY: Size = Size(1 << 30);

#[derive(Clone, Copy)]
pub struct Grant {
    pub memory: Size,
    pub threads: usize,
    pub spill: Size,
    pub run_time: Duration,
}

impl Grant {
    /// Returns `None` if the job cannot start beside the running jobs that hold `tenant_grants`.
    ///
    /// A tenant's memory and spill quotas are divided in proportion to threads. A job without
    /// `--memory` takes at most half of `free_memory`, so that another job can start too.
    pub fn try_allocate(
        config: &JobConfig,
        quotas: &Quotas,
        tenant_grants: &[Grant],
        memory_budget: Size,
        free_memory: Size,
    ) -> Option<Self> {
        let threads = config.resources.threads.unwrap_or(quotas.threads());
        let used_threads: usize = tenant_grants.iter().map(|grant| grant.threads).sum();
        let prorate = |quota: Size| Size(quota.0 / quotas.threads() as u64 * threads as u64);

        let memory_quota = quotas.memory(memory_budget);
        let used_memory = tenant_grants.iter().map(|grant| grant.memory.0).sum();
        let unused_quota = Size(memory_quota.0.saturating_sub(used_memory));
        let default_memory = prorate(memory_quota)
            .min(unused_quota)
            .min(Size(free_memory.0 / 2))
            .max(MIN_DEFAULT_MEMORY.min(memory_quota));
        let memory = config.resources.memory.unwrap_or(default_memory);

        let fits =
            used_threads + threads <= quotas.threads() && memory <= unused_quota.min(free_memory);
        let spill = prorate(quotas.spill);
        fits.then_some(Self { memory, threads, spill, run_time: quotas.run_time })
    }

    /// Lowers the limits in `config` to this grant.
    pub fn apply_to(&self, config: &mut JobConfig) {
        config.resources.memory = Some(self.memory);
        config.resources.threads = Some(self.threads);
        let limits = &mut config.limits;
        limits.max_time = Some(limits.max_time.unwrap_or(self.run_time).min(self.run_time));
        limits.max_spill = Some(limits.max_spill.unwrap_or(self.spill).min(self.spill));
        limits.max_compile_memory =
            limits.max_compile_memory.min(self.memory.max(MIN_COMPILE_MEMORY));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{collection::vec, option, prelude::*, test_runner::RngSeed};

    const BUDGET: Size = Size(8 << 30);

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn grants_stay_within_the_quotas_and_the_memory_budget(
            jobs in vec((0..6usize, option::of(1..=4096u64), option::of(1..=4usize)), 1..40),
        ) {
            let quotas: Quotas = serde_json::from_str(r#"{"threads": 4}"#).unwrap();
            let mut grants_by_tenant = [const { Vec::<Grant>::new() }; 6];
            for (tenant_index, mebibytes, threads) in jobs {
                let mut config = JobConfig::default();
                config.resources.memory = mebibytes.map(|count| Size(count << 20));
                config.resources.threads = threads;
                let used: u64 = grants_by_tenant.iter().flatten().map(|it| it.memory.0).sum();
                let grants = &mut grants_by_tenant[tenant_index];
                let free = Size(BUDGET.0 - used);
                let grant = Grant::try_allocate(&config, &quotas, grants, BUDGET, free);
                prop_assert!(
                    grant.is_some() || !grants.is_empty() || used > BUDGET.0 / 2,
                    "an idle tenant waits only if over half of the budget is in use"
                );
                grants.extend(grant);
                prop_assert!(grant.is_none_or(|grant| grant.memory <= free));
                prop_assert!(grants.iter().map(|it| it.memory.0).sum::<u64>() <= BUDGET.0 / 2);
                prop_assert!(grants.iter().map(|it| it.threads).sum::<usize>() <= 4);
                prop_assert!(grants.iter().map(|it| it.spill.0).sum::<u64>() <= quotas.spill.0);
            }
        }
    }
}
