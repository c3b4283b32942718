//! Publishers: each a keep-alive connection with one request in flight.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::http::{Head, connect};
use super::{Protocol, Target, now};

pub const PUBLISHERS: u64 = 16;
pub const MAX_EVENTS: u64 = 100_000;
const REPORT_BYTES: usize = 300;

type Connection = BufReader<TcpStream>;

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
            let reports = numbers.clone().map(|number| (number % self.jobs, self.report(number, index, due)));
            match target.protocol {
                Protocol::Http { token } => post(&mut connection, target, token, reports.map(|one| one.1).collect())?,
                Protocol::Redis => add_to_streams(&mut connection, reports.collect())?,
            }
            acknowledged += numbers.end - numbers.start;
        }
        Ok(acknowledged)
    }
}

fn post(connection: &mut Connection, target: Target, token: Option<&str>, reports: Vec<String>) -> io::Result<()> {
    // On one line, which Nchan passes on as one message, in one piece.
    let body = if let [only] = &reports[..] { only.clone() } else { format!("[{}]", reports.join(",")) };
    let token = token.map(|token| format!("Authorization: Bearer {token}\r\n")).unwrap_or_default();
    let headers = format!("Host: {}\r\n{token}Content-Length: {}", target.address, body.len());
    connection.get_mut().write_all(format!("POST /api/v1/reports HTTP/1.1\r\n{headers}\r\n\r\n{body}").as_bytes())?;
    let answer = Head::read(connection)?;
    answer.skip_body(connection)?;
    assert!((200..300).contains(&answer.status) && !answer.close, "a report got {}", answer.status);
    Ok(())
}

/// Each report comes with the number of its job.
fn add_to_streams(connection: &mut Connection, reports: Vec<(u64, String)>) -> io::Result<()> {
    let command = |(job, report): &(u64, String)| {
        let words = ["XADD", &format!("j{job}"), "*", "report", report];
        format!("*5\r\n{}", words.map(|word| format!("${}\r\n{word}\r\n", word.len())).concat())
    };
    connection.get_mut().write_all(reports.iter().map(command).collect::<String>().as_bytes())?;
    // Each answer is the length of the entry's id, and that id.
    let mut lines = connection.lines();
    for _ in &reports {
        let mut line = || lines.next().unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()));
        assert!(line()?.starts_with('$'), "Redis refused a report");
        line()?;
    }
    Ok(())
}
