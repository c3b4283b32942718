//! `jobtide serve`.

use clap::Args;

use super::settings::Settings;
use super::{say, signals, start_logging};
use crate::server::Server;

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    settings: Settings,
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<()> {
        let stop = signals::stop_token()?;
        start_logging("info");
        let config = self.settings.resolve::<Self>()?;
        let store = config.store.clone();
        let server = Server::start(config, stop).await?;
        say(format_args!("jobtide is listening on {}, with its store in {}", server.url(), store.display()));
        server.run().await
    }
}
