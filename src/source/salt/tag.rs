//! The tags of the bus that say something about a job.

pub enum EventTag<'a> {
    /// With Salt's jid.
    Job(&'a str, JobTag<'a>),
    MinionStart(&'a str),
    SyndicStart,
    /// A minion's key was accepted, rejected or deleted.
    Key,
    /// A minion has told the master which resources it manages.
    ResourceRefresh,
}

pub enum JobTag<'a> {
    New,
    /// With the minion's name, as are the next two.
    Start(&'a str),
    Progress(&'a str, u64),
    Return(&'a str),
    /// From our own plugin, on this minion.
    Plugin(&'a str),
    /// A runner or wheel function, which runs on the master.
    MasterNew,
    MasterProgress,
    MasterReturn,
    /// An orchestration is about to run a stage.
    Stage,
    /// With the phase of the batch.
    Batch(&'a str),
    /// A syndic lists the job's minions that are behind it. Before 3008 it forwards this, and no `new`.
    SyndicMinions,
}

/// A syndic forwards its own master's events under `syndic/<id>/`, once for each level.
pub fn without_syndics(mut tag: &str) -> &str {
    while let Some((_, rest)) = tag.strip_prefix("syndic/").and_then(|rest| rest.split_once('/')) {
        tag = rest;
    }
    tag
}

impl<'a> EventTag<'a> {
    /// None for an event that jobtide has no use for.
    pub fn parse(tag: &'a str) -> Option<Self> {
        let own = without_syndics(tag);
        if own != tag && own.starts_with(|c: char| c.is_ascii_digit()) && !own.contains('/') {
            return Some(Self::Job(own, JobTag::SyndicMinions));
        }
        if own == "salt/key" {
            return Some(Self::Key);
        }
        if own.starts_with("resource/refresh/") {
            return Some(Self::ResourceRefresh);
        }
        if let Some((jid, minion)) = own.strip_prefix("jobtide/job/").and_then(|rest| rest.split_once('/')) {
            return Some(Self::Job(jid, JobTag::Plugin(minion)));
        }
        // The last part is not split, as a minion's name may hold slashes.
        let mut parts = own.strip_prefix("salt/")?.splitn(4, '/');
        let topic = parts.next()?;
        let id = parts.next()?;
        let job_tag = match (topic, parts.next()?, parts.next()) {
            ("job", "new", None) => JobTag::New,
            ("job", "start", Some(minion)) => JobTag::Start(minion),
            ("job", "ret", Some(minion)) => JobTag::Return(minion),
            ("job", "prog", Some(rest)) => {
                let (minion, index) = rest.rsplit_once('/')?;
                JobTag::Progress(minion, index.parse().ok()?)
            }
            ("run" | "wheel", "new", None) => JobTag::MasterNew,
            ("run", "args", None) => JobTag::Stage,
            ("run", "progress" | "print", None) => JobTag::MasterProgress,
            ("run" | "wheel", "ret", None) => JobTag::MasterReturn,
            ("batch", phase @ ("new" | "complete" | "halted"), None) => JobTag::Batch(phase),
            ("minion", "start", None) => return Some(Self::MinionStart(id)),
            ("syndic", "start", None) => return Some(Self::SyndicStart),
            _ => return None,
        };
        Some(Self::Job(id, job_tag))
    }
}
