//! What a source can say about a job. Every report has a natural key, so sending it twice changes nothing.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::text::one_line;
use super::{
    Action, Batch, Call, Evidence, Jid, JobStatus, MinionId, Outcome, Parent, Printed, Progress, Return, Stop, Time,
};

#[derive(Clone, Debug)]
pub struct Report<R = Return> {
    pub jid: Jid,
    pub change: Change<R>,
    pub if_unknown: IfUnknown,
    /// The job's call is known to have had secrets, and they were taken out of this report.
    pub knew_secrets: bool,
    pub secrets: Option<KnownSecrets>,
    /// A fallback jid for a return that must not be lost. If `jid` cannot take the return, or already has another from
    /// this minion, the return becomes a child job with this jid.
    pub own_jid: Option<Jid>,
}

/// What a report's redactor knew of its job. The journal stores only fingerprints of the values.
#[derive(Clone, derive_more::Debug, Default)]
pub struct KnownSecrets {
    #[debug(skip)]
    pub values: Arc<BTreeSet<String>>,
    /// There were more than these.
    pub has_overflowed: bool,
    pub withheld: Withheld,
}

/// A job's functions whose returns are secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Withheld {
    pub funs: Vec<String>,
    /// The job has no other function.
    pub is_all: bool,
}

/// A report before redaction. The journal does not accept it: the redactor must turn it into a [`Report`].
pub type Draft = Report<Box<Outcome>>;

/// What to do with a report about a job that is not in the store.
#[derive(Clone, Debug)]
pub enum IfUnknown {
    /// Drop it. For second-hand news, such as a probe's answer.
    Ignore,
    /// Make the job and wait briefly for its announcement. The call stands in if none comes.
    AwaitAnnouncement(Call),
    /// Make the job, which the minion began by itself: no announcement will come.
    MinionInitiated(Call),
}

impl IfUnknown {
    pub fn call(&self) -> Option<&Call> {
        match self {
            Self::Ignore => None,
            Self::AwaitAnnouncement(call) | Self::MinionInitiated(call) => Some(call),
        }
    }
}

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "the lint cannot see that a sealed return is about as large")]
pub enum Change<R = Return> {
    Announced(Announcement),
    /// The minion is running the job. A repeat is a sign of life.
    Started(MinionId, Evidence),
    /// The minion has begun a further action, after this many returns.
    Resumed {
        minion: MinionId,
        returns: usize,
    },
    Progressed(MinionId, Progress),
    /// A sign of life. The journal redacts and stores the text itself.
    Printed(MinionId, Printed),
    Returned(MinionId, R),
    Stopped {
        minion: MinionId,
        stop: Stop,
        reason: String,
    },
    /// Someone asked these minions whether they run the job. `probe` is the jid of that question.
    Probed {
        probe: Jid,
        minions: Vec<MinionId>,
    },
    /// The minion says that it is not running the job.
    Denied {
        minion: MinionId,
        restarted_at: Option<Time>,
    },
    /// No more minions will follow. A `verdict` ends the job even if minions still run.
    Closed {
        verdict: Option<JobStatus>,
        reason: Option<String>,
    },
    Linked(Parent),
    /// These minions are devices that another minion acts for. They answer no probe.
    Managed(Vec<MinionId>),
    /// Why the source cannot be asked about this job. None when it can be asked again.
    Unreadable(Option<String>),
    /// The job's returns have been fetched for the outages that had ended by then.
    RecoveredUntil(Time),
    Acted(Action),
}

#[derive(Clone, Debug, Default)]
pub struct Announcement {
    pub call: Call,
    /// Asked to run now.
    pub minions: Vec<MinionId>,
    /// To be asked in a later wave; their deadlines start then.
    pub later: Vec<MinionId>,
    /// Every minion that was listed for a later wave has been asked by now, even if we missed that.
    pub all_were_asked: bool,
    /// Named in the target, but unknown to the source.
    pub missing: Vec<MinionId>,
    /// Targeted by a batch, which left them out because they did not answer its ping.
    pub left_out: Vec<MinionId>,
    /// The list is the source's guess at who matches the target.
    pub guessed: bool,
    /// The run may wait in a minion's queue, and the minion denies it meanwhile.
    pub queued: bool,
    /// More minions may follow, until the job is closed.
    pub open: bool,
    /// How long the source waits between waves. This does not count as silence.
    pub wave_pause: Option<Duration>,
    pub batch: Option<Batch>,
    /// The jid under which `minions` run the job, if that is not the job's own.
    pub wave: Option<Jid>,
    /// More announcements may follow for this long, and nothing marks the last one.
    pub gather: Option<Duration>,
    /// It was missed and fetched afterwards; the job began at this time.
    pub recovered_from: Option<Time>,
    pub parent: Option<Parent>,
    /// The silence allowed per minion, if not the server's default.
    pub timeout: Option<Duration>,
    /// Each of `minions` is to begin another job of this function within this time. Zero ends that expectation.
    pub expect_next: Option<Duration>,
}

