//! A group of subscribers, read from one thread.

use std::io::{self, ErrorKind, Read, Write};
use std::time::Duration;

use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};

use super::http::{Head, connect};
use super::publish::PUBLISHERS;
use super::stats::Histogram;
use super::wire::{Framing, Piece, Scanner};
use super::{PATIENCE, Target, now};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Sse,
    WebSocket,
}

type Connection = io::BufReader<std::net::TcpStream>;

#[derive(Default)]
pub struct Tally {
    pub deliveries: u64,
    last_delivery: u64,
    pub latency: Histogram,
}

struct Subscriber {
    socket: TcpStream,
    framing: Framing,
    scanner: Scanner,
    /// From each publisher. Each event must be above it, so none can come twice; a count then shows that none is lost.
    newest: [Option<u64>; PUBLISHERS as usize],
    /// When the latest event that it has read was sent.
    reached: u64,
    /// Of all ids in their order, which must be the same for all that get the same events.
    digest: u64,
    /// Its number and that of all, if each follows a job of its own.
    share: Option<(u64, u64)>,
}

impl Subscriber {
    fn ask(target: Target, transport: Transport, query: &str) -> io::Result<Connection> {
        let (path, headers) = match transport {
            Transport::Sse => ("/events", "Accept: text/event-stream"),
            Transport::WebSocket => (
                "/ws",
                "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: ZmFub3V0LWxvYWQtdGVzdA==",
            ),
        };
        let mut connection = connect(target.address)?;
        connection.get_mut().write_all(
            format!("GET {path}{query} HTTP/1.1\r\nHost: {}\r\n{headers}\r\n\r\n", target.address).as_bytes(),
        )?;
        Ok(connection)
    }

    fn open(mut connection: Connection, transport: Transport, tally: &mut Tally) -> io::Result<Self> {
        let head = Head::read(&mut connection)?;
        assert_eq!(head.status, if transport == Transport::Sse { 200 } else { 101 });
        let (early, socket) = (connection.buffer().to_vec(), connection.into_inner());
        socket.set_nonblocking(true)?;
        let framing = match transport {
            Transport::WebSocket => Framing::websocket(),
            Transport::Sse if head.chunked => Framing::chunked(),
            Transport::Sse => Framing::Plain,
        };
        let mut subscriber = Self {
            socket: TcpStream::from_std(socket),
            framing,
            scanner: Scanner::default(),
            newest: Default::default(),
            reached: 0,
            digest: 0,
            share: None,
        };
        subscriber.consume(&early, tally);
        Ok(subscriber)
    }

    fn consume(&mut self, bytes: &[u8], tally: &mut Tally) {
        let arrived = now();
        self.framing.feed(bytes, |piece| match piece {
            Piece::Data(data) => self.scanner.feed(data, |id, sent| {
                assert!(
                    self.newest[(id % PUBLISHERS) as usize].replace(id) < Some(id),
                    "an event was repeated or reordered"
                );
                (tally.deliveries, tally.last_delivery, self.reached) = (tally.deliveries + 1, arrived, sent);
                assert!(self.share.is_none_or(|(own, jobs)| id / PUBLISHERS % jobs == own), "an event went astray");
                self.digest = self.digest.rotate_left(7).wrapping_mul(31) ^ id;
                tally.latency.record(arrived.saturating_sub(sent));
            }),
            Piece::Ping(data) => {
                self.socket.write_all(&[&[0x8a, 0x80 | data.len() as u8, 0, 0, 0, 0], data].concat()).unwrap()
            }
            Piece::End => panic!("the server ended a stream"),
        });
    }

