//! The command's output that the server has not yet acknowledged. Adding to it never waits.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::job::{OutputStream, Printed};

/// Past this, the oldest output that has not been sent is dropped, and a mark takes its place.
const MAX_BYTES: usize = 16 << 20;
const PART_BYTES: usize = 32 << 10;
/// With a part more, and JSON's escapes, a request still fits in the 1 MiB that proxies often allow.
const REQUEST_BYTES: usize = 256 << 10;
/// What is still sent when there is no time for all.
const LAST_BYTES: usize = 64 << 10;
/// What a part counts as, besides its text.
const OVERHEAD_BYTES: usize = 100;

#[derive(Default)]
pub struct Outbox {
    queue: Mutex<Queue>,
    added: Notify,
}

#[derive(Default)]
struct Queue {
    /// These have their numbers, and never change: the server may have them already.
    sending: Vec<Printed>,
    next_part: u64,
    unsent: VecDeque<(OutputStream, String)>,
    bytes: usize,
    dropped_bytes: usize,
    /// The parts' numbers belong to an earlier run of this minion, so this run's have none.
    follows_earlier_run: bool,
}

impl Outbox {
    pub fn add(&self, stream: OutputStream, text: &str) {
        if text.is_empty() {
            return;
        }
        let queue = &mut *self.queue.lock();
        match queue.unsent.back_mut() {
            Some((its, earlier)) if *its == stream && earlier.len() < PART_BYTES => *earlier += text,
            _ => {
                queue.unsent.push_back((stream, text.into()));
                queue.bytes += OVERHEAD_BYTES;
            }
        }
        queue.bytes += text.len();
        queue.drop_beyond(MAX_BYTES);
        self.added.notify_one();
    }

    /// The same parts each time, until they are acknowledged.
    pub fn next_request(&self) -> Vec<Printed> {
        let queue = &mut *self.queue.lock();
        if queue.sending.is_empty() {
            if queue.dropped_bytes > 0 {
                let dropped = std::mem::take(&mut queue.dropped_bytes);
                let mark = format!("\n[jobtide: {dropped} bytes are left out here, as the server did not keep up]\n");
                queue.number(OutputStream::Stdout, mark);
            }
            let mut bytes = 0;
            // The first part goes alone, to learn whether an earlier run has used its number.
            while bytes < REQUEST_BYTES
                && (queue.sending.is_empty() || queue.sending[0].part != Some(0))
                && let Some((stream, text)) = queue.pop()
            {
                bytes += text.len() + OVERHEAD_BYTES;
                queue.number(stream, text);
            }
        }
        queue.sending.clone()
    }

    /// The server marks the parts that it has not got, and the next part says what else was dropped.
    pub fn keep_only_the_end(&self) {
        let queue = &mut *self.queue.lock();
        if queue.sending.iter().map(|part| part.text.len()).sum::<usize>() > 2 * LAST_BYTES {
            queue.sending.clear();
            // A hole shows only if a part follows it.
            queue.number(OutputStream::Stdout, String::new());
        }
        queue.drop_beyond(LAST_BYTES);
    }

    /// For when the server already had the first part. That is sent once more, after a mark.
    pub fn follow_earlier_run(&self) {
        let queue = &mut *self.queue.lock();
        queue.follows_earlier_run = true;
        let parts = std::mem::take(&mut queue.sending);
        queue.number(OutputStream::Stdout, "\n[jobtide: the command was run again]\n".into());
        for Printed { stream, text, .. } in parts {
            queue.number(stream, text);
        }
    }

    pub fn acknowledge(&self) {
        self.queue.lock().sending.clear();
    }

    pub fn is_nearly_empty(&self) -> bool {
        self.queue.lock().bytes < PART_BYTES
    }

    pub async fn wait_for_more(&self) {
        self.added.notified().await;
    }
}

impl Queue {
    fn drop_beyond(&mut self, bytes: usize) {
        while self.bytes > bytes
            && self.unsent.len() > 1
            && let Some((_, dropped)) = self.pop()
        {
            self.dropped_bytes += dropped.len();
        }
    }

    fn pop(&mut self) -> Option<(OutputStream, String)> {
        let oldest = self.unsent.pop_front()?;
        self.bytes -= oldest.1.len() + OVERHEAD_BYTES;
        Some(oldest)
    }

    fn number(&mut self, stream: OutputStream, text: String) {
        let part = (!self.follows_earlier_run).then_some(self.next_part);
        self.sending.push(Printed { stream, part, text, is_last: false });
        self.next_part += 1;
    }
}
