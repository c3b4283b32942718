//! The tags of the bus that say something about a job.

pub enum EventTag<'a> {
    New {
        jid: &'a str,
    },
    Start {
        jid: &'a str,
        minion: &'a str,
    },
    Progress {
        jid: &'a str,
        minion: &'a str,
        index: u64,
    },
    Return {
        jid: &'a str,
        minion: &'a str,
    },
    /// A runner or wheel function, which runs on the master.
    MasterNew {
        jid: &'a str,
    },
    /// An orchestration is about to run a stage.
    Stage {
        jid: &'a str,
    },
    MasterProgress {
        jid: &'a str,
    },
    MasterReturn {
        jid: &'a str,
    },
    Batch {
        jid: &'a str,
        phase: &'a str,
    },
    MinionStart {
        minion: &'a str,
    },
    SyndicStart,
    /// A minion has told the master which resources it manages.
    ResourceRefresh,
    /// A syndic names the minions behind it that a job is for. Before 3008 it forwards this, and no `new`.
    Listed {
        jid: &'a str,
    },
}

/// A syndic forwards its own master's events under `syndic/<id>/`, once for each level.
pub fn without_syndics(mut tag: &str) -> &str {
    while let Some((_, rest)) = tag.strip_prefix("syndic/").and_then(|rest| rest.split_once('/')) {
        tag = rest;
    }
    tag
}

impl<'a> EventTag<'a> {
    /// A minion's name may hold slashes.
    pub fn parse(tag: &'a str) -> Option<Self> {
        let own = without_syndics(tag);
        if own != tag && own.starts_with(|c: char| c.is_ascii_digit()) && !own.contains('/') {
            return Some(Self::Listed { jid: own });
        }
        if own.starts_with("resource/refresh/") {
            return Some(Self::ResourceRefresh);
        }
        let mut parts = own.strip_prefix("salt/")?.splitn(4, '/');
        Some(match (parts.next()?, parts.next()?, parts.next()?, parts.next()) {
            ("job", jid, "new", None) => Self::New { jid },
            ("job", jid, "start", Some(minion)) => Self::Start { jid, minion },
            ("job", jid, "ret", Some(minion)) => Self::Return { jid, minion },
            ("job", jid, "prog", Some(rest)) => {
                let (minion, index) = rest.rsplit_once('/')?;
                Self::Progress { jid, minion, index: index.parse().ok()? }
            }
            ("run" | "wheel", jid, "new", None) => Self::MasterNew { jid },
            ("run", jid, "args", None) => Self::Stage { jid },
            ("run", jid, "progress" | "print", None) => Self::MasterProgress { jid },
            ("run" | "wheel", jid, "ret", None) => Self::MasterReturn { jid },
            ("batch", jid, phase @ ("new" | "complete" | "halted"), None) => Self::Batch { jid, phase },
            ("minion", minion, "start", None) => Self::MinionStart { minion },
            ("syndic", _, "start", None) => Self::SyndicStart,
            _ => return None,
        })
    }
}

/// Whether an event is worth keeping and decoding at all.
pub fn is_of_interest(tag: &str) -> bool {
    EventTag::parse(tag).is_some()
}

/// The jid and minion whose earlier progress this event overtakes, and whether it is itself only progress.
pub fn overtakes(tag: &str) -> Option<((&str, &str), bool)> {
    match EventTag::parse(tag)? {
        EventTag::Progress { jid, minion, .. } => Some(((jid, minion), true)),
        EventTag::Return { jid, minion } => Some(((jid, minion), false)),
        _ => None,
    }
}
