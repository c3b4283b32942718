//! A minion that is expected to run a function again, and what is recorded if it does not.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::transition::{Effect, Transition};
use super::{
    Announcement, Call, ClockTime, EventBody, Jid, MAX_TIMEOUT, Machine, MinionId, MinionStatus, Now, Time, text,
};

/// Each minion's expectation holds a copy of the arguments, so long ones are left to the job.
const COPIED_ARG_LIMIT: usize = 1024;

/// It outlives the job that set it, which retention may remove long before the next run is due.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expectation {
    pub minion: MinionId,
    pub fun: String,
    /// The job that set it.
    pub last_run: Jid,
    pub set_at: Time,
    /// Zero ends the expectation: it replaces the earlier one, is due at once, and records nothing.
    pub within: Duration,
    pub deadline: ClockTime,
    user: Option<String>,
    /// None if they were too long.
    arg: Option<Box<RawValue>>,
}

impl Expectation {
    /// Leaves room for a yearly job and a generous grace period.
    pub const LONGEST: Duration = MAX_TIMEOUT.saturating_mul(4);

    /// What is known of the call once its job has gone.
    pub fn call(&self) -> Call {
        let call = Call::new(&self.fun, &[], String::new(), self.user.clone());
        Call { arg: self.arg.clone().unwrap_or(call.arg), altered: true, ..call }
    }

    /// How long the source's clock has stood still since this was set.
    pub fn clock_stopped_for(&self, now: Now) -> Duration {
        now.wall_time_of(self.deadline).since(self.set_at + self.within)
    }

    /// `outage` is for how long no report could be taken meanwhile.
    pub fn reason(&self, outage: Duration) -> String {
        let Self { within, last_run, .. } = self;
        let missed = format!("the next run did not begin within {} of job {last_run}", text::duration(*within));
        if outage.is_zero() {
            return missed;
        }
        format!("{missed}; jobtide was down for {} meanwhile, and may have missed it", text::duration(outage))
    }
}

impl Machine {
    /// The expectations that an announcement sets, once it has been applied.
    ///
    /// A job sets one only once for each minion. So a repeat neither moves the deadline, nor brings back an expectation
    /// that has fired or was ended.
    pub fn expect_next(&mut self, announcement: &Announcement, now: Now) -> Vec<Expectation> {
        let (Some(within), Some(call)) = (announcement.expect_next, &self.call) else { return Vec::new() };
        let mut expectations = Vec::new();
        for id in &announcement.minions {
            let Some(minion) = self.minions.get_mut(id) else { continue };
            let earlier = minion.expect_next;
            if earlier.is_some_and(|earlier| earlier.is_zero() || !within.is_zero()) {
                continue;
            }
            minion.expect_next = Some(within);
            expectations.push(Expectation {
                minion: id.clone(),
                fun: call.fun.to_string(),
                last_run: self.job.jid.clone(),
                set_at: now.wall,
                within,
                deadline: now.clock + within,
                user: call.user.clone(),
                arg: (call.arg.get().len() <= COPIED_ARG_LIMIT).then(|| call.arg.clone()),
            });
        }
        expectations
    }

    /// Times these minions out, each with its reason, in the job that stands for their missed run.
    pub fn miss(&mut self, absent: Vec<(MinionId, String)>, now: Now) -> Effect {
        let mut next = Transition::new(self, now);
        for (id, reason) in absent {
            let cause = next.update_known(&id, |minion, job| {
                // Someone may have pushed a job of their own under this jid.
                (minion.status == MinionStatus::Pending).then(|| {
                    let (cause, _) = minion.time_out(job, now.wall);
                    minion.reason = Some(reason.clone());
                    cause
                })
            });
            if let Some(cause) = cause.flatten() {
                next.emit(EventBody::TimedOut { minion: id, cause, reason });
            }
        }
        next.settle()
    }
}
