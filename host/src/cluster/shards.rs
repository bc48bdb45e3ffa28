//! Divides a shuffle's keys among the reduce tasks of a cluster.

use crate::plan::PartitionRange;
use serde::{Deserialize, Serialize};

/// The key range of one reduce task: some whole partitions, or a slice of one.
#[derive(Serialize, Deserialize)]
pub struct Shard {
    pub partitions: PartitionRange,
    /// Another shard has more of its first or last partition, so it writes only fragments.
    pub is_slice: bool,
}

/// `partition_boundaries` has the lowest key of each partition after the first, and `boundaries` any
/// keys at which to start a shard. Returns the lowest key of each shard after the first, and the shards.
pub fn plan_shards(
    partition_boundaries: &[Vec<u8>],
    mut boundaries: Vec<Vec<u8>>,
) -> (Vec<Vec<u8>>, Vec<Shard>) {
    boundaries.retain(|boundary| !boundary.is_empty());
    boundaries.sort();
    boundaries.dedup();
    let is_inside_partition =
        |boundary: &Vec<u8>| partition_boundaries.binary_search(boundary).is_err();
    let count_partitions_below =
        |boundary: &Vec<u8>| partition_boundaries.partition_point(|partition| partition < boundary);
    let create_shard = |index: usize| {
        let (start, end) =
            (index.checked_sub(1).map(|previous| &boundaries[previous]), boundaries.get(index));
        let first = start.map_or(0, |start| {
            count_partitions_below(start) + usize::from(!is_inside_partition(start))
        });
        let last = end.map_or(partition_boundaries.len(), count_partitions_below);
        Shard {
            partitions: PartitionRange {
                first_partition: first as u32,
                boundaries: partition_boundaries[first..last].to_vec(),
            },
            is_slice: start.into_iter().chain(end).any(is_inside_partition),
        }
    };
    let shards = (0..=boundaries.len()).map(create_shard).collect();
    (boundaries, shards)
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    fn generate_keys() -> impl Strategy<Value = Vec<Vec<u8>>> {
        vec(vec(0..3u8, 0..3), 0..8)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn keys_keep_their_partitions_and_only_slices_share_one(
            mut partition_boundaries in generate_keys(),
            boundaries in generate_keys(),
            probes in generate_keys(),
        ) {
            partition_boundaries.sort();
            let (boundaries, shards) = super::plan_shards(&partition_boundaries, boundaries);
            let rank = |boundaries: &[Vec<u8>], key: &Vec<u8>| boundaries.partition_point(|boundary| boundary <= key);
            for key in &probes {
                let partitions = &shards[rank(&boundaries, key)].partitions;
                prop_assert_eq!(
                    partitions.first_partition as usize + rank(&partitions.boundaries, key),
                    rank(&partition_boundaries, key)
                );
            }
            for partition in 0..=partition_boundaries.len() as u32 {
                let has_partition = |partitions: &super::PartitionRange| {
                    (partitions.first_partition..=partitions.first_partition + partitions.boundaries.len() as u32).contains(&partition)
                };
                let owners = Vec::from_iter(shards.iter().filter(|shard| has_partition(&shard.partitions)));
                prop_assert!(
                    owners.len() == 1
                        || owners.len() > 1 && owners.iter().all(|shard| shard.is_slice)
                );
            }
        }
    }
}
