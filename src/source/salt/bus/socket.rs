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
    Ok(match path.to_str().and_then(|text| text.strip_prefix("tcp://")) {
        Some(address) => Box::new(connect_by_tcp(address).await?),
        None => Box::new(connect_to_file(path).await?),
    })
}

async fn connect_by_tcp(address: &str) -> Result<TcpStream, String> {
    let stream = timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await.map_err(io::Error::from).flatten();
    stream.map_err(|error| match error.kind() {
        ErrorKind::ConnectionRefused => {
            format!("nobody listens on {address}; is salt-master running, with this tcp_master_pub_port?")
        }
        ErrorKind::InvalidInput => format!("tcp://{address} is no address and port, such as tcp://127.0.0.1:4512"),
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
