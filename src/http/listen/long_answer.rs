//! Writes an answer that goes on for hours, in place of hyper, which would keep two buffers of 8 KiB for it all that time.

use std::io::{self, Write};
use std::time::SystemTime;

use axum::body::Body;
use axum::http::response::Parts;
use axum::response::Response;
use bytes::Buf;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio_stream::StreamExt;

/// Marks such an answer, as one of its extensions.
#[derive(Clone, Copy)]
pub struct LongAnswer;

/// As HTTP/1.1. Ends with the body, or when the client leaves.
pub async fn write(stream: &mut (impl AsyncRead + AsyncWrite + Unpin), response: Box<Response>) -> io::Result<()> {
    let (head, body) = split(*response)?;
    stream.write_all(&head).await?;
    stream.flush().await?;
    drop(head);

    let mut chunks = body.into_data_stream();
    let mut unasked = [0; 16];
    loop {
        let chunk = tokio::select! {
            biased;
            chunk = chunks.next() => chunk.transpose().map_err(io::Error::other)?,
            read = stream.read(&mut unasked) => if read? == 0 { return Ok(()) } else { continue },
        };
        let Some(chunk) = chunk else { break };
        // An empty chunk would end the body.
        if !chunk.is_empty() {
            let size = format!("{:x}\r\n", chunk.len());
            stream.write_all_buf(&mut Buf::chain(size.as_bytes(), chunk).chain(&b"\r\n"[..])).await?;
            stream.flush().await?;
        }
    }
    stream.write_all(b"0\r\n\r\n").await?;
    stream.shutdown().await
}

fn split(response: Response) -> io::Result<(Vec<u8>, Body)> {
    let (Parts { status, headers, .. }, body) = response.into_parts();
    let mut head = format!("HTTP/1.1 {status}\r\n").into_bytes();
    for (name, value) in &headers {
        head.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
    }
    let date = httpdate::fmt_http_date(SystemTime::now());
    write!(head, "date: {date}\r\ntransfer-encoding: chunked\r\nconnection: close\r\n\r\n")?;
    Ok((head, body))
}
