//! Runs the command, passing its output and our signals through.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, OutputModes, Winsize};
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::unix::pipe::Receiver;
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};
use tokio_stream::wrappers::SignalStream;
use tokio_stream::{StreamExt, StreamMap};
use tokio_util::sync::CancellationToken;

use super::outbox::Outbox;
use crate::cli::complain;
use crate::job::OutputStream;

/// How much is kept of the start of each stream, and of its end.
const KEPT_BYTES: usize = 512 << 10;

/// A daemon that the command left behind may hold its pipes open for ever. So once the command has ended, we wait
/// for more output this long in all, and take no more than a pipe can have held.
const LINGER: Duration = Duration::from_millis(200);
const LINGER_BYTES: usize = 1 << 20;

pub struct Ended {
    /// As a shell would give it: 128 and the signal, 127 if not found, 126 if not runnable.
    pub code: u8,
    pub error: Option<String>,
    pub stdout: Capture,
    pub stderr: Capture,
}

pub async fn run(words: &[OsString], has_terminal: bool, outbox: &Outbox) -> io::Result<Ended> {
    // Before the command starts, so that no signal can end us and leave it unreported.
    let signals = listen_for_signals()?;
    let open = || match has_terminal.then(open_terminal) {
        Some(Ok(terminal)) => Ok(terminal),
        Some(Err(error)) => {
            complain(format_args!("cannot open a terminal: {error}; the command gets a pipe"));
            open_pipe()
        }
        None => open_pipe(),
    };
    let ((stdout, its_stdout), (stderr, its_stderr)) = (open()?, open()?);
    let spawned = Command::new(&words[0]).args(&words[1..]).stdout(its_stdout).stderr(its_stderr).spawn();
    let mut child = match spawned {
        Ok(child) => child,
        Err(error) => {
            let code = if error.kind() == ErrorKind::NotFound { 127 } else { 126 };
            let error = format!("cannot run {}: {error}", words[0].display());
            complain(&error);
            return Ok(Ended { code, error: Some(error), stdout: Capture::default(), stderr: Capture::default() });
        }
    };
    let exited = CancellationToken::new();
    let (stdout, stderr, status) = tokio::join!(
        pass_on(stdout, tokio::io::stdout(), |text| outbox.add(OutputStream::Stdout, text), &exited),
        pass_on(stderr, tokio::io::stderr(), |text| outbox.add(OutputStream::Stderr, text), &exited),
        async {
            let _exited = exited.drop_guard_ref();
            forward_until_exit(signals, &mut child).await
        },
    );
    let status = status?;
    let code = status.code().or(status.signal().map(|signal| 128 + signal)).and_then(|code| code.try_into().ok());
    let error = status.signal().map(|signal| format!("ended by signal {signal}"));
    Ok(Ended { code: code.unwrap_or(1), error, stdout, stderr })
}

/// Our end, and the command's.
type Channel = io::Result<(Receiver, OwnedFd)>;

fn open_pipe() -> Channel {
    let (its, ours) = tokio::net::unix::pipe::pipe()?;
    Ok((ours, its.into_blocking_fd()?))
}

/// Each stream gets a terminal of its own, so that the two stay apart.
fn open_terminal() -> Channel {
    let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&ours, FdFlags::CLOEXEC)?;
    pty::grantpt(&ours)?;
    pty::unlockpt(&ours)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let its = rustix::fs::open(pty::ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
    // Otherwise each line would gain a carriage return.
    let mut settings = termios::tcgetattr(&its)?;
    settings.output_modes.remove(OutputModes::OPOST);
    termios::tcsetattr(&its, OptionalActions::Now, &settings)?;
    let usual_size = Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
    termios::tcsetwinsize(&its, termios::tcgetwinsize(io::stdout()).unwrap_or(usual_size))?;
    rustix::io::ioctl_fionbio(&ours, true)?;
    Ok((Receiver::from_owned_fd_unchecked(ours)?, its))
}

