//! What is stored about a job as a whole.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::outcome::raw;
use super::status::words;
use super::{
    Actions, Batch, CallProfile, Change, ClockTime, Counts, Functions, Jid, JobMarks, JobStatus, Now, Pacing,
    PartStatus, Provisional, Source, Time,
};

/// How long to wait for the announcement of a job that a minion reported first.
const ANNOUNCEMENT_WAIT: Duration = Duration::from_secs(2);

/// What was asked for. It can be large, so it is stored apart from the [`Job`], which every report rewrites.
#[derive(Clone, Debug)]
pub struct Call {
    pub fun: Functions,
    /// A JSON list.
    pub arg: Box<RawValue>,
    pub tgt: String,
    /// How `tgt` is to be read, for a source that has several ways.
    pub tgt_type: Option<String>,
    pub user: Option<String>,
    /// Part of the call was cut or redacted.
    pub altered: bool,
    /// Whether it asks for a dry run, if it says. This is stored with the job.
    pub dry_run: Option<bool>,
}

impl Call {
    /// The most bytes in `fun` and in `user`. Both are loaded with every event, for filters.
    pub const NAME_LIMIT: usize = 1024;
    /// The most bytes in `tgt`: room for a list of some 40,000 names.
    pub const TGT_LIMIT: usize = 1 << 20;

    pub fn new(fun: &str, arg: &[Value], tgt: String, user: Option<String>) -> Self {
        Self { fun: fun.into(), arg: raw(&arg), tgt, tgt_type: None, user, altered: false, dry_run: None }
    }

    /// Its first argument, if that is as long a number as a jid of Salt's.
    pub fn named_jid(&self) -> Option<Jid> {
        let first = self.arg.get().strip_prefix("[\"")?.split('"').next()?;
        (first.len() >= 20 && first.bytes().take(20).all(|byte| byte.is_ascii_digit())).then(|| first.parse().ok())?
    }

    pub fn replace_arg(&mut self, arg: &[Value]) {
        self.arg = raw(&arg);
        self.altered = true;
    }

    pub fn weight(&self) -> usize {
        self.fun.iter().map(str::len).sum::<usize>() + self.arg.get().len() + self.tgt.len()
    }
}

impl Default for Call {
    fn default() -> Self {
        Self::new("", &[], String::new(), None)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parent {
    pub jid: Jid,
    /// The link is a guess, which a sure one replaces.
    pub inferred: bool,
}

words! {
    /// How we came to know of a job.
    Origin {
        Announced,
        /// A schedule or a command on the minion itself.
        MinionInitiated,
        /// Minions spoke of it, but its announcement never came, so others may be running it too.
        PublishNotSeen,
    }
}

/// Whether more minions may follow, and who ends the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Hold {
    /// The usual case: the job ends when its minions have.
    None,
    Open,
    /// It was open and went silent. Later activity opens it again.
    Lapsed,
    /// The source said that no more minions will follow. Later announcements do not reopen it.
    Closed,
    /// It was closed while minions still waited for their wave. They are skipped, and that fails the job.
    CutShort,
    /// The source gave its own verdict.
    Judged(JobStatus),
}

/// Whether a job is slow. The times are on the source's clock, so that an outage does not make it so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Pace {
    /// Its earlier runs are looked up only once it could be slow, so a quick job costs nothing.
    Watched {
        began: ClockTime,
        check_at: ClockTime,
    },
    /// There is nothing to compare it with.
    Unknown,
    Slow,
}

