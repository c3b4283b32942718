//! `jobtide doctor`: tries out the sources that `serve` would use with the same settings, and checks its targets.

use clap::Args;
use serde_json::json;

use super::settings::ServerFlags;
use super::{Exit, say, say_json};
use crate::config::Config;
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
        let Config { mut sources, targets, site, .. } = self.settings.resolve::<Self>()?;
        if sources.is_empty() && targets.is_empty() {
            sources.push(list::default_source());
        }
        let mut has_failed = false;
        let mut report = |key: &str, name: String, title: String, findings: Vec<Finding>| {
            has_failed |= findings.iter().any(|finding| finding.status == Verdict::Failed);
            if !self.json {
                print(&title, &findings);
            }
            json!({ key: name, "findings": findings })
        };
        let (mut of_sources, mut of_targets) = (Vec::new(), Vec::new());
        let configured: Vec<_> = sources.iter().map(|config| config.source()).collect();
        for config in sources {
            let source = config.source().to_string();
            of_sources.push(report("source", source.clone(), source, config.examine().await));
        }
        for target in targets {
            let findings = target.examine(site.public_url.as_ref(), &configured);
            of_targets.push(report("name", target.name.clone(), format!("notify {}", target.name), findings));
        }
        if self.json {
            say_json(json!({ "sources": of_sources, "targets": of_targets }));
        }
        Ok(if has_failed { Exit::Failed } else { Exit::Succeeded })
    }
}

fn print(title: &str, findings: &[Finding]) {
    say(title);
    for finding in findings {
        say(format_args!("  {:8} {}: {}", finding.status, finding.check, finding.detail));
        if let Some(fix) = &finding.fix {
            say(format_args!("  {:8} fix: {fix}", ""));
        }
    }
}
