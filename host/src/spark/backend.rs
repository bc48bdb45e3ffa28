//! The connection to `driver.py`.

use super::{application::Application, flags::SparkFlags};
use crate::cluster::wire::{read_message, write_message};
use crate::cluster::{ClusterBackend, TaskSet, WorkerRequirements};
use crate::{task::ExecutionEnvironment, util::cancellation::POLL_INTERVAL};
use anyhow::{Result, bail};
use std::io::{self, BufReader, BufWriter, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};

/// The tags of the messages to `driver.py`.
mod request {
    pub const SHARED: i32 = 0;
    pub const SENDER: i32 = 1;
    pub const RECEIVER: i32 = 2;
    pub const RUN: i32 = 3;
}

/// The tags of the messages from `driver.py`.
mod reply {
    pub const READY: i32 = 0;
    pub const PROGRESS: i32 = 1;
    pub const REPORT: i32 = 2;
    pub const FAILED: i32 = 3;
    pub const STARVED: i32 = 4;
}

pub struct SparkBackend<'a> {
    connection: TcpStream,
    replies: Receiver<(i32, Vec<u8>)>,
    slot_count: usize,
    environment: &'a ExecutionEnvironment,
    application: Application,
}

impl<'a> SparkBackend<'a> {
    pub fn launch(
        job_name: &str,
        flags: &SparkFlags,
        requirements: WorkerRequirements,
        environment: &'a ExecutionEnvironment,
    ) -> Result<Self> {
        let (application, connection) =
            Application::launch(job_name, flags, requirements, environment.cancellation())?;
        let (sender, replies) = mpsc::channel();
        let mut reader = BufReader::new(connection.try_clone()?);
        std::thread::spawn(move || {
            while read_message(&mut reader).is_ok_and(|message| sender.send(message).is_ok()) {}
        });
        let mut backend = Self { connection, replies, slot_count: 1, environment, application };
        backend.wait_until_ready(&mut |_| {})?;
        Ok(backend)
    }

    fn send_task_set(&self, TaskSet { shared, senders, receivers }: TaskSet) -> io::Result<()> {
        let mut writer = BufWriter::new(&self.connection);
        write_message(&mut writer, request::SHARED, &[&shared])?;
        for (tag, tasks) in [(request::SENDER, senders), (request::RECEIVER, receivers)] {
            tasks.iter().try_for_each(|task| write_message(&mut writer, tag, &[task]))?;
        }
        write_message(&mut writer, request::RUN, &[])?;
        writer.flush()
    }

    /// Returns the reports that arrived meanwhile.
    fn wait_until_ready(
        &mut self,
        report_progress: &mut dyn FnMut([u64; 2]),
    ) -> Result<Vec<Vec<u8>>> {
        let mut reports = Vec::new();
        loop {
            self.environment.cancellation().check_cancelled()?;
            match self.replies.recv_timeout(POLL_INTERVAL) {
                Ok((reply::READY, slot_count)) => {
                    self.slot_count = serde_json::from_slice::<usize>(&slot_count)?.max(1);
                    return Ok(reports);
                }
                Ok((reply::PROGRESS, counts)) => report_progress(serde_json::from_slice(&counts)?),
                Ok((reply::REPORT, report)) => reports.push(report),
                Ok((reply::FAILED, message)) => bail!("{}", String::from_utf8_lossy(&message)),
                Ok((reply::STARVED, _)) => self.environment.console().print_line(
                    "note: Spark is running no task; check that it has workers with free cores and memory",
                ),
                Ok((tag, _)) => bail!("the driver sent a message with the unknown tag {tag}"),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => bail!(self.application.describe_failure()),
            }
        }
    }
}

impl ClusterBackend for SparkBackend<'_> {
    fn slot_count(&self) -> usize {
        self.slot_count
    }

    fn run_task_set(
        &mut self,
        tasks: TaskSet,
        report_progress: &mut dyn FnMut([u64; 2]),
    ) -> Result<Vec<Vec<u8>>> {
        // If the driver has exited, its log says more than this error.
        let _ = self.send_task_set(tasks);
        self.wait_until_ready(report_progress)
    }
}

impl Drop for SparkBackend<'_> {
    /// Closing the connection tells the driver to stop the application.
    fn drop(&mut self) {
        let _ = self.connection.shutdown(Shutdown::Both);
        self.application.wait_for_exit();
    }
}
