//! A load driver for any server that fans POSTed events out over SSE or WebSocket. It knows nothing of their
//! envelopes, and looks only for the markers that it put in. It panics at an event that is repeated or
//! reordered, or that a durable server loses.

mod http;
mod procfs;
mod publish;
mod stats;
mod subscribe;
mod wire;

use std::net::SocketAddr;
use std::time::Duration;

pub use procfs::Tree;
pub use publish::Load;
pub use stats::now;
pub use subscribe::{Group, Transport};

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub struct Target {
    pub protocol: Protocol,
    /// One that is not may drop events, which is told and is no failure.
    pub is_durable: bool,
    pub address: SocketAddr,
    pub pid: u32,
}

/// How events are published.
#[derive(Clone, Copy)]
pub enum Protocol {
    Http {
        token: Option<&'static str>,
    },
    /// `XADD` to a stream for each job. Several at a time are pipelined.
    Redis,
}

pub struct Run {
    pub events: f64,
    pub events_per_second: f64,
    /// The server's.
    pub cpu_seconds: f64,
    pub p99_ms: f64,
}

/// Publishes `load` while `readers` read, and returns once they have all of it.
pub fn run(target: Target, load: &Load, readers: &mut Group) -> Run {
    run_until(target, load, readers, |_| false)
}

/// The same, but publishing also ends once the readers are `done`, which is asked again and again.
pub fn run_until(target: Target, load: &Load, readers: &mut Group, mut done: impl FnMut(&mut Group) -> bool) -> Run {
    let (server, began, stop) = (Tree::of(target.pid), now(), Default::default());
    let cpu_before = server.cpu();
    let (events, ended) = std::thread::scope(|scope| {
        let stop = &stop;
        let publishers: Vec<_> =
            (0..load.publishers).map(|index| scope.spawn(move || load.publish(target, index, began, stop))).collect();
        while !publishers.iter().all(|publisher| publisher.is_finished()) {
            readers.turn();
            stop.fetch_or(done(readers), std::sync::atomic::Ordering::Relaxed);
        }
        (publishers.into_iter().map(|publisher| publisher.join().unwrap().unwrap()).sum::<u64>(), now())
    });
    readers.expect(events);
    Run {
        events: events as f64,
        events_per_second: events as f64 * 1e9 / (ended - began) as f64,
        cpu_seconds: server.cpu() - cpu_before,
        p99_ms: readers.tally.latency.quantile(0.99) as f64 / 1e6,
    }
}