/// `report` is given the same as text, in which a character that was split between two reads is whole.
async fn pass_on(
    mut from: Receiver,
    mut to: impl AsyncWrite + AsFd + Unpin,
    report: impl Fn(&str),
    exited: &CancellationToken,
) -> Capture {
    let mut capture = Capture::default();
    let mut decoder = encoding_rs::UTF_8.new_decoder_without_bom_handling();
    let mut buffer = vec![0; 64 << 10];
    let mut bytes_left = LINGER_BYTES;
    let mut time_left = LINGER;
    while bytes_left > 0 {
        let had_exited = exited.is_cancelled();
        let began = Instant::now();
        let read = tokio::select! {
            biased;
            read = from.read(&mut buffer) => read.unwrap_or(0),
            () = async { exited.cancelled().await; tokio::time::sleep(time_left).await } => break,
        };
        if had_exited {
            bytes_left = bytes_left.saturating_sub(read);
            time_left = time_left.saturating_sub(began.elapsed());
        }
        capture.push(&buffer[..read]);
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(read).unwrap_or_default());
        let _ = decoder.decode_to_string(&buffer[..read], &mut text, read == 0);
        report(&text);
        // If our own output is closed, we close the command's too, as a pipe would.
        if read == 0 || to.write_all(&buffer[..read]).await.is_err() || to.flush().await.is_err() {
            return capture;
        }
    }
    // The daemon would die at its next write if the pipe closed with us, so `cat` takes our place.
    if let (Ok(from), Ok(to)) = (from.into_blocking_fd(), to.as_fd().try_clone_to_owned()) {
        drop(Command::new("cat").stdin(from).stdout(to).stderr(Stdio::null()).spawn());
    }
    capture
}

/// A signal that was ignored when we started, as under `nohup`, is left alone, so that the command ignores it too.
fn listen_for_signals() -> io::Result<StreamMap<i32, SignalStream>> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let mut streams = StreamMap::new();
    for number in [Signal::TERM, Signal::HUP, Signal::INT].map(Signal::as_raw) {
        if ignored.unwrap_or(0) & (1 << (number - 1)) == 0 {
            streams.insert(number, SignalStream::new(signal(SignalKind::from_raw(number))?));
        }
    }
    Ok(streams)
}

async fn forward_until_exit(mut signals: StreamMap<i32, SignalStream>, child: &mut Child) -> io::Result<ExitStatus> {
    loop {
        let signal = tokio::select! {
            status = child.wait() => return status,
            Some((number, ())) = signals.next() => Signal::from_named_raw(number),
        };
        // Ctrl-C has reached the command already, and many take a second one to mean "do not clean up".
        let signal = signal.filter(|&signal| signal != Signal::INT || !is_in_foreground());
        if let Some((signal, pid)) = signal.zip(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?))) {
            // It may have ended just now, which the next round sees.
            let _ = kill_process(pid, signal);
        }
    }
}

fn is_in_foreground() -> bool {
    let terminal = std::fs::File::open("/dev/tty");
    terminal.is_ok_and(|terminal| termios::tcgetpgrp(terminal) == Ok(rustix::process::getpgrp()))
}

/// The start and the end of a stream, which is where a command says what it does and how that went.
#[derive(Default)]
pub struct Capture {
    start: Vec<u8>,
    end: VecDeque<u8>,
    left_out: usize,
}

impl Capture {
    fn push(&mut self, bytes: &[u8]) {
        let (start, rest) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.start.len()));
        self.start.extend(start);
        self.end.extend(rest);
        self.left_out += self.end.drain(..self.end.len().saturating_sub(KEPT_BYTES)).len();
    }

    pub fn is_cut(&self) -> bool {
        self.left_out > 0
    }

    pub fn text(&self) -> String {
        let mut bytes = self.start.clone();
        if self.is_cut() {
            bytes.extend(format!("\n[jobtide left out {} bytes]\n", self.left_out).bytes());
        }
        bytes.extend(&self.end);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
