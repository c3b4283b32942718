//! The part of a write that stores what minions print.
//!
//! Output is redacted here, and not by its sender's task as other reports are. Only under the lock are its parts in
//! order, whichever node each came to, and a secret may be split between them.

use std::iter::once;
use std::time::Duration;

use super::batch::WriteBatch;
use super::printing::Redaction;
use crate::job::{Jid, MinionId, Printed, SourcePolicy, Time};
use crate::store::{JobKey, Result};

/// How long a part that is missing is waited for. Salt's plugin repeats its parts every two seconds.
const PART_WAIT: Duration = Duration::from_secs(5);

const DEADLINES_PER_BATCH: usize = 1000;

#[derive(Clone, Copy)]
enum OutputChange<'a> {
    Part(&'a Printed),
    MinionEnded,
    Deadline,
}

impl WriteBatch<'_> {
    pub(super) fn load_output(&mut self, job: JobKey, minions: &[&MinionId]) -> Result<()> {
        let key = self.secrets.key(&mut self.store)?;
        self.output.load(&self.store, &key, job, minions)
    }

    pub(super) fn save_output(&mut self) -> Result<()> {
        if self.output.is_empty() {
            return Ok(());
        }
        let key = self.secrets.key(&mut self.store)?;
        self.output.save(&mut self.store, &key)
    }

    pub(super) fn next_part(&mut self, job: JobKey, minion: &MinionId) -> Result<u64> {
        self.load_output(job, &[minion])?;
        Ok(self.output.of(job, minion).printing.order.next_part())
    }

    /// False for a repeat.
    pub(super) fn take_output(&mut self, jid: &Jid, minion: &MinionId, printed: &Printed) -> Result<bool> {
        self.change_output(jid, minion, OutputChange::Part(printed))
    }

    /// Acts on the minions that have ended in this transaction.
    pub(super) fn end_output(&mut self) -> Result<()> {
        for (jid, minion) in self.jobs.take_ended_printers() {
            self.change_output(&jid, &minion, OutputChange::MinionEnded)?;
        }
        Ok(())
    }

    pub(super) fn expire_output(&mut self, written_until: Time) -> Result<()> {
        for (jid, minion) in self.store.due_output(&self.clocks.due_until(written_until), DEADLINES_PER_BATCH)? {
            self.change_output(&jid, &minion, OutputChange::Deadline)?;
        }
        Ok(())
    }

    /// False if nothing changed.
    fn change_output(&mut self, jid: &Jid, minion: &MinionId, change: OutputChange) -> Result<bool> {
        let Some(loaded) = self.jobs.get(&self.store, jid, once(minion))? else { return Ok(false) };
        // A job that is full has no place for a further minion.
        let Some(state) = loaded.machine.minions.get(minion) else { return Ok(false) };
        let (job, source, has_ended) = (loaded.key, loaded.machine.job.source.clone(), !state.status.is_awaited());
        let is_first_part = self.next_part(job, minion)? == 0;
        let secrets = self.secrets.of(&mut self.store, job)?;
        let redaction = &mut Redaction { rules: &self.settings.redaction, secrets };
        let own = self.output.of(job, minion);
        let printing = &mut own.printing;
        let waited_for = printing.order.next_part();
        // Salt's output and its return take different ways to the master, so its plugin marks the last part.
        let marks_last_part = self.settings.policies.get(&source.kind) == Some(&SourcePolicy::Streams);
        match change {
            OutputChange::Part(printed) => {
                if !printing.take(printed, redaction) {
                    return Ok(false);
                }
                if has_ended && is_first_part && marks_last_part {
                    printing.await_last_part();
                }
            }
            OutputChange::MinionEnded if marks_last_part => printing.await_last_part(),
            OutputChange::MinionEnded if printing.order.is_waiting() => {}
            OutputChange::MinionEnded => printing.finish(redaction),
            OutputChange::Deadline if has_ended => printing.finish(redaction),
            OutputChange::Deadline => printing.skip_hole(redaction),
        }

        let is_waiting = if has_ended { printing.is_unfinished() } else { printing.order.is_waiting() };
        let is_same_wait = printing.order.next_part() == waited_for && matches!(change, OutputChange::Part(_));
        let new_deadline = (source.clone(), self.clocks.of(&source).now(self.now).clock + PART_WAIT);
        let earlier = own.deadline.take().filter(|_| is_same_wait);
        own.deadline = is_waiting.then(|| earlier.unwrap_or(new_deadline));
        own.has_changed = true;
        if redaction.secrets.has_changed {
            self.jobs.note_secrets(jid);
        }
        self.output.number_chunks(&self.store, job, minion).map(|()| true)
    }
}
