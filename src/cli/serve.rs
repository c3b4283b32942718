//! `jobtide serve`.

use std::time::Duration;

use clap::Args;
use rustix::io::Errno;
use sd_notify::NotifyState;

use super::daemon::Daemon;
use super::settings::ServerFlags;
use super::{Exit, complain, say, start_logging};
use crate::access::{Token, TokenStatus};
use crate::config::Config;
use crate::job::text;
use crate::server::Server;
use crate::system::clock;

/// How long the store has to close its files. A read that is stuck on a bad disk is abandoned.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(300);

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    settings: ServerFlags,
}

impl Serve {
    /// Returns only if it cannot handle signals.
    pub fn run(self) -> anyhow::Error {
        let daemon = match Daemon::handle_signals() {
            Ok(daemon) => daemon,
            Err(error) => return error.into(),
        };
        let served = self.settings.resolve::<Self>().and_then(|config| {
            start_logging("info", config.log_format);
            super::warn_of_unknown_variables();
            let runtime = tokio::runtime::Runtime::new()?;
            let served = runtime.block_on(serve(config, &daemon));
            runtime.shutdown_timeout(SHUTDOWN_TIMEOUT);
            served
        });
        let Err(error) = served else { daemon.exit(0) };
        complain(format_args!("{error:#}"));
        // An init script that waits for readiness has no other way to learn that none is coming.
        let _ = sd_notify::notify(&[NotifyState::Errno(Errno::CANCELED.raw_os_error().unsigned_abs())]);
        daemon.exit(Exit::Error as u8)
    }
}

async fn serve(config: Config, daemon: &Daemon) -> anyhow::Result<()> {
    if let Some(path) = &config.pid_file {
        daemon.take_pid_file(path).await?;
    }
    let Some(server) = Server::start(config.clone(), daemon.stop.clone()).await? else { return Ok(()) };
    let tokens = server.core.reader.read(Token::all).await?;
    let listening = format!("jobtide is listening on {}, with its store in {}", server.url(), config.store);
    let has_token = tokens.iter().any(|token| token.status(clock::now()) == TokenStatus::Active);
    match server.authenticator.why_required().await?.filter(|_| !has_token) {
        Some(why) => say(format_args!("{listening}\n{}", sign_in_help(&config, why, &server.url()))),
        None => say(&listening),
    }

    if let Err(error) = sd_notify::notify(&[NotifyState::Status(&listening), NotifyState::Ready]) {
        tracing::warn!(%error, "cannot tell the service manager that the server is ready");
    }
    let stop = daemon.stop.clone();
    tokio::spawn(async move {
        stop.cancelled().await;
        let _ = sd_notify::notify(&[NotifyState::Stopping]);
    });
    server.run().await
}

fn sign_in_help(config: &Config, why: &str, url: &str) -> String {
    let store = text::shell_word(&config.store.to_string());
    let url = config.site.public_url.as_ref().map_or(url, |url| url.as_str());
    format!(
        "It requires sign-in, as {why}, and has no token. To get in, run this as the same user:\n\n  \
         jobtide token create admin --scope read,push --store {store}\n\n\
         Then paste the token at {url}, set JOBTIDE_TOKEN for commands, or give curl -H \"Authorization: Bearer TOKEN\"."
    )
}
