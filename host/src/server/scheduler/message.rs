use crate::server::{state::JobOutcome, worker::WorkerEvent};

/// What a job's supervisor receives, from its worker and from the scheduler.
pub enum Message {
    Event(WorkerEvent),
    /// The worker has closed its standard output.
    Disconnected,
    /// Stops the job with this outcome, unless it has begun to commit.
    Stop(JobOutcome),
}
