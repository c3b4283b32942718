//! The journal as a task, for the simulation, which has only one thread.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::writer::Schedule;
use super::{Journal, JournalSettings, Message};
use crate::store::{Result, Store};
use crate::system::testing::delay;

impl Journal {
    /// It runs the same rounds as the thread does, at moments that the seed chooses.
    pub fn start_as_task(store: Arc<dyn Store>, settings: JournalSettings) -> Result<Self> {
        let (journal, writer, messages) = Self::resume(store, settings)?;
        tokio::spawn(async move {
            let mut schedule = Schedule::new();
            while writer.round(&messages, Duration::ZERO, &mut schedule).is_continue() {
                sleep(Duration::from_millis(fastrand::u64(..80))).await;
                if fastrand::u32(..4) == 0 {
                    delay().await;
                }
            }
        });
        Ok(journal)
    }

    pub fn stop_task(&self) {
        // It may have ended already.
        let _ = self.queue.send(Message::Stop);
    }
}
