//! `jobtide doctor`: checks what `serve` would be told, against the real things.

use clap::Args;
use serde_json::json;

use super::settings::Settings;
use super::{Exit, say, say_json};
use crate::config::Config;
use crate::job::{Source, SourceKind};
use crate::source::salt::{self, DEFAULT_SOCKET};
use crate::source::{Finding, Verdict, heat};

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
        let Config { mut masters, heat, .. } = self.settings.resolve::<Self>()?;
        if masters.is_empty() && heat.is_none() {
            masters.push(salt::Settings { socket: Some(DEFAULT_SOCKET.into()), ..salt::Settings::default() });
        }
        let mut all = Vec::new();
        let mut tell = |source: Source, findings: Vec<Finding>| {
            if !self.json {
                say(&source);
                for finding in &findings {
                    say(format_args!("  {:8} {}: {}", finding.status, finding.check, finding.detail));
                    finding.fix.iter().for_each(|fix| say(format_args!("  {:8} fix: {fix}", "")));
                }
            }
            all.push((source, findings));
        };
        for master in &masters {
            tell(master.source(), salt::doctor::examine(master).await);
        }
        if let Some(heat) = &heat {
            tell(SourceKind::Heat.into(), heat::doctor::examine(heat).await);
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
