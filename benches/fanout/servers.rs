//! The servers, each started afresh for every run.

use std::net::{SocketAddr, TcpListener, TcpStream};

use rustix::process::{Pid, Signal, kill_process};
use rustix::thread::{CpuSet, sched_setaffinity};
use tokio::process::{Child, Command};

use crate::driver::{Protocol, Target};
use crate::support::*;

/// For this thread, and what it starts from now on.
fn use_cores(cores: &[usize]) {
    let mut set = CpuSet::new();
    cores.iter().for_each(|&core| set.set(core));
    sched_setaffinity(None, &set).expect("the benchmark needs the cores 0 and 1");
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cores {
    /// The server has one core, and the driver another.
    OneEach,
    BothShared,
}

impl Cores {
    async fn start<T>(self, start: impl Future<Output = T>) -> T {
        use_cores(if self == Self::OneEach { &[0] } else { &[0, 1] });
        let started = start.await;
        use_cores(if self == Self::OneEach { &[1] } else { &[0, 1] });
        started
    }
}

pub fn target(server: &Server) -> Target {
    Target {
        protocol: Protocol::Http { token: server.token.clone().map(|token| &*token.leak()) },
        is_durable: true,
        address: server.address().parse().unwrap(),
        pid: server.pid().as_raw_pid().unsigned_abs(),
    }
}

#[derive(Clone, Copy)]
pub enum Build {
    Current,
    Released,
}

impl Build {
    fn stopped(self, args: &[&str]) -> Server {
        let mut server = Server::stopped(args);
        if let Self::Released = self {
            server.program = std::env::var_os("RELEASED_JOBTIDE").expect("run this through scripts/bench").into();
        }
        server
    }

    /// With its defaults, and the open jobs `j0` and on.
    pub async fn start(self, cores: Cores, jobs: usize) -> Server {
        let mut server = self.stopped(&[]);
        cores.start(server.resume()).await;
        server.push((0..jobs).map(|job| with(published(&format!("j{job}"), &[]), json!({ "open": true })))).await;
        server
    }

    pub async fn on_a_bus(self) -> (Bus, Server) {
        Cores::BothShared.start(Bus::connect(self.stopped(&["--no-auth"]))).await
    }
}

pub async fn jobtide(cores: Cores, jobs: usize) -> Server {
    Build::Current.start(cores, jobs).await
}

fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

/// It syncs each write to disk before it answers, as jobtide does.
pub struct Redis {
    pub target: Target,
    _child: Child,
    _dir: tempfile::TempDir,
}

impl Redis {
    pub async fn start() -> Self {
        let (dir, address) = (tempfile::tempdir().unwrap(), free_address());
        let mut redis = Command::new("redis-server");
        redis.args(["--bind", "127.0.0.1", "--port", &address.port().to_string(), "--logfile", "redis.log"]);
        redis.args(["--appendonly", "yes", "--appendfsync", "always", "--save", ""]).current_dir(&dir);
        let spawn =
            async { redis.kill_on_drop(true).spawn().expect("Redis is missing; run this through scripts/bench") };
        let child = Cores::OneEach.start(spawn).await;
        let log = || std::fs::read_to_string(dir.path().join("redis.log")).ok();
        until("Redis", async || log().filter(|log| log.contains("Ready to accept"))).await;
        let target = Target { protocol: Protocol::Redis, is_durable: true, address, pid: child.id().unwrap() };
        Self { target, _child: child, _dir: dir }
    }
}

pub struct Nchan {
    pub target: Target,
    _child: Child,
    _dir: tempfile::TempDir,
}

impl Nchan {
    pub async fn start() -> Self {
        let (dir, address) = (tempfile::tempdir().unwrap(), free_address());
        let home = dir.path().to_str().unwrap();
        let config = include_str!("nchan.conf").replace("@DIR@", home).replace("@PORT@", &address.port().to_string());
        std::fs::write(dir.path().join("nginx.conf"), config).unwrap();
        let mut nginx = Command::new("nginx");
        nginx.args(["-p", home, "-e", &format!("{home}/error.log"), "-c", &format!("{home}/nginx.conf")]);
        let child = Cores::OneEach
            .start(async { nginx.spawn().expect("nginx is missing; run this through scripts/bench") })
            .await;
        until("nginx", async || TcpStream::connect(address).ok()).await;
        let protocol = Protocol::Http { token: None };
        Self {
            target: Target { protocol, is_durable: false, address, pid: child.id().unwrap() },
            _child: child,
            _dir: dir,
        }
    }
}

impl Drop for Nchan {
    fn drop(&mut self) {
        // Not SIGKILL, which would leave its worker behind.
        let _ = kill_process(Pid::from_raw(self.target.pid.cast_signed()).unwrap(), Signal::TERM);
    }
}
