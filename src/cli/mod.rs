//! The command line: one file per command.

mod audit;
mod backup;
mod copy;
mod daemon;
mod demo;
mod doctor;
mod exec;
mod jobs;
mod kill;
mod launch;
mod logs;
mod minions;
mod notify;
mod plugin;
mod rerun;
mod results;
mod run;
mod serve;
mod settings;
mod show;
mod sign_in;
mod token;
mod watch;

#[cfg(any(test, fuzzing))]
pub use run::arguments::parse as parse_arguments;

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, Subcommand};
use console::{Alignment, measure_text_width, pad_str};
use jiff::tz::TimeZone;
use reqwest::{StatusCode, Url};
use tracing_subscriber::EnvFilter;

use crate::client::{Client, ClientError};
use crate::config::LogFormat;
use crate::job::{JobStatus, Time, text};
use crate::system::net::parse_url;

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
    /// Check the connections to Salt and Heat and the targets of notifications, and say how to mend them. Takes the flags of serve
    Doctor(doctor::Doctor),
    /// Run a command as a minion of a job, and exit as it did
    Exec(exec::Exec),
    /// Create, list and revoke tokens, even while the server runs
    Token(token::Tokens),
    /// Copy the store to a file, even while the server runs
    Backup(backup::Backup),
    /// Copy a store into PostgreSQL, with its cursors and tokens
    Copy(copy::Copy),
    /// Run a Salt job again on the minions where it failed, once
    #[command(after_help = Exit::HELP)]
    Rerun(rerun::Rerun),
    /// Stop a Salt job, as far as Salt can
    Kill(kill::Kill),
    /// Print what a job's minions print
    Logs(logs::Logs),
    /// Show every minion's condition, and the steps that fail or would change
    #[command(after_help = minions::Minions::HELP)]
    Minions(minions::Minions),
    /// Write the plugin that gives Salt live output, and say how to turn it on
    Plugin(plugin::Plugin),
    /// Try a target of notifications
    Notify(notify::Notify),
    /// Show who signed in, launched or killed a job, or changed a token
    Audit(audit::Audit),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    DemoWorker(demo::Worker),
}

/// How a command reaches the server.
#[derive(Args)]
struct ClientFlags {
    /// Where the server is
    #[arg(long, env = "JOBTIDE_URL", default_value = "http://127.0.0.1:7520", value_parser = parse_url)]
    url: Url,
    /// A token from `jobtide token create`. The variable keeps it out of the process list
    #[arg(long, env = "JOBTIDE_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Trust only this CA for the server's certificate
    #[arg(long, env = "JOBTIDE_CA", value_name = "PEM_FILE")]
    ca: Option<PathBuf>,
}

impl ClientFlags {
    fn client(&self) -> anyhow::Result<Client> {
        Client::new(&self.url, self.token.as_deref(), self.ca.as_deref())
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
    /// Only with `--detailed-exit-codes`.
    LostFromSight = 6,
}

impl Exit {
    const HELP: &str = "Exit codes: 0 succeeded, 1 failed or superseded, 2 usage or connection error, 3 timed out, \
        4 no targets or unknown job, 5 still running when --wait ran out.";
}

/// An unknown job or minion has an exit code of its own.
fn exit_if_not_found(error: anyhow::Error) -> anyhow::Result<Exit> {
    let Some(ClientError::Refused { status: StatusCode::NOT_FOUND, .. }) = error.downcast_ref() else {
        return Err(error);
    };
    complain(error);
    Ok(Exit::Nothing)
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
    Cli::parse().command.run().unwrap_or_else(|error| {
        complain(format_args!("{error:#}"));
        Exit::Error.into()
    })
}

impl Command {
    fn run(self) -> anyhow::Result<ExitCode> {
        let done = |()| ExitCode::SUCCESS;
        match self {
            Self::Serve(serve) => Err(serve.run()),
            Self::Demo(demo) => block_on(demo.run()).map(done),
            Self::Watch(watch) => block_on(watch.run()).map(Into::into),
            Self::Run(run) => block_on(run.run()).map(Into::into),
            Self::Rerun(rerun) => block_on(rerun.run()).map(Into::into),
            Self::Kill(kill) => block_on(kill.run()).map(Into::into),
            Self::Logs(logs) => block_on(logs.run()).map(Into::into),
            Self::Minions(minions) => block_on(minions.run()).map(Into::into),
            Self::Notify(notify) => block_on(notify.run()).map(Into::into),
            Self::Plugin(plugin) => plugin.run().map(done),
            Self::Jobs(jobs) => block_on(jobs.run()).map(done),
            Self::Show(show) => block_on(show.run()).map(Into::into),
            Self::Doctor(doctor) => block_on(doctor.run()).map(Into::into),
            Self::Exec(exec) => block_on(exec.run()),
            Self::Token(tokens) => tokens.run().map(done),
            Self::Audit(audit) => audit.run().map(done),
            Self::Backup(backup) => backup.run().map(done),
            Self::Copy(copy) => copy.run().map(done),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "jobtide", &mut script);
                say(String::from_utf8_lossy(&script).trim_end());
                Ok(ExitCode::SUCCESS)
            }
            Self::DemoWorker(worker) => block_on(worker.run()).map(done),
        }
    }
}