impl<R> Report<R> {
    /// A report that creates its job if needed, with an empty call.
    pub fn new(jid: Jid, change: Change<R>) -> Self {
        Self { if_unknown: IfUnknown::AwaitAnnouncement(Call::default()), ..Self::for_known_job(jid, change) }
    }

    pub fn for_known_job(jid: Jid, change: Change<R>) -> Self {
        Self { jid, change, if_unknown: IfUnknown::Ignore, knew_secrets: false, secrets: None, own_jid: None }
    }
}

impl Draft {
    /// Judges and packs its return, if it has one.
    pub fn seal(self) -> Report {
        let Self { jid, change, if_unknown, knew_secrets, secrets, own_jid } = self;
        let change = match change {
            Change::Returned(minion, outcome) => Change::Returned(minion.clone(), Return::new(&minion, *outcome)),
            Change::Announced(announcement) => Change::Announced(announcement),
            Change::Started(minion, evidence) => Change::Started(minion, evidence),
            Change::Progressed(minion, progress) => {
                Change::Progressed(minion, Progress { step: progress.step.as_deref().map(one_line), ..progress })
            }
            Change::Printed(minion, printed) => Change::Printed(minion, printed),
            Change::Stopped { minion, stop, reason } => Change::Stopped { minion, stop, reason },
            Change::Probed { probe, minions } => Change::Probed { probe, minions },
            Change::Denied { minion, restarted_at } => Change::Denied { minion, restarted_at },
            Change::Resumed { minion, returns } => Change::Resumed { minion, returns },
            Change::Closed { verdict, reason } => Change::Closed { verdict, reason: reason.as_deref().map(one_line) },
            Change::Linked(parent) => Change::Linked(parent),
            Change::Acted(action) => Change::Acted(action),
            Change::Managed(minions) => Change::Managed(minions),
            Change::Unreadable(reason) => Change::Unreadable(reason.as_deref().map(one_line)),
            Change::RecoveredUntil(time) => Change::RecoveredUntil(time),
        };
        Report { jid, change, if_unknown, knew_secrets, secrets, own_jid }
    }
}

impl Report {
    /// An announcement and a return for the job `own_jid`, if there is one.
    pub fn as_own_job(&self) -> Option<[Self; 2]> {
        let (jid, minion) = (self.own_jid.clone()?, self.change.minions().next()?);
        let call = Call { tgt: minion.to_string(), ..self.if_unknown.call()?.clone() };
        let parent = Some(Parent { jid: self.jid.clone(), inferred: false });
        let announcement = Announcement { call, minions: vec![minion.clone()], parent, ..Announcement::default() };
        Some([Self::new(jid.clone(), Change::Announced(announcement)), Self { jid, own_jid: None, ..self.clone() }])
    }

    /// What it says of its job's call, if anything.
    pub fn call(&self) -> Option<&Call> {
        if let Change::Announced(announcement) = &self.change {
            Some(&announcement.call)
        } else {
            self.if_unknown.call()
        }
    }

    /// Roughly the bytes that this report holds, for bounding queues.
    pub fn weight(&self) -> usize {
        let call = self.call().map_or(0, Call::weight);
        let text = match &self.change {
            Change::Returned(_, returned) => returned.weight(),
            Change::Printed(_, printed) => printed.text.len(),
            _ => 0,
        };
        size_of::<Self>() + call + text + self.change.minions().map(|id| 32 + id.as_str().len()).sum::<usize>()
    }
}

impl<R> Change<R> {
    pub fn minions(&self) -> impl Iterator<Item = &MinionId> + Clone {
        let lists: [&[MinionId]; 4] = match self {
            Self::Announced(Announcement { minions, later, missing, left_out, .. }) => {
                [minions, later, missing, left_out]
            }
            Self::Probed { minions, .. } | Self::Managed(minions) | Self::Acted(Action::KillSent { minions, .. }) => {
                [minions, &[], &[], &[]]
            }
            Self::Started(minion, _)
            | Self::Progressed(minion, _)
            | Self::Printed(minion, _)
            | Self::Returned(minion, _)
            | Self::Resumed { minion, .. }
            | Self::Stopped { minion, .. }
            | Self::Denied { minion, .. } => [std::slice::from_ref(minion), &[], &[], &[]],
            Self::Closed { .. } | Self::Linked(_) | Self::Unreadable(_) | Self::RecoveredUntil(_) | Self::Acted(_) => {
                [&[]; 4]
            }
        };
        lists.into_iter().flatten()
    }
}
