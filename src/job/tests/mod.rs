//! The state machine against the contract: by example in `rules`, and under any order in `properties`.

mod properties;
mod rules;

use std::time::Duration;

use serde_json::Value;

use super::testing::*;
use super::*;

/// One job and a clock.
#[derive(Clone)]
struct Run {
    machine: Machine,
    now: Now,
    events: Vec<Event>,
}

impl Run {
    fn new(changes: impl IntoIterator<Item = Change>) -> Self {
        let (jid, now) = (Jid::lossy("j"), at(Time::from_millis(1_000_000)));
        let report = Report::new(jid.clone(), announced(""));
        let (machine, _) = Machine::begin(&jid, &report, &SourceKind::Salt.into(), TIMEOUT, now).unwrap();
        let mut run = Self { machine, now, events: Vec::new() };
        for change in changes {
            run.apply(&change);
        }
        run
    }

    /// The events that `change` made, in brief.
    fn apply(&mut self, change: &Change) -> Vec<String> {
        let effect = self.machine.apply(change, self.now);
        self.record(effect)
    }

    fn wait(&mut self, seconds: u64) -> Vec<String> {
        let time = Duration::from_secs(seconds);
        self.now = Now { wall: self.now.wall + time, clock: self.now.clock + time, ..self.now };
        let mut events = Vec::new();
        // A minion's timeout can make the job's own deadline due, which the journal sees in its next round.
        for _ in 0..3 {
            let effect = self.machine.expire(self.now.clock, self.now);
            events.extend(self.record(effect));
        }
        events
    }

    /// The source is down for an hour.
    fn outage(&mut self) {
        self.now.wall = self.now.wall + Duration::from_secs(3600);
        self.now.outages += 1;
    }

    fn record(&mut self, effect: Effect) -> Vec<String> {
        let briefs = effect.events.iter().map(brief).collect();
        self.events.extend(effect.events);
        briefs
    }

    fn minion(&self, name: &str) -> &Minion {
        &self.machine.minions[&id(name)]
    }

    fn status(&self) -> JobStatus {
        self.machine.job.status()
    }
}

/// Such as `minion-returned a succeeded late`.
fn brief(event: &Event) -> String {
    let json = serde_json::to_value(event).unwrap();
    let values = ["minion", "status", "cause", "evidence"].into_iter().filter_map(|key| json[key].as_str());
    let flags = ["late", "unexpected", "revised"].into_iter().filter(|&key| json[key] == Value::Bool(true));
    [event.body.kind().as_str()].into_iter().chain(values).chain(flags).collect::<Vec<_>>().join(" ")
}
