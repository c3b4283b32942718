//! What is valid in a target's configuration, but probably not what was meant. Nothing is sent.

use std::os::unix::fs::PermissionsExt;

use reqwest::Url;
use strum::VariantArray;

use super::Target;
use crate::job::{Source, SourceKind, text};
use crate::source::Finding;
use crate::system::net;

impl Target {
    pub fn examine(&self, public_url: Option<&Url>, configured: &[Source]) -> Vec<Finding> {
        let mut findings = vec![self.examine_url(), self.examine_filter(configured)];
        findings.push(match (self.chat(), self.secrets.len()) {
            (Some(_), _) if public_url.is_none() => {
                Finding::warning("links", "messages will have no link to the job", "set --public-url")
            }
            (Some(_), _) => Finding::ok("links", "messages link to the job"),
            (None, 0) if self.headers.is_empty() => Finding::warning(
                "signature",
                "requests are not signed, so the receiver cannot tell them from forgeries",
                "set `secret`",
            ),
            (None, 0) => Finding::ok("signature", "none; requests have the configured headers"),
            (None, count) => Finding::ok("signature", format!("with {}", text::count(count, "secret"))),
        });
        for path in &self.secret_files {
            if path.metadata().is_ok_and(|file| file.permissions().mode() & 0o004 != 0) {
                let fix = format!("chmod o-r {}", text::shell_word(&path.to_string_lossy()));
                findings.push(Finding::warning("files", format!("anyone can read {}", path.display()), fix));
            }
        }
        findings
    }

    fn examine_url(&self) -> Finding {
        if self.url.scheme() == "http" && !net::is_loopback(&self.url) {
            return Finding::warning(
                "url",
                "it is not https, so the network can read what is sent",
                "use an https URL",
            );
        }
        Finding::ok("url", format!("valid; `jobtide notify test {}` tries it", self.name))
    }

    fn examine_filter(&self, configured: &[Source]) -> Finding {
        let mut sources = SourceKind::VARIANTS.iter().map(|&kind| kind.into()).chain(configured.iter().cloned());
        if !sources.any(|source| self.filter.passes_source(&source)) {
            let fix = "name a kind of source, such as salt, or the `name` of a [[salt]] table";
            return Finding::failed("filter", "its `source` matches no source", fix);
        }
        let types: Vec<_> = self.filter.possible_types().into_iter().map(|kind| kind.as_str()).collect();
        if types.is_empty() {
            let fix = "ask only for keys and statuses that those types of event have; minion-condition, for one, has no `status`";
            return Finding::failed("filter", "no event can pass it", fix);
        }
        Finding::ok("filter", format!("passes {}", types.join(", ")))
    }
}
