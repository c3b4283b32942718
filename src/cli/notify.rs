//! `jobtide notify test`: sends a sample to a target, as the server would. It needs no running server.

use std::path::PathBuf;

use anyhow::{Context, bail};
use clap::{Args, Subcommand};
use reqwest::Url;

use super::{Exit, complain, say, settings};
use crate::http::site::parse_public_url;
use crate::notify::send_sample;

#[derive(Args)]
pub struct Notify {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Send a sample of a failed job to one target. Exits 1 if the receiver does not take it
    Test {
        /// The `name` of a [[notify]] table
        name: String,
        /// The server's configuration file
        #[arg(long, env = "JOBTIDE_CONFIG", value_name = "FILE")]
        config: PathBuf,
        /// Where the message's link points [default: the file's public_url]
        #[arg(long, env = "JOBTIDE_PUBLIC_URL", value_name = "URL", value_parser = parse_public_url)]
        public_url: Option<Url>,
    },
}

impl Notify {
    pub async fn run(self) -> anyhow::Result<Exit> {
        let Action::Test { name, config, public_url } = self.action;
        let (targets, url_in_file) = settings::read_targets(&config).with_context(|| config.display().to_string())?;
        let Some(target) = targets.iter().find(|target| target.name == name) else {
            let names: Vec<_> = targets.iter().map(|target| target.name.as_str()).collect();
            let known = if names.is_empty() { "no [[notify]] table".into() } else { names.join(", ") };
            bail!("there is no target `{name}`; {} has {known}", config.display());
        };
        if let Err(failure) = send_sample(target.clone(), public_url.or(url_in_file)).await? {
            complain(format_args!("`{name}` did not take the sample: {failure}"));
            return Ok(Exit::Failed);
        }
        say(format_args!("`{name}` took the sample"));
        Ok(Exit::Succeeded)
    }
}
