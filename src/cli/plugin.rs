//! `jobtide plugin`: writes out the code that runs inside another system.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use clap::builder::PossibleValuesParser;

use super::say;
use crate::source::list::PLUGINS;

#[derive(Args)]
pub struct Plugin {
    #[arg(value_parser = PossibleValuesParser::new(PLUGINS.iter().map(|plugin| plugin.system)))]
    system: String,
    /// For Salt, a folder of the master's file_roots, such as /srv/salt
    dir: PathBuf,
}

impl Plugin {
    pub fn run(self) -> anyhow::Result<()> {
        let plugin = PLUGINS.iter().find(|plugin| plugin.system == self.system).context("no such plugin")?;
        let path = self.dir.join(plugin.path);
        std::fs::create_dir_all(path.parent().unwrap_or(&self.dir))
            .and_then(|()| std::fs::write(&path, plugin.code))
            .with_context(|| format!("cannot write {}", path.display()))?;
        say(format_args!("Wrote {}.\n\n{}", path.display(), plugin.next_steps));
        Ok(())
    }
}
