//! Publishers: each a keep-alive connection with one request in flight.

use std::io::{self, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::http::{Head, connect};
use super::{Target, now};

pub const PUBLISHERS: u64 = 16;
pub const MAX_EVENTS: u64 = 100_000;
const REPORT_BYTES: usize = 300;

#[derive(Clone)]
pub struct Load {
    /// Numbered from here. Each is the return of the minion with its number.
    pub first: u64,
    pub events: u64,
    pub publishers: u64,
    pub per_post: u64,
    /// Over all publishers; or else as fast as they are acknowledged.
    pub per_second: Option<u64>,
    pub longest: Duration,
    /// Event `n` is of the job `j{n % jobs}`.
    pub jobs: u64,
}

impl Default for Load {
    fn default() -> Self {
        Self {
            first: 0,
            events: MAX_EVENTS,
            publishers: PUBLISHERS,
            per_post: 1,
            per_second: None,
            longest: Duration::from_secs(4),
            jobs: 1,
        }
    }
}

impl Load {
    /// One line, whose marker has its number, its publisher, and when it was due.
    fn report(&self, number: u64, publisher: u64, sent: u64) -> String {
        let (job, id) = (number % self.jobs, number * PUBLISHERS + publisher);
        let start = format!(
            r#"{{"type":"minion-returned","jid":"j{job}","minion":"m{number}","retcode":0,"return":"@@{id}:{sent}@@ "#
        );
        format!("{start:x<width$}\"}}", width = REPORT_BYTES - 2)
    }

    /// Gives how many events were acknowledged.
    pub(super) fn publish(&self, target: Target, index: u64, began: u64, stop: &AtomicBool) -> io::Result<u64> {
        let (mut connection, mut acknowledged) = (connect(target.address)?, 0);
        for offset in (index * self.per_post..self.events).step_by((self.publishers * self.per_post) as usize) {
            let due = self.per_second.map_or_else(now, |rate| began + offset * 1_000_000_000 / rate);
            if Duration::from_nanos(due.max(now()) - began) >= self.longest || stop.load(Relaxed) {
                break;
            }
            std::thread::sleep(Duration::from_nanos(due.saturating_sub(now())));
            let numbers = self.first + offset..self.first + self.events.min(offset + self.per_post);
            let body = numbers.clone().map(|number| self.report(number, index, due)).collect::<Vec<_>>().join(",");
            // On one line, which Nchan passes on as one message, in one piece.
            let body = if self.per_post > 1 { format!("[{body}]") } else { body };
            let head =
                format!("POST /api/v1/reports HTTP/1.1\r\nHost: {}\r\nContent-Length: {}", target.address, body.len());
            connection.get_mut().write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
            let answer = Head::read(&mut connection)?;
            answer.skip_body(&mut connection)?;
            assert!((200..300).contains(&answer.status) && !answer.close, "a report got {}", answer.status);
            acknowledged += numbers.end - numbers.start;
        }
        Ok(acknowledged)
    }
}
