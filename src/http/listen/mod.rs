//! Accepts connections, within limits that `axum::serve` does not set.

mod long_answer;
mod socket;
mod tls;

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Router;
use axum::http::{Method, Request, StatusCode, Version, header};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use long_answer::LongAnswer;
pub use tls::{Tls, TlsFiles};

use super::Problem;
use crate::access::Peer;
use crate::job::text;
use socket::Socket;

pub const HEAD_BYTES: usize = 64 << 10;
/// Bounds a request's head, and what is buffered for a client that has stopped reading.
const BUFFER_BYTES: usize = HEAD_BYTES;
const STREAMS_PER_CONNECTION: u32 = 100;
/// A connection past the cap is answered with 503, this many at a time and each within this time. Any more are closed.
const REFUSALS: usize = 32;
const REFUSAL_TIME: Duration = Duration::from_secs(2);
/// Out of file descriptors, most likely: trying again at once would only spin.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub header_timeout: Duration,
    /// For a client that takes nothing of what is written to it, and for a request's body.
    pub stall_timeout: Duration,
    pub connections: usize,
}

pub struct HttpListener {
    pub limits: Limits,
    pub tls: Option<Arc<Tls>>,
    /// A permit for each connection that may still be opened.
    pub permits: Arc<Semaphore>,
}

impl HttpListener {
    /// Returns, with the port closed, as soon as `stop` is cancelled. Connections then finish in `tasks`.
    pub async fn serve(
        self: Arc<Self>,
        socket: TcpListener,
        router: Router,
        tasks: TaskTracker,
        stop: CancellationToken,
    ) {
        let refusals = Arc::new(Semaphore::new(REFUSALS));
        let refuser = self.refuser();
        while let Some(accepted) = stop.run_until_cancelled(socket.accept()).await {
            let Ok((stream, from)) = accepted.inspect_err(|error| tracing::warn!(%error, "cannot accept a connection"))
            else {
                sleep(ACCEPT_RETRY).await;
                continue;
            };
            let connection = |permit, router: &Router| {
                let socket = Socket::new(stream, permit, self.limits.stall_timeout);
                let peer = Peer(from.ip());
                Accepted { listener: self.clone(), peer, router: router.clone(), stop: stop.child_token() }
                    .serve(socket)
            };
            if let Ok(permit) = self.permits.clone().try_acquire_owned() {
                tasks.spawn(connection(permit, &router));
            } else if let Ok(permit) = refusals.clone().try_acquire_owned() {
                tasks.spawn(timeout(REFUSAL_TIME, connection(permit, &refuser)));
            }
        }
    }

    fn refuser(&self) -> Router {
        let advice = "try again, or raise its limit on open files or --max-connections";
        let detail = format!("this server already has its {} connections; {advice}", self.limits.connections);
        let problem = Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail);
        Router::new().fallback(async || ([(header::CONNECTION, "close")], problem).into_response())
    }
}

/// One client's connection.
struct Accepted {
    listener: Arc<HttpListener>,
    peer: Peer,
    router: Router,
    stop: CancellationToken,
}

impl Accepted {
    async fn serve(self, mut socket: Socket) {
        let Some(tls) = &self.listener.tls else { return self.http1(socket).await };
        let has_written = socket.has_written.clone();
        let handshake = async move {
            if !socket.starts_with_tls().await {
                refuse(&mut socket, StatusCode::BAD_REQUEST, "this port speaks TLS; use https://").await;
                return None;
            }
            let stream = tls.acceptor().accept(socket).await;
            stream.inspect_err(|error| tracing::debug!(%error, "a TLS handshake failed")).ok()
        };
        // Boxed, so that a plain connection does not carry the size of these.
        let handshake = Box::pin(timeout(self.listener.limits.header_timeout, handshake));
        let stream = self.stop.run_until_cancelled(handshake).await;
        match stream.and_then(Result::ok).flatten().map(Box::new) {
            Some(stream) if stream.get_ref().1.alpn_protocol() == Some(b"h2") => {
                Box::pin(self.http2(stream, &has_written)).await;
            }
            Some(stream) => Box::pin(self.http1(stream)).await,
            None => {}
        }
    }

    async fn http1(self, stream: impl Stream) {
        // Boxed, so that its memory is free during a long answer.
        let Some((mut stream, answer)) = Box::pin(self.answer_requests(stream)).await else { return };
        if let Err(error) = long_answer::write(&mut stream, answer).await {
            tracing::debug!(%error, "a stream ended badly");
        }
    }

