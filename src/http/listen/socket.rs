//! A client's socket. It fails a write that stalls, and counts against the cap on connections, also as a WebSocket.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Sleep, sleep};

/// The first byte of every TLS connection.
const HANDSHAKE: u8 = 0x16;

/// What the kernel takes for a client beyond what it can send. By default that is megabytes for each stalled one.
#[cfg(target_os = "linux")]
const UNSENT_BYTES: u32 = 64 << 10;

pub struct Socket {
    stream: TcpStream,
    pub has_written: Arc<AtomicBool>,
    stall_timeout: Duration,
    /// Runs while a write is waiting.
    stall: Option<Pin<Box<Sleep>>>,
    _permit: OwnedSemaphorePermit,
}

impl Socket {
    pub fn new(stream: TcpStream, permit: OwnedSemaphorePermit, stall_timeout: Duration) -> Self {
        // Without this a small event can wait 40 ms for the acknowledgement of the one before.
        let _ = stream.set_nodelay(true);
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream).set_tcp_notsent_lowat(UNSENT_BYTES);
        Self { stream, has_written: Arc::default(), stall_timeout, stall: None, _permit: permit }
    }

    pub async fn starts_with_tls(&self) -> bool {
        let mut first = [0];
        self.stream.peek(&mut first).await.is_ok() && first == [HANDSHAKE]
    }

    fn watch(&mut self, cx: &mut Context, written: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        if written.is_ready() {
            self.stall = None;
            self.has_written.store(true, Relaxed);
            return written;
        }
        ready!(self.stall.get_or_insert_with(|| Box::pin(sleep(self.stall_timeout))).as_mut().poll(cx));
        // A reset, so that the kernel does not go on holding what the client never took.
        let _ = self.stream.set_zero_linger();
        Poll::Ready(Err(io::Error::new(io::ErrorKind::TimedOut, "the client has stopped reading")))
    }
}

impl AsyncRead for Socket {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(cx, bytes);
        self.watch(cx, written)
    }

    fn poll_write_vectored(mut self: Pin<&mut Self>, cx: &mut Context, slices: &[IoSlice]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(cx, slices);
        self.watch(cx, written)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