fn block_on<T>(command: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(command);
    // A read that is stuck must not keep the process alive.
    runtime.shutdown_background();
    result
}

/// Like `println!`, but it does not panic on a closed pipe, and it removes terminal escapes.
fn say(line: impl Display) {
    let _ = writeln!(io::stdout(), "{}", text::printable(&line.to_string()));
}

fn say_json(json: impl Display) {
    say(escape_controls(json));
}

fn escape_controls(json: impl Display) -> String {
    text::json_on_one_line(&json.to_string()).replace('\x7f', "\\u007f")
}

fn say_table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) {
    let rows: Vec<_> = std::iter::once(header.map(String::from)).chain(rows).collect();
    say(aligned(&rows, &mut [0; N]));
}

/// The rows as lines, in columns of these widths, which grow to fit them.
fn aligned<const N: usize>(rows: &[[String; N]], widths: &mut [usize; N]) -> String {
    *widths = std::array::from_fn(|i| rows.iter().map(|row| measure_text_width(&row[i])).fold(widths[i], usize::max));
    let line = |row: &[String; N]| {
        let padded: String = row
            .iter()
            .zip(*widths)
            .map(|(cell, width)| format!("{}  ", pad_str(cell, width, Alignment::Left, None)))
            .collect();
        padded.trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// In this machine's time zone.
fn local_time(time: Time, format: &str) -> String {
    time.timestamp().to_zoned_datetime(TimeZone::system()).strftime(format).to_string()
}

fn time_cell(time: Option<Time>) -> String {
    time.map_or_else(|| "-".into(), |time| local_time(time, "%F %T"))
}

fn complain(line: impl Display) {
    let _ = writeln!(io::stderr(), "jobtide: {}", text::printable(&line.to_string()));
}

/// Asks on a terminal. A script has already decided.
fn confirm(question: &str) -> anyhow::Result<()> {
    if io::stdin().is_terminal() && io::stderr().is_terminal() {
        write!(io::stderr(), "{question} [y/N] ")?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        anyhow::ensure!(matches!(&*answer.trim().to_lowercase(), "y" | "yes"), "nothing was done");
    }
    Ok(())
}

fn start_logging(default: &str, format: LogFormat) {
    let filter = EnvFilter::try_from_env("JOBTIDE_LOG").unwrap_or_else(|_| default.into());
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).log_internal_errors(false);
    let logger = logger.with_writer(io::stderr);
    match format {
        LogFormat::Text => logger.with_ansi(io::stderr().is_terminal()).init(),
        LogFormat::Json => logger.json().flatten_event(true).init(),
    }
}

/// Only a warning, as other programs share the environment.
fn warn_of_unknown_variables() {
    let cli = Cli::command();
    let known: Vec<_> =
        cli.get_subcommands().flat_map(|command| command.get_arguments()).filter_map(|arg| arg.get_env()).collect();
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"JOBTIDE_") && name != "JOBTIDE_LOG" && !known.contains(&&*name) {
            tracing::warn!(variable = %name.display(), "unknown variable, ignored; `jobtide serve --help` lists those that are read");
        }
    }
}
