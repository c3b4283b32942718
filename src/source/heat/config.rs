//! The flags that say which Heat to poll.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use reqwest::Url;

use super::cloud::{Cloud, FROM_VARIABLES};
use super::keystone::KeystoneAccount;
use crate::input::units::parse_timeout;
use crate::source::SourceConfig;
use crate::system::net::parse_url;

const NO_CATALOG: &str = "a cloud without Keystone has no catalog, so it needs --heat-url";

#[derive(Clone, Debug)]
pub enum HeatAuth {
    /// The Heat at this URL asks for no token.
    Anonymous(Url),
    Keystone(Box<KeystoneAccount>),
}

#[derive(Debug)]
pub struct HeatConfig {
    pub auth: HeatAuth,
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
            Some(name) => Cloud::find(&name)?,
            None if url.is_none() => return Ok(Vec::new()),
            None if Cloud::is_in_variables() => Cloud::find(FROM_VARIABLES)?,
            None => Cloud::without_keystone(),
        };
        let url = url.or(cloud.heat_url()?);
        let auth = match cloud.account(url.clone())? {
            Some(account) => HeatAuth::Keystone(account.into()),
            None => HeatAuth::Anonymous(url.context(NO_CATALOG)?),
        };
        Ok(vec![Arc::new(HeatConfig { auth, ca: cloud.ca(), poll_every })])
    }
}
