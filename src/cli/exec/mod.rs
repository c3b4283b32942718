//! `jobtide exec`. The command comes first: nothing that the server does or fails to do can stop or delay it.

mod command;
mod outbox;
mod reporter;
mod schedule;

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use serde_json::json;

use super::{ClientFlags, complain};
use crate::input::units::parse_timeout;
use crate::job::{Call, Jid, MinionId, text};
use crate::system::clock;
use outbox::Outbox;
use reporter::Reporter;
use schedule::Schedule;

#[derive(Args)]
pub struct Exec {
    /// The job to begin or join [default: a new one]
    #[arg(long, env = "JOBTIDE_JID")]
    jid: Option<Jid>,
    /// The name to report under [default: this host's]
    #[arg(long, env = "JOBTIDE_MINION", value_name = "NAME")]
    minion: Option<MinionId>,
    /// Silence allowed before this minion counts as timed out, if this begins the job [default: the server's]
    #[arg(long, value_name = "SECONDS", value_parser = parse_timeout)]
    timeout: Option<Duration>,
    /// The job's function, such as `backup`. The whole command is then its arguments [default: the program]
    #[arg(long, value_parser = parse_name)]
    name: Option<String>,
    /// Print nothing but the command's own output, unless it fails or is not recorded
    #[arg(long)]
    quiet: bool,
    /// Give the command a terminal for its output, so that it does not buffer that
    #[arg(long)]
    tty: bool,
    #[command(flatten)]
    schedule: Schedule,
    #[command(flatten)]
    server: ClientFlags,
    /// The command and its arguments. No shell reads them
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Exec {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let client =
            self.server.client().inspect_err(|error| complain(format_args!("{error:#}; running unreported"))).ok();
        let minion = self.minion.unwrap_or_else(|| MinionId::lossy(&gethostname::gethostname().to_string_lossy()));
        let jid = self.jid.clone().unwrap_or_else(new_jid);
        if let (None, Some(client), false) = (&self.jid, &client, self.quiet) {
            complain(format_args!("job {jid}, at {}", client.page_url(&jid)));
        }
        let words: Vec<_> = self.command.iter().map(|word| word.to_string_lossy()).collect();
        let (fun, arg) = match &self.name {
            Some(name) => (name.into(), &words[..]),
            None => (text::cut(&words[0], Call::NAME_LIMIT), &words[1..]),
        };
        let mut published = json!({
            "type": "published",
            "jid": jid,
            "fun": fun,
            "arg": arg,
            "tgt": minion,
            "user": std::env::var("USER").or_else(|_| std::env::var("LOGNAME")).ok(),
            "minions": [minion],
            "timeout": self.timeout.map(|timeout| timeout.as_secs_f64()),
        });
        // Not even as null otherwise: an older server refuses a field that it does not know.
        if let Some(within) = self.schedule.expect_next() {
            published["expect_next"] = within.as_secs_f64().into();
        }

        let outbox = Outbox::default();
        let running = command::run(&self.command, self.tty, &outbox);
        let Some(client) = client else { return Ok(running.await?.code.into()) };
        let reporter = Reporter::new(client, published, jid, minion, self.quiet, &outbox);
        let ended = tokio::select! {
            biased;
            ended = running => ended?,
            never = reporter.send_heartbeats() => match never {},
            never = reporter.send_output() => match never {},
        };
        reporter.report_end(&ended).await;
        Ok(ended.code.into())
    }
}

fn parse_name(text: &str) -> Result<String, String> {
    let is_valid = !text.trim().is_empty() && text.len() <= Call::NAME_LIMIT;
    is_valid.then(|| text.into()).ok_or_else(|| format!("must not be blank, or longer than {} bytes", Call::NAME_LIMIT))
}

fn new_jid() -> Jid {
    Jid::lossy(&format!("{}-{:06x}", clock::now().timestamp().strftime("%Y%m%d%H%M%S"), fastrand::u32(..1 << 24)))
}
