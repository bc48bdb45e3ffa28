//! The `host` interface of `wit/job.wit`: validates a guest's arguments, and forwards them to the
//! task's context.

use super::bindings::{host, wit};
use crate::limits::{MAX_MESSAGE_LENGTH, MAX_SIDE_FILE_READ_SIZE};
use crate::record::Pairs;
use crate::runtime::side_files::SideFiles;
use crate::runtime::traits::{SharedTaskContext, TaskContext};
use crate::sandbox::{GuestError, GuestState};
use anyhow::{Result, anyhow};
use std::sync::Arc;

pub struct HostState {
    pub side_files: Arc<SideFiles>,
    /// `None` outside `map`, `generate`, `reduce` and `finish`.
    pub context: Option<SharedTaskContext>,
}

impl GuestState<HostState> {
    fn with_context<T>(
        &mut self,
        call: impl FnOnce(&mut dyn TaskContext) -> Result<T>,
    ) -> wasmtime::Result<T> {
        let result = match &self.host.context {
            Some(context) => call(&mut *context.lock()),
            None => Err(anyhow!("the job emitted, wrote or counted before it had started")),
        };
        self.trap_on_error(result)
    }

    /// For a call that counts as progress. The time in the host does not count against `--timeout`.
    fn transfer_data<T>(
        &mut self,
        call: impl FnOnce(&mut dyn TaskContext) -> Result<T>,
    ) -> wasmtime::Result<T> {
        self.with_context(call).inspect(|_| self.record_progress())
    }
}

impl wit::Host for GuestState<HostState> {}

impl host::Host for GuestState<HostState> {
    fn emit(&mut self, data: Vec<u8>, ends: Vec<u32>, parts: Vec<u32>) -> wasmtime::Result<()> {
        if ends.is_empty() {
            return Ok(());
        }
        self.transfer_data(|context| context.emit(Pairs::new(&data, &ends)?, &parts))
    }

    fn write(
        &mut self,
        name: String,
        layout: wit::PairLayout,
        data: Vec<u8>,
        ends: Vec<u32>,
    ) -> wasmtime::Result<()> {
        if ends.is_empty() {
            return Ok(());
        }
        self.transfer_data(|context| {
            context.write_named(&name, &layout.into(), Pairs::new(&data, &ends)?)
        })
    }

    fn more_values(&mut self) -> wasmtime::Result<wit::Values> {
        self.transfer_data(|context| context.read_more_values()).map(Into::into)
    }

    fn count(&mut self, name: String, amount: i64) -> wasmtime::Result<()> {
        self.with_context(|context| context.increment_counter(name, amount))
    }

    fn read_side_file(
        &mut self,
        name: String,
        offset: u64,
        length: u32,
    ) -> wasmtime::Result<Result<Vec<u8>, String>> {
        let length = (length as usize).min(MAX_SIDE_FILE_READ_SIZE);
        self.trap_on_error(self.host.side_files.read(&name, offset, length))
    }

    fn fail(&mut self, mut message: String, item_index: Option<u32>) -> wasmtime::Result<()> {
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_LENGTH));
        Err(GuestError::reported(message, item_index.map(|index| index as usize)).into())
    }
}