    /// Makes one read, and says whether more may be waiting.
    fn read(&mut self, buffer: &mut [u8], tally: &mut Tally) -> bool {
        match self.socket.read(buffer) {
            Ok(filled @ 1..) => {
                self.consume(&buffer[..filled], tally);
                // Under epoll a short read means that the socket is empty, which saves a second system call.
                filled == buffer.len()
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => false,
            ended => panic!("a stream broke: {ended:?}"),
        }
    }
}

pub struct Group {
    is_durable: bool,
    poll: Poll,
    events: Events,
    buffer: Vec<u8>,
    subscribers: Vec<Subscriber>,
    /// Those whose last read filled the buffer.
    unfinished: Vec<usize>,
    /// How many of them get each event.
    pub copies: u64,
    /// Deliveries that are due.
    pub due: u64,
    pub tally: Tally,
}

impl Group {
    pub fn new(target: Target) -> Self {
        Self {
            is_durable: target.is_durable,
            poll: Poll::new().unwrap(),
            events: Events::with_capacity(1024),
            buffer: vec![0; 256 << 10],
            subscribers: Vec::new(),
            unfinished: Vec::new(),
            copies: 0,
            due: 0,
            tally: Tally::default(),
        }
    }

    /// Adds one subscriber for each query. They all ask before any has its answer.
    pub fn join(&mut self, target: Target, transport: Transport, queries: impl Iterator<Item = String>) {
        let asked: Vec<_> = queries.map(|query| Subscriber::ask(target, transport, &query).unwrap()).collect();
        for connection in asked {
            let mut subscriber = Subscriber::open(connection, transport, &mut self.tally).unwrap();
            let token = Token(self.subscribers.len());
            self.poll.registry().register(&mut subscriber.socket, token, Interest::READABLE).unwrap();
            self.subscribers.push(subscriber);
            self.copies += 1;
        }
    }

    /// One for each of the jobs `j0` and on.
    pub fn one_per_job(target: Target, jobs: u64) -> Self {
        let mut group = Self::new(target);
        for job in 0..jobs {
            group.join(target, Transport::Sse, [format!("?jid=j{job}")].into_iter());
            group.subscribers[job as usize].share = Some((job, jobs));
        }
        Self { copies: 1, ..group }
    }

    /// Of everything, from now on.
    pub fn live(target: Target, transport: Transport, count: usize) -> Self {
        let mut group = Self::new(target);
        (0..count).for_each(|_| group.join(target, transport, [String::new()].into_iter()));
        group.idle(Duration::from_millis(500));
        group
    }

    pub fn idle(&mut self, time: Duration) {
        let until = now() + time.as_nanos() as u64;
        while now() < until {
            self.turn();
        }
    }

    /// Whether all of them have read an event that was sent after `time`.
    pub fn have_reached(&self, time: u64) -> bool {
        self.subscribers.iter().all(|subscriber| subscriber.reached > time)
    }

    /// Reads whatever is ready, waiting 10 ms at most.
    pub fn turn(&mut self) {
        let wait = Duration::from_millis(if self.unfinished.is_empty() { 10 } else { 0 });
        if let Err(error) = self.poll.poll(&mut self.events, Some(wait)) {
            assert_eq!(error.kind(), ErrorKind::Interrupted);
        }
        let mut read = |index: usize| self.subscribers[index].read(&mut self.buffer, &mut self.tally);
        self.unfinished.retain(|&index| read(index));
        for index in self.events.iter().map(|event| event.token().0) {
            if read(index) && !self.unfinished.contains(&index) {
                self.unfinished.push(index);
            }
        }
    }

    /// Reads until this many more events have reached everyone.
    pub fn expect(&mut self, events: u64) {
        self.due += events * self.copies;
        let began = now();
        while self.tally.deliveries < self.due {
            let silence = Duration::from_nanos(now() - began.max(self.tally.last_delivery));
            if silence > PATIENCE / 6 && !self.is_durable {
                println!(
                    "  (in one run, the peer lost {} of {} deliveries)",
                    self.due - self.tally.deliveries,
                    self.due
                );
                self.due = self.tally.deliveries;
            }
            assert!(silence < PATIENCE, "{} deliveries were lost", self.due - self.tally.deliveries);
            self.turn();
        }
        assert_eq!(self.tally.deliveries, self.due);
        let mut digests =
            self.subscribers.iter().filter(|one| self.is_durable && one.share.is_none()).map(|one| one.digest);
        assert!(
            digests.next().is_none_or(|first| digests.all(|digest| digest == first)),
            "subscribers saw different orders"
        );
    }
}
