//! Keeps a connection to the master's event socket, and drains it.

use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::Duration;

use bytes::BytesMut;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::net::{TcpStream, UnixStream};
use tokio::time::{sleep, timeout};

use super::BusReader;
use super::frame::{Damage, Splitter};

/// Short, because the bus has no replay, and a failed attempt on a Unix socket costs nothing.
const RECONNECT_AFTER: Duration = Duration::from_millis(200);

/// How soon a heartbeat is tried again, when there was still something to read.
const RECHECK_AFTER: Duration = Duration::from_millis(10);

const READ_BYTES: usize = 64 << 10;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub trait EventStream: AsyncRead + AsFd + Send + Unpin {}

impl EventStream for UnixStream {}
impl EventStream for TcpStream {}

pub(super) async fn listen(path: &Path, reader: &mut BusReader) {
    loop {
        let reason = match connect(path).await {
            Ok(stream) => {
                reader.connected(path.display());
                match drain(stream, reader).await {
                    Ok(()) => "the Salt master closed its event socket".into(),
                    Err(error) => format!("cannot read the Salt master's event socket: {error}"),
                }
            }
            Err(reason) => reason,
        };
        reader.disconnected(reason);
        sleep(RECONNECT_AFTER).await;
    }
}

/// `path` may also be `tcp://HOST:PORT`, for a master with `ipc_mode: tcp`. An error says what to do about it.
pub async fn connect(path: &Path) -> Result<Box<dyn EventStream>, String> {
    Ok(match tcp_address(path)? {
        Some(address) => Box::new(connect_by_tcp(address).await?),
        None => Box::new(connect_to_file(path).await?),
    })
}

/// None for a file. An error for an address that could never work.
pub fn tcp_address(path: &Path) -> Result<Option<&str>, String> {
    let text = path.to_str().unwrap_or_default();
    let is_address = |text: &str| {
        text.rsplit_once(':')
            .is_some_and(|(host, port)| !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok())
    };
    match text.strip_prefix("tcp://").map(|address| address.trim_end_matches('/')) {
        Some(address) if is_address(address) => Ok(Some(address)),
        None if !is_address(text) || path.exists() => Ok(None),
        _ => Err(format!("the Salt socket `{text}` is neither a path nor an address such as tcp://127.0.0.1:4512")),
    }
}

async fn connect_by_tcp(address: &str) -> Result<TcpStream, String> {
    let stream = timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await.map_err(io::Error::from).flatten();
    stream.map_err(|error| match error.kind() {
        ErrorKind::ConnectionRefused => {
            format!("nobody listens on {address}; is salt-master running, with this tcp_master_pub_port?")
        }
        _ => format!("cannot connect to {address}: {error}"),
    })
}

async fn connect_to_file(path: &Path) -> Result<UnixStream, String> {
    // The master's configuration names only `sock_dir`, so a directory is accepted too.
    let socket = if path.is_dir() { path.join("master_event_pub.ipc") } else { path.into() };
    UnixStream::connect(&socket).await.map_err(|error| {
        let socket = socket.display();
        match error.kind() {
            ErrorKind::NotFound => {
                format!("there is no socket at {socket}; is salt-master running, with this sock_dir?")
            }
            ErrorKind::ConnectionRefused => format!("nobody listens on {socket}; is salt-master running?"),
            ErrorKind::PermissionDenied => {
                format!("no permission to open {socket}; run jobtide as the Salt master's user")
            }
            _ => format!("cannot connect to {socket}: {error}"),
        }
    })
}

async fn drain(mut stream: Box<dyn EventStream>, reader: &mut BusReader) -> io::Result<()> {
    let mut splitter = Splitter::default();
    loop {
        if splitter.buffer.is_empty() && splitter.buffer.try_reclaim(16 * READ_BYTES) {
            // The buffer grew for one huge event, and would stay that large.
            splitter.buffer = BytesMut::new();
        }
        splitter.buffer.reserve(READ_BYTES);
        tokio::select! {
            // In a fixed order, so that the simulation can repeat a run.
            biased;
            // The kernel is asked, as the runtime may not have noticed yet that there is something to read.
            () = reader.heartbeat_is_due() => match rustix::io::ioctl_fionread(&stream)? {
                0 => reader.heartbeat(),
                _ => reader.postpone_heartbeat(RECHECK_AFTER),
            },
            read = stream.read_buf(&mut splitter.buffer) => if read? == 0 {
                if splitter.is_mid_frame() {
                    reader.receive(Err(Damage::CutShort)).await;
                }
                return Ok(());
            },
        }
        while let Some(frame) = splitter.next() {
            reader.receive(frame).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_socket_is_a_path_or_a_whole_tcp_address() {
        assert_eq!(tcp_address(Path::new("/run/salt:1")), Ok(None));
        assert_eq!(tcp_address(Path::new("tcp://[::1]:4512/")), Ok(Some("[::1]:4512")));
        for mistake in ["tcp://", "tcp://master", "tcp://master:99999", "127.0.0.1:4512"] {
            assert!(tcp_address(Path::new(mistake)).is_err(), "{mistake}");
        }
    }
}
