//! Sends some splits of a stage's input to a map task.

use crate::input::{FileSplit, FileSplitDescriptor, InputFile};
use crate::plan::{InputPlan, SourcePlan};
use crate::storage::Location;
use crate::task::{InputRecords, JobContext, StageInput, StageOutput, StageOutputDescriptor};
use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use std::{ops::Range, sync::Arc};

#[derive(Serialize, Deserialize)]
pub struct InputDescriptor {
    split_indexes: Range<usize>,
    split_size: u64,
    records: RecordsDescriptor,
}

#[derive(Serialize, Deserialize)]
enum RecordsDescriptor {
    Files(Vec<Vec<FileSplitDescriptor>>),
    Rows { count: u64 },
    Pairs(StageOutputDescriptor),
}

impl InputDescriptor {
    pub fn new(input: &StageInput, split_indexes: Range<usize>) -> Self {
        let Range { start, end } = split_indexes;
        let records = match &input.records {
            InputRecords::Files(splits) => {
                let describe = |split: &Vec<_>| split.iter().map(FileSplit::describe).collect();
                RecordsDescriptor::Files(
                    splits.iter().take(end).skip(start).map(describe).collect(),
                )
            }
            InputRecords::Rows { count } => RecordsDescriptor::Rows { count: *count },
            InputRecords::Pairs(pairs) => {
                let [start, end] =
                    [start, end].map(|index| input.split_size.saturating_mul(index as u64));
                RecordsDescriptor::Pairs(pairs.describe(start..end))
            }
        };
        Self { split_indexes, split_size: input.split_size, records }
    }

    pub fn open(self, job: &JobContext) -> Result<StageInput> {
        let records = match self.records {
            RecordsDescriptor::Files(splits) => InputRecords::Files(open_file_splits(splits, job)?),
            RecordsDescriptor::Rows { count } => InputRecords::Rows { count },
            RecordsDescriptor::Pairs(pairs) => InputRecords::Pairs(StageOutput::load(
                pairs,
                &job.environment.stores,
                &job.create_spill_manager(),
            )?),
        };
        Ok(StageInput { split_indexes: self.split_indexes, split_size: self.split_size, records })
    }
}

fn open_file_splits(
    splits: Vec<Vec<FileSplitDescriptor>>,
    job: &JobContext,
) -> Result<Vec<Vec<FileSplit>>> {
    let inputs = if let SourcePlan::Files(inputs) = &job.plan.source { &inputs[..] } else { &[] };
    let resolve_format =
        |input: &InputPlan| job.config.input.format_options.resolve(&input.record_type);
    let formats = inputs.iter().map(resolve_format).collect::<Result<Vec<_>>>()?;
    let open = |descriptor: FileSplitDescriptor| {
        let location = job.environment.stores.resolve_address(&descriptor.address)?;
        let mut status = descriptor.status.clone();
        if location.is_local() {
            // The inode numbers of a shared file system may differ between machines.
            match location.stat()? {
                Some(found) if (found.len, found.modified) == (status.len, status.modified) => {
                    status = found
                }
                // It may be a log that has grown, which reading verifies.
                Some(found) if status.len > 0 && found.len > status.len => {}
                _ => bail!(format_unshared_path_error(&location)),
            }
        }
        let format = formats[descriptor.input_index as usize].clone();
        let file = InputFile::new(location, status, descriptor.input_index, format);
        Ok(descriptor.into_split(Arc::new(file)))
    };
    splits.into_iter().map(|split| split.into_iter().map(open).collect()).collect()
}

/// The message for a path that differs between the driver and a worker.
pub fn format_unshared_path_error(location: &Location) -> String {
    format!(
        "a worker does not see {location} as this machine does; use HDFS, S3, or a file system that \
         every worker has mounted at the same path"
    )
}
