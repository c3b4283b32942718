//! The flags that say which Heat to poll.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use clap::Args;
use reqwest::Url;

use super::cloud::{Cloud, FROM_VARIABLES};
use super::keystone::KeystoneAccount;
use crate::input::units::parse_timeout;
use crate::source::SourceConfig;
use crate::system::net::parse_url;

/// How to reach one project's stacks. It needs a URL, or an account whose catalog has one.
#[derive(Clone, Debug)]
pub struct HeatConfig {
    pub url: Option<Url>,
    /// None for a Heat that asks for no token.
    pub account: Option<KeystoneAccount>,
    pub ca: Option<PathBuf>,
    pub poll_every: Duration,
}

#[derive(Args)]
#[command(next_help_heading = "Heat")]
pub struct HeatFlags {
    /// Poll the Heat of this cloud in clouds.yaml; or with no NAME, of the one that the OS_* variables give
    #[arg(long, env = "JOBTIDE_OS_CLOUD", value_name = "NAME", num_args = 0..=1, default_missing_value = FROM_VARIABLES)]
    os_cloud: Option<String>,
    /// Poll the Heat at this URL, and not the catalog's. Without a cloud or OS_* variables, no token is sent
    #[arg(long, env = "JOBTIDE_HEAT_URL", value_name = "URL", value_parser = parse_url)]
    heat_url: Option<Url>,
    /// The pause between two polls
    #[arg(long, env = "JOBTIDE_HEAT_POLL", value_name = "SECONDS", default_value = "3", value_parser = parse_timeout)]
    heat_poll: Duration,
}

impl HeatFlags {
    pub fn configs(self) -> anyhow::Result<Vec<Arc<dyn SourceConfig>>> {
        let Self { os_cloud, heat_url: url, heat_poll: poll_every } = self;
        let cloud = match os_cloud.filter(|name| !name.is_empty()) {
            Some(name) => Some(Cloud::find(&name)?),
            None if url.is_none() => return Ok(Vec::new()),
            None => Cloud::is_in_variables().then(|| Cloud::find(FROM_VARIABLES)).transpose()?,
        };
        let url = url.or(cloud.as_ref().map(Cloud::heat_url).transpose()?.flatten());
        let account = cloud.as_ref().map(Cloud::account).transpose()?.flatten();
        ensure!(account.is_some() || url.is_some(), "a cloud without Keystone has no catalog, so it needs --heat-url");
        Ok(vec![Arc::new(HeatConfig { url, account, ca: cloud.and_then(|cloud| cloud.ca()), poll_every })])
    }
}
