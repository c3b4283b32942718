//! `jobtide doctor`: tries out the sources that `serve` would use with the same settings.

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
        super::warn_of_unknown_variables();
        let mut sources = self.settings.resolve::<Self>()?.sources;
        if sources.is_empty() {
            sources.push(list::default_source());
        }
        let mut as_json = Vec::new();
        let mut has_failed = false;
        for config in sources {
            let findings = config.examine().await;
            has_failed |= findings.iter().any(|finding| finding.status == Verdict::Failed);
            if self.json {
                as_json.push(json!({ "source": config.source().to_string(), "findings": findings }));
            } else {
                print(&config.source(), &findings);
            }
        }
        if self.json {
            say_json(json!({ "sources": as_json }));
        }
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
