//! Just enough HTTP/1.1.

use std::io::{self, BufRead, BufReader, Read};
use std::net::{SocketAddr, TcpStream};

use super::PATIENCE;

const MAX_HEAD: u64 = 64 << 10;
const MAX_BODY: u64 = 64 << 20;

pub fn connect(address: SocketAddr) -> io::Result<BufReader<TcpStream>> {
    let socket = TcpStream::connect_timeout(&address, PATIENCE)?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    socket.set_write_timeout(Some(PATIENCE))?;
    Ok(BufReader::new(socket))
}

#[derive(Default)]
pub struct Head {
    pub status: u16,
    pub chunked: bool,
    pub close: bool,
    length: Option<u64>,
}

impl Head {
    pub fn read(from: &mut impl BufRead) -> io::Result<Self> {
        let from = &mut from.take(MAX_HEAD);
        let status = line(from)?.split(' ').nth(1).and_then(|s| s.parse().ok());
        let mut head = Self { status: status.ok_or(io::ErrorKind::InvalidData)?, ..Self::default() };
        while let Some((name, value)) = line(from)?.to_ascii_lowercase().split_once(':') {
            match name {
                "transfer-encoding" => head.chunked = value.contains("chunked"),
                "connection" => head.close = value.contains("close"),
                "content-length" => head.length = value.trim().parse().ok(),
                _ => {}
            }
        }
        Ok(head)
    }

    pub fn skip_body(&self, from: &mut impl BufRead) -> io::Result<()> {
        let from = &mut from.take(MAX_BODY);
        if !self.chunked {
            return io::copy(&mut from.take(self.length.unwrap_or(0)), &mut io::sink()).map(drop);
        }
        loop {
            let size = u64::from_str_radix(line(from)?.trim(), 16).map_err(io::Error::other)?;
            io::copy(&mut from.take(size), &mut io::sink())?;
            line(from)?;
            if size == 0 {
                return Ok(());
            }
        }
    }
}

fn line(from: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    match from.read_line(&mut line)? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(line),
    }
}