    /// Gives the stream back if there is a [`LongAnswer`] to write to it.
    async fn answer_requests<S: Stream>(self, stream: S) -> Option<(S, Box<Response>)> {
        let Self { listener, peer, router, stop } = self;
        let router = TowerToHyperService::new(router);
        let (hand_over, handed_over) = oneshot::channel();
        let hand_over = Mutex::new(Some(hand_over));
        let service = service_fn(move |request: Request<Incoming>| {
            let is_plain = request.method() == Method::GET && request.version() == Version::HTTP_11;
            // Only for the first request, as hyper may still hold some of an earlier answer.
            let hand_over = hand_over.lock().take().filter(|_| is_plain);
            let answering = router.call(with_peer(request, peer));
            Box::pin(async move {
                let response = answering.await?;
                let Some(hand_over) = hand_over.filter(|_| response.extensions().get::<LongAnswer>().is_some()) else {
                    return Ok::<_, Infallible>(response);
                };
                let _ = hand_over.send(Box::new(response));
                std::future::pending().await
            })
        });
        let mut connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(listener.limits.header_timeout)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), service)
            .with_upgrades();
        let served = async {
            if let Some(ended) = stop.run_until_cancelled(&mut connection).await {
                return ended;
            }
            std::pin::Pin::new(&mut connection).graceful_shutdown();
            (&mut connection).await
        };
        let ended = tokio::select! {
            ended = served => ended,
            Ok(answer) = handed_over => return Some((connection.into_parts()?.io.into_inner(), answer)),
        };

        let ended = ended.inspect_err(|error| tracing::debug!(%error, "a connection ended badly"));
        let parts = connection.into_parts()?;
        let (mut stream, limit) = (parts.io.into_inner(), listener.limits.header_timeout);
        match ended {
            // One that was merely idle is closed in silence.
            Err(error) if error.is_timeout() && !parts.read_buf.is_empty() => {
                let detail = format!("the request's headers did not arrive within {}", text::duration(limit));
                refuse(&mut stream, StatusCode::REQUEST_TIMEOUT, &detail).await;
            }
            Err(error) if !error.is_parse() => {}
            _ => drop(stop.run_until_cancelled(timeout(limit, close_gently(&mut stream))).await),
        }
        None
    }

    async fn http2(self, stream: impl Stream, has_written: &AtomicBool) {
        let Self { listener, peer, router, stop } = self;
        let router = TowerToHyperService::new(router);
        let handlers = TaskTracker::new();
        let tracker = handlers.clone();
        let service = service_fn(move |request| tracker.track_future(router.call(with_peer(request, peer))));
        let mut connection = std::pin::pin!(
            http2::Builder::new(TokioExecutor::new())
                .timer(TokioTimer::new())
                .max_concurrent_streams(STREAMS_PER_CONNECTION)
                .max_header_list_size(HEAD_BYTES as u32)
                .max_send_buf_size(BUFFER_BYTES)
                .serve_connection(TokioIo::new(stream), service)
        );
        // Here a client stalls by flow control, which the socket does not show. A healthy stream has heartbeats.
        let idle = async {
            // The handshake counts as the first write.
            while has_written.swap(false, Relaxed) || !handlers.is_empty() {
                sleep(listener.limits.stall_timeout.max(2 * crate::feed::HEARTBEAT_AFTER)).await;
            }
        };
        tokio::select! {
            _ = connection.as_mut() => return,
            () = stop.cancelled() => {}
            () = idle => {}
        }
        connection.as_mut().graceful_shutdown();
        let _ = timeout(REFUSAL_TIME, connection).await;
    }
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for T {}

fn with_peer<B>(mut request: Request<B>, peer: Peer) -> Request<B> {
    request.extensions_mut().insert(peer);
    request
}

/// Writes an error to a client that has not sent a readable request.
async fn refuse(stream: &mut impl Stream, status: StatusCode, detail: &str) {
    let body = Problem::new(status, detail).into_response().into_body();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    let headers = format!("content-type: application/problem+json\r\ncontent-length: {}\r\n", body.len());
    let head = format!("HTTP/1.1 {status}\r\n{headers}connection: close\r\n\r\n");
    let answer = async {
        stream.write_all(&[head.as_bytes(), &body].concat()).await?;
        close_gently(stream).await
    };
    let _ = timeout(REFUSAL_TIME, answer).await;
}

/// Takes what the client is still sending. Many clients read no answer until they have sent their whole request, and
/// closing with input unread would reset the connection, and lose a refusal with it.
async fn close_gently(stream: &mut impl Stream) -> std::io::Result<()> {
    stream.shutdown().await?;
    let mut unwanted = Vec::with_capacity(16 << 10);
    while timeout(REFUSAL_TIME, stream.read_buf(&mut unwanted)).await?? > 0 {
        unwanted.clear();
    }
    Ok(())
}
