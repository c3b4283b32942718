//! Output is stored whole and in order, or with a mark. Its follower gets each chunk once.

use std::cmp::Ordering;
use std::sync::Arc;

use super::Promise::{NoSilentGap, StoredBeforeTold};
use super::{Checked, Model, require};
use crate::store::{Chunk, Cursor, Seq, Snapshot};

pub struct StoredChunk {
    chunk: Chunk,
    /// The one before it in its job.
    previous: Option<Cursor>,
}

impl Model {
    pub(super) fn add_chunks(&mut self, store: &Snapshot) {
        for (jid, job) in &mut self.stored.jobs {
            let Some(stored) = store.job(&jid.parse().unwrap()).unwrap() else { continue };
            for chunk in store.chunks(stored.key, None, job.output.len() as Seq + 1..=Seq::MAX, 1 << 30).unwrap() {
                self.trace.add(format_args!("       stored {jid} {} {} {:?}", chunk.cursor, chunk.minion, chunk.text));
                let stored = Arc::new(StoredChunk { chunk, previous: job.output.last().map(|last| last.chunk.cursor) });
                self.all_chunks.insert(stored.chunk.cursor.to_string(), stored.clone());
                job.output.push(stored);
            }
        }
    }

    /// The jobs of which the follower lacks some output.
    fn unfollowed(&self) -> impl Iterator<Item = &String> {
        self.stored
            .jobs
            .iter()
            .filter_map(|(jid, job)| (self.followed.get(jid) != Some(&job.output.last()?.chunk.cursor)).then_some(jid))
    }

    /// A job, and where to resume it.
    pub fn output_to_follow(&self) -> Option<(String, Option<Cursor>)> {
        let jid = fastrand::choice(Vec::from_iter(self.unfollowed()))?;
        Some((jid.clone(), self.followed.get(jid).copied()))
    }

    pub fn got_output_reset(&mut self, jid: &str) -> Checked {
        self.note(format_args!("the follower of {jid} is reset"));
        let last = self.followed.remove(jid);
        let is_kept =
            self.stored.jobs.get(jid).is_some_and(|job| job.output.iter().any(|one| Some(one.chunk.cursor) == last));
        require!(NoSilentGap, !is_kept || self.removed_jobs.contains(jid), "{jid} was reset for nothing");
        Ok(())
    }

    pub fn got_chunk(&mut self, jid: &str, Chunk { cursor, text, .. }: &Chunk) -> Checked {
        self.note(format_args!("the follower of {jid} gets {cursor}"));
        let stored = self.all_chunks.get(&cursor.to_string()).filter(|stored| stored.chunk.text == *text);
        require!(StoredBeforeTold, stored.is_some(), "output was shown, but not stored: {text:?}");
        let last = self.followed.insert(jid.into(), *cursor);
        require!(NoSilentGap, stored.unwrap().previous == last, "in {jid}, chunk {cursor} came after {last:?}");
        Ok(())
    }

    pub(super) fn check_output_is_whole(&self) -> Checked {
        let unfollowed = self.unfollowed().next();
        require!(NoSilentGap, unfollowed.is_none(), "the follower lacks output of {unfollowed:?}");
        for (jid, name, line) in self.stored.lines.iter().filter(|(jid, ..)| !self.removed_jobs.contains(jid)) {
            let chunks = self.stored.jobs[jid].output.iter().map(|stored| &stored.chunk);
            let output: String = chunks.filter(|one| one.minion.as_str() == name).map(|one| &*one.text).collect();
            require!(StoredBeforeTold, output.matches(line).count() == 1, "{line:?} of {jid} {name} in {output:?}");
            require!(NoSilentGap, is_in_order_or_marked(&output), "the output of {jid} {name} is {output:?}");
        }
        Ok(())
    }
}

/// Each line must have the next number. Otherwise a mark before it must say that lines are missing, or that it is late.
fn is_in_order_or_marked(output: &str) -> bool {
    let (mut next, mut mark) = (0, "");
    for line in output.lines().filter(|line| !line.is_empty()) {
        let Some(number) = line.strip_prefix("line ") else {
            mark = line;
            continue;
        };
        let number: u64 = number.parse().unwrap();
        let is_explained = match number.cmp(&next) {
            Ordering::Equal => mark.is_empty(),
            Ordering::Greater => mark.contains(&format!(" {next} ")) && mark.contains("missing"),
            Ordering::Less => mark.contains(&format!("part {number} ")) && mark.contains("late"),
        };
        if !is_explained {
            return false;
        }
        (next, mark) = (next.max(number + 1), "");
    }
    true
}
