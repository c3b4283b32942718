//! `jobtide doctor`: checks what `serve` would be told, against the real things.

use clap::Args;
use serde_json::json;

use super::settings::ServerFlags;
use super::{Exit, say, say_json};
use crate::job::Source;
use crate::source::{Finding, Verdict, list};

#[derive(Args)]
pub struct Doctor {
    #[command(flatten)]
    settings: ServerFlags,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub async fn run(self) -> anyhow::Result<Exit> {
        super::start_logging("warn", crate::config::LogFormat::Text);
        super::settings::warn_of_unknown_variables();
        let mut sources = self.settings.resolve::<Self>()?.sources;
        if sources.is_empty() {
            sources.push(list::likeliest());
        }
        let mut all = Vec::new();
        for config in sources {
            let (source, findings) = (config.source(), config.examine().await);
            if !self.json {
                print(&source, &findings);
            }
            all.push((source, findings));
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

fn print(source: &Source, findings: &[Finding]) {
    say(source);
    for finding in findings {
        say(format_args!("  {:8} {}: {}", finding.status, finding.check, finding.detail));
        if let Some(fix) = &finding.fix {
            say(format_args!("  {:8} fix: {fix}", ""));
        }
    }
}
