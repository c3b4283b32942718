//! `jobtide doctor`: checks what `serve` would be told, against the real things.

use clap::Args;
use serde_json::json;

use super::settings::Settings;
use super::{Exit, say, say_json};
use crate::source::Verdict;
use crate::source::salt::{self, DEFAULT_SOCKET};

#[derive(Args)]
pub struct Doctor {
    #[command(flatten)]
    settings: Settings,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub async fn run(self) -> anyhow::Result<Exit> {
        super::start_logging("warn", crate::config::LogFormat::Text);
        super::settings::warn_of_unknown_variables();
        let mut masters = self.settings.resolve::<Self>()?.masters;
        if masters.is_empty() {
            masters.push(salt::Settings { socket: Some(DEFAULT_SOCKET.into()), ..salt::Settings::default() });
        }
        let mut all = Vec::new();
        for master in &masters {
            let findings = salt::doctor::examine(master).await;
            if !self.json {
                say(master.source());
                for finding in &findings {
                    say(format_args!("  {:8} {}: {}", finding.status, finding.check, finding.detail));
                    finding.fix.iter().for_each(|fix| say(format_args!("  {:8} fix: {fix}", "")));
                }
            }
            all.push((master.source(), findings));
        }
        if self.json {
            let sources: Vec<_> = all
                .iter()
                .map(|(source, findings)| json!({ "source": source.to_string(), "findings": findings }))
                .collect();
            say_json(&json!({ "sources": sources }).to_string());
        }
        let has_failed = all.iter().flat_map(|(_, findings)| findings).any(|finding| finding.status == Verdict::Failed);
        Ok(if has_failed { Exit::Failed } else { Exit::Succeeded })
    }
}
