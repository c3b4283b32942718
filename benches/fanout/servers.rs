//! The two servers, each started afresh for every run.

use std::net::{SocketAddr, TcpListener, TcpStream};

use rustix::process::{Pid, Signal, kill_process};
use rustix::thread::{CpuSet, sched_setaffinity};
use tokio::process::{Child, Command};

use crate::driver::Target;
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
        is_durable: true,
        address: server.address().parse().unwrap(),
        pid: server.pid().as_raw_pid().unsigned_abs(),
    }
}

/// With its defaults, and the open jobs `j0` and on.
pub async fn jobtide(cores: Cores, jobs: usize) -> Server {
    let server = cores.start(Server::start(&[])).await;
    server.push((0..jobs).map(|job| with(published(&format!("j{job}"), &[]), json!({ "open": true })))).await;
    server
}

pub async fn jobtide_on_a_bus() -> (Bus, Server) {
    Cores::BothShared.start(Bus::with_server(&[])).await
}

pub struct Nchan {
    pub target: Target,
    _child: Child,
    _dir: tempfile::TempDir,
}

impl Nchan {
    pub async fn start() -> Self {
        let (dir, address): (_, SocketAddr) =
            (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
        let home = dir.path().to_str().unwrap();
        let config = include_str!("nchan.conf").replace("@DIR@", home).replace("@PORT@", &address.port().to_string());
        std::fs::write(dir.path().join("nginx.conf"), config).unwrap();
        let mut nginx = Command::new("nginx");
        nginx.args(["-p", home, "-e", &format!("{home}/error.log"), "-c", &format!("{home}/nginx.conf")]);
        let child = Cores::OneEach
            .start(async { nginx.spawn().expect("nginx is missing; run this through scripts/bench") })
            .await;
        until("nginx", async || TcpStream::connect(address).ok()).await;
        Self { target: Target { is_durable: false, address, pid: child.id().unwrap() }, _child: child, _dir: dir }
    }
}

impl Drop for Nchan {
    fn drop(&mut self) {
        // Not SIGKILL, which would leave its worker behind.
        let _ = kill_process(Pid::from_raw(self.target.pid.cast_signed()).unwrap(), Signal::TERM);
    }
}
