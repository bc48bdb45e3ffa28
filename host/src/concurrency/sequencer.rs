//! Passes exclusive access to one value from task to task, in sequence order.

use super::task_cancellation::TaskCancelled;
use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use std::sync::Arc;

/// The value is `None` until a task sets it.
pub struct Sequencer<T> {
    state: Mutex<State<T>>,
    state_changed: Condvar,
}

struct State<T> {
    current_index: usize,
    value: Option<T>,
    /// The lowest index whose permit was dropped without being released.
    abandoned_index: usize,
}

impl<T> Default for Sequencer<T> {
    fn default() -> Self {
        let state = State { current_index: 0, value: None, abandoned_index: usize::MAX };
        Self { state: Mutex::new(state), state_changed: Condvar::new() }
    }
}

impl<T> Sequencer<T> {
    /// Each `index` from 0 up must get exactly one permit.
    pub fn create_permit(self: &Arc<Self>, index: usize) -> SequencePermit<T> {
        SequencePermit { sequencer: self.clone(), index, acquired: None, is_released: false }
    }
}

/// Dropping a permit without [`release`](Self::release) cancels all later permits.
pub struct SequencePermit<T> {
    sequencer: Arc<Sequencer<T>>,
    index: usize,
    acquired: Option<Option<T>>,
    is_released: bool,
}

impl<T> SequencePermit<T> {
    /// Whether [`acquire`](Self::acquire) would succeed without blocking.
    pub fn is_ready(&self) -> bool {
        self.sequencer.state.lock().current_index == self.index
    }

    /// Blocks until all earlier permits are released. May be called repeatedly.
    pub fn acquire(&mut self) -> Result<&mut Option<T>> {
        if self.acquired.is_none() {
            let mut state = self.sequencer.state.lock();
            while state.current_index < self.index {
                if state.abandoned_index < self.index {
                    return Err(TaskCancelled.into());
                }
                self.sequencer.state_changed.wait(&mut state);
            }
            self.acquired = Some(state.value.take());
        }
        Ok(self.acquired.get_or_insert_default())
    }

    /// Acquires the value if necessary, and passes it to the next permit.
    pub fn release(mut self) -> Result<()> {
        let value = self.acquire()?.take();
        let mut state = self.sequencer.state.lock();
        (state.current_index, state.value, self.is_released) = (self.index + 1, value, true);
        Ok(())
    }
}

impl<T> Drop for SequencePermit<T> {
    fn drop(&mut self) {
        if !self.is_released {
            let mut state = self.sequencer.state.lock();
            state.abandoned_index = state.abandoned_index.min(self.index);
        }
        self.sequencer.state_changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_acquire_the_value_in_index_order() {
        let sequencer = Arc::<Sequencer<Vec<usize>>>::default();
        std::thread::scope(|scope| {
            for index in (0..16).rev() {
                let mut permit = sequencer.create_permit(index);
                scope.spawn(move || {
                    permit.acquire().unwrap().get_or_insert_default().push(index);
                    permit.release().unwrap();
                });
            }
        });
        assert_eq!(*sequencer.create_permit(16).acquire().unwrap(), Some(Vec::from_iter(0..16)));
    }

    #[test]
    fn a_dropped_permit_cancels_later_permits_but_not_earlier_ones() {
        let sequencer = Arc::<Sequencer<()>>::default();
        let [first, second, mut third] = [0, 1, 2].map(|index| sequencer.create_permit(index));
        drop(second);
        assert!(third.acquire().unwrap_err().is::<TaskCancelled>());
        assert!(first.is_ready());
        first.release().unwrap();
    }
}