/// The source is up, but cannot be asked about this job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unreadable {
    pub since: Time,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub jid: Jid,
    pub source: Source,
    /// None while the announcement is awaited.
    pub origin: Option<Origin>,
    pub parent: Option<Parent>,
    pub counts: Counts,
    pub published_at: Time,
    pub finished_at: Option<Time>,
    /// The last end that its reports gave, if the job's times are theirs and not those at which they came.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reported_end: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asks_for_dry_run: Option<bool>,
    /// It was a minion's return that said so, and not the call.
    #[serde(default, skip_serializing_if = "super::is_false")]
    pub(super) is_dry_run_by_return: bool,
    /// The journal sets this before it first stores the job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<CallProfile>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) pace: Option<Pace>,
    /// The reason that came with the source's verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reason: Option<String>,
    /// The silence allowed per minion.
    pub timeout: Duration,
    /// How long its source waits between waves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) wave_pause: Option<Duration>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<Batch>,
    #[serde(default, skip_serializing_if = "Actions::is_empty")]
    pub actions: Actions,
    /// Minions past the limit were left out.
    pub truncated: bool,
    /// Its announcement was missed, and fetched afterwards.
    pub recovered: bool,
    /// Its returns were fetched for all outages that had ended by then, even if other jobs' were not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recovered_until: Option<Time>,
    /// While this lasts, none of its deadlines fires.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreadable: Option<Unreadable>,
    /// Some minions are devices that another minion acts for. That minion denies the job even while it runs.
    #[serde(default, skip_serializing_if = "super::is_false")]
    pub(super) has_managed_minions: bool,
    /// When to stop waiting for the announcement. Store format 1 lacks this, and used `published_at`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) announcement_due: Option<ClockTime>,
    /// Until then other masters may still announce minions of theirs.
    pub(super) gathering_until: Option<ClockTime>,
    /// Its call had secrets.
    pub(super) had_secrets: bool,
    /// The store has fingerprints of its secrets.
    #[serde(default, skip_serializing_if = "super::is_false")]
    pub has_fingerprints: bool,
    pub(super) guessed: bool,
    pub(super) queued: bool,
    pub(super) hold: Hold,
    /// The latest activity. An open job times out if none follows.
    pub(super) quiet_since: ClockTime,
    /// What the latest `finished` event said.
    #[serde(rename = "told")]
    pub(super) last_finished: Option<(JobStatus, Counts)>,
    #[serde(default)]
    pub marks: JobMarks,
    #[serde(default, skip_serializing_if = "Provisional::is_empty")]
    pub provisional: Provisional,
    /// Set by [`Job::cut_to`].
    #[serde(skip)]
    pub(super) part_status: Option<PartStatus>,
}

impl Job {
    pub(super) fn new(jid: Jid, source: Source, timeout: Duration, now: Now) -> Self {
        Self {
            jid,
            source,
            origin: None,
            parent: None,
            counts: Counts::default(),
            published_at: now.wall,
            finished_at: None,
            reported_end: None,
            asks_for_dry_run: None,
            is_dry_run_by_return: false,
            profile: None,
            pace: None,
            reason: None,
            timeout,
            wave_pause: None,
            batch: None,
            actions: Actions::default(),
            truncated: false,
            recovered: false,
            recovered_until: None,
            unreadable: None,
            has_managed_minions: false,
            announcement_due: Some(now.clock + ANNOUNCEMENT_WAIT),
            gathering_until: None,
            had_secrets: false,
            has_fingerprints: false,
            guessed: false,
            queued: false,
            hold: Hold::None,
            quiet_since: now.clock,
            last_finished: None,
            marks: JobMarks::of_new_job(),
            provisional: Provisional::default(),
            part_status: None,
        }
    }

    pub fn status(&self) -> JobStatus {
        let counts = &self.counts;
        match self.hold {
            _ if let Some(part) = self.part_status => part.status,
            _ if self.origin.is_none() => JobStatus::Running,
            Hold::Judged(verdict) => verdict,
            Hold::Open if self.expects_more() => JobStatus::Running,
            _ if counts.awaited() > 0 || self.gathering_until.is_some() => JobStatus::Running,
            Hold::Lapsed => JobStatus::TimedOut,
            Hold::CutShort if counts.skipped > 0 => JobStatus::Failed,
            _ if counts.failed + counts.blocked + counts.killed > 0 => JobStatus::Failed,
            _ if counts.timed_out > 0 => JobStatus::TimedOut,
            _ if counts.succeeded == 0 => JobStatus::NoTargets,
            _ => JobStatus::Succeeded,
        }
    }

