//! The command line: one file per command.

mod demo;
mod doctor;
mod exec;
mod jobs;
mod run;
mod serve;
mod settings;
mod show;
mod signals;
mod watch;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use reqwest::Url;
use tracing_subscriber::EnvFilter;

use crate::client::Client;
use crate::job::{JobStatus, text};
use crate::net::parse_url;

/// A job monitor: nobody runs a job twice to learn how it went.
#[derive(Parser)]
#[command(version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Record jobs, and serve the API, the streams and the pages
    Serve(serve::Serve),
    /// Serve from a temporary store, with local workers that run sample jobs
    Demo(demo::Demo),
    /// Launch a job through Salt, then watch it
    #[command(after_help = Exit::HELP)]
    Run(run::Run),
    /// Follow a job to its end, and exit with its verdict
    #[command(after_help = Exit::HELP)]
    Watch(watch::Watch),
    /// List jobs, newest first
    Jobs(jobs::Jobs),
    /// Show how a job stands, or what one minion returned
    Show(show::Show),
    /// Check the connection to Salt, and say how to mend it. Takes the flags of serve
    Doctor(doctor::Doctor),
    /// Run a command as a minion of a job, and exit as it did
    Exec(exec::Exec),
    #[command(hide = true)]
    DemoWorker(demo::Worker),
}

/// How a command reaches the server.
#[derive(Args)]
struct Connection {
    /// Where the server is
    #[arg(long, env = "JOBTIDE_URL", default_value = "http://127.0.0.1:7520", value_parser = parse_url)]
    url: Url,
}

impl Connection {
    fn client(&self) -> anyhow::Result<Client> {
        Client::new(&self.url)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Succeeded = 0,
    Failed = 1,
    Error = 2,
    TimedOut = 3,
    Nothing = 4,
    StillRunning = 5,
}

impl Exit {
    const HELP: &str = "Exit codes: 0 succeeded, 1 failed or superseded, 2 usage or connection error, 3 timed out, \
        4 no targets or unknown job, 5 still running when --wait ran out.";
}

impl From<JobStatus> for Exit {
    fn from(status: JobStatus) -> Self {
        match status {
            JobStatus::Succeeded => Self::Succeeded,
            JobStatus::Failed | JobStatus::Superseded => Self::Failed,
            JobStatus::TimedOut => Self::TimedOut,
            JobStatus::NoTargets => Self::Nothing,
            JobStatus::Running => Self::StillRunning,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// Runs the `jobtide` program with this process's arguments.
pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    let result = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let result = runtime.block_on(command.run());
        // A read that is stuck on a bad disk must not keep the process alive.
        runtime.shutdown_background();
        result
    });
    result.unwrap_or_else(|error| {
        complain(format_args!("{error:#}"));
        Exit::Error.into()
    })
}

impl Command {
    async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Serve(serve) => serve.run().await.map(|()| ExitCode::SUCCESS),
            Self::Demo(demo) => demo.run().await.map(|()| ExitCode::SUCCESS),
            Self::Watch(watch) => watch.run().await.map(Into::into),
            Self::Run(run) => run.run().await.map(Into::into),
            Self::Jobs(jobs) => jobs.run().await.map(Into::into),
            Self::Show(show) => show.run().await.map(Into::into),
            Self::Doctor(doctor) => doctor.run().await.map(Into::into),
            Self::Exec(exec) => exec.run().await,
            Self::DemoWorker(worker) => worker.run().await.map(|()| ExitCode::SUCCESS),
        }
    }
}

/// Like `println!`, but a closed pipe is no reason to panic, and text from jobs cannot drive the terminal.
fn say(line: impl std::fmt::Display) {
    let _ = writeln!(io::stdout(), "{}", text::printable(&line.to_string()));
}

/// JSON escapes the C0 controls, but not the C1 ones, which some terminals obey too.
fn say_json(json: &str) {
    say(json
        .chars()
        .map(|c| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.into() })
        .collect::<String>());
}

fn complain(line: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "jobtide: {}", text::printable(&line.to_string()));
}

fn start_logging(default: &str) {
    let filter = EnvFilter::try_from_env("JOBTIDE_LOG").unwrap_or_else(|_| default.into());
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).log_internal_errors(false);
    logger.with_writer(io::stderr).with_ansi(io::stderr().is_terminal()).init();
}