    /// Why the job has its status, where its minions' statuses do not say.
    pub fn reason(&self) -> Option<String> {
        let Counts { skipped, failed, total, .. } = self.counts;
        match self.hold {
            _ if self.part_status.is_some() => self.reason.clone(),
            Hold::CutShort if skipped > 0 && failed > 0 && self.pacing().is_some_and(|pacing| pacing.failhard) => {
                Some(format!("the batch stopped at a failure, and never ran on {skipped} of its {total} minions"))
            }
            Hold::Lapsed if self.is_our_batch() => {
                Some("the batch seems to have been cut short: no further wave came, and none will be sent".into())
            }
            Hold::CutShort if skipped > 0 => {
                Some(format!("the batch was interrupted, and never ran on {skipped} of its {total} minions"))
            }
            _ => self.reason.clone(),
        }
    }

    /// A minion can also be set up to make only dry runs, and then its steps are all that shows it. But one state of
    /// a real run can be a test too, so every minion must show it.
    pub fn is_dry_run(&self) -> bool {
        let Counts { changed, would_change, succeeded, failed, .. } = self.counts;
        self.asks_for_dry_run.unwrap_or(would_change > 0 && would_change >= succeeded + failed) && changed == 0
    }

    /// What the call itself says. One minion's return says nothing of what another did.
    pub fn declared_dry_run(&self) -> Option<bool> {
        self.asks_for_dry_run.filter(|_| !self.is_dry_run_by_return)
    }

    /// Whether `published_at` is when it began, and not merely when we first heard of it.
    pub fn has_known_start(&self) -> bool {
        self.is_announced() || self.reported_end.is_some()
    }

    /// None while it runs, and if its start or its end was not seen.
    pub fn duration(&self) -> Option<Duration> {
        Some(self.finished_at?.since(self.published_at)).filter(|_| self.has_known_start() && !self.recovered)
    }

    /// The job's own deadline, apart from those of its minions.
    pub fn deadline(&self) -> Option<ClockTime> {
        match self.hold {
            _ if self.origin.is_none() => {
                Some(self.announcement_due.unwrap_or(ClockTime(self.published_at + ANNOUNCEMENT_WAIT)))
            }
            _ if self.gathering_until.is_some() => self.gathering_until,
            Hold::Open if self.counts.running == 0 && self.expects_more() => {
                // The source may wait that long for a minion that has died, before it sends our batch's next wave.
                let stall = if self.is_our_batch() { self.timeout } else { Duration::ZERO };
                Some(self.quiet_since + self.wave_pause.unwrap_or_default() + stall + self.timeout)
            }
            _ => None,
        }
    }

    /// All minions of our own batch are known, so it ends with them even if nothing closes it.
    fn expects_more(&self) -> bool {
        !self.is_our_batch() || self.counts.awaited() > 0
    }

    pub fn is_our_batch(&self) -> bool {
        self.batch.as_ref().is_some_and(|batch| batch.is_ours)
    }

    pub fn pacing(&self) -> Option<Pacing> {
        self.batch.as_ref()?.pacing
    }

    /// Whether its source has ever said that more minions may follow, or has closed it.
    pub fn was_held_open(&self) -> bool {
        self.hold != Hold::None
    }

    pub fn is_open(&self) -> bool {
        matches!(self.hold, Hold::Open | Hold::Lapsed)
    }

    pub fn is_announced(&self) -> bool {
        self.origin == Some(Origin::Announced)
    }

    /// Whether `change` can affect minions that it does not name.
    pub fn needs_all_minions(&self, change: &Change) -> bool {
        match change {
            Change::Announced(announcement) => !self.is_announced() || announcement.all_were_asked,
            Change::Closed { .. } => true,
            Change::Managed(_) => !self.has_managed_minions,
            _ => false,
        }
    }
}
