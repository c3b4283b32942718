//! The journal on a real store, with a clock of the test's own.

mod fleet;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::batch::WriteBatch;
use super::uptime::{Pause, PauseCause};
use super::*;
use crate::job::SourceKind::{Puppet, Push, Salt};
use crate::job::testing::*;
use crate::job::{Change, Effect, Jid, JobStatus, Machine, OutageCause};
use crate::query::{MinionRange, View};
use crate::store::testing::TestStore;
use crate::store::{EventRange, MinionFilter};

struct Bench {
    store: TestStore,
    settings: JournalSettings,
    now: Time,
}

impl Bench {
    fn new(configured: &[SourceKind]) -> Self {
        let settings = JournalSettings {
            job_timeout: TIMEOUT,
            configured: configured.iter().map(|&kind| kind.into()).collect(),
            node: Node(1),
            is_single_node: true,
            retention: Retention { age: Duration::from_secs(3600), bytes: None },
            root: String::new(),
            policies: crate::source::list::policies(),
            asks_for_dry_run: crate::source::list::asks_for_dry_run,
            has_limited_readers: |_| Ok(false),
            redaction: Default::default(),
            output_limit: 1 << 20,
            output_signal: Default::default(),
            fleet: FleetSettings { read_call: crate::source::list::read_call, full_run_funs: None, expect_every: None },
            metrics: Default::default(),
        };
        let bench = Self { store: TestStore::new(), settings, now: Time::from_millis(1_000_000) };
        bench.start();
        bench
    }

    fn start(&self) {
        let pause = Pause { since: Time::default(), cause: PauseCause::NotRunning, is_ongoing: false };
        self.write(|batch| {
            batch.record_pause(pause).unwrap();
            batch.resume().unwrap();
        });
    }

    /// No report is taken for this long.
    fn freeze(&mut self, time: Duration) {
        let pause = Pause { since: self.now, cause: PauseCause::Frozen, is_ongoing: false };
        self.advance(time);
        self.write(|batch| batch.record_pause(pause).unwrap());
    }

    fn advance(&mut self, time: Duration) {
        self.now = self.now + time;
    }

    fn change_salt(&self, change: ConnectionChange) {
        self.submit(&Submission::ConnectionChange(Salt.into(), change)).unwrap();
    }

    fn salt_is_up(&self) {
        self.change_salt(ConnectionChange::Up { at: self.now });
    }

    fn salt_has_caught_up(&self) {
        self.submit(&Submission::CaughtUp(Salt.into(), self.now)).unwrap();
    }

    fn write<T>(&self, work: impl FnOnce(&mut WriteBatch<'_>) -> T) -> T {
        let mut batch = WriteBatch::begin(self.store.write().unwrap(), &self.settings, self.now).unwrap();
        let result = work(&mut batch);
        batch.commit(&Default::default()).unwrap();
        result
    }

    fn submit(&self, submission: &Submission) -> Result<Receipt, Refusal> {
        self.write(|batch| batch.submit(&[submission]).unwrap().remove(0))
    }

    fn report(&self, source: SourceKind, jid: &str, changes: impl IntoIterator<Item = Change>) {
        self.submit(&reports(source, jid, changes)).unwrap();
    }

    fn wait(&mut self, time: Duration) {
        self.advance(time);
        for _ in 0..3 {
            self.write(|batch| batch.expire(self.now).unwrap());
        }
    }

    fn job(&self, jid: &str) -> Value {
        let store = self.store.read().unwrap();
        let job = View::of_everything(&store).job(&Jid::lossy(jid)).unwrap();
        json!(job.map(|job| job.with_minions(&MinionRange::default(), "").unwrap()))
    }

    fn events_after(&self, after: Seq) -> Vec<Value> {
        let query = EventRange { after, job: None, max_events: usize::MAX, max_bytes: usize::MAX };
        let (events, _) = self.store.read().unwrap().events(&query).unwrap();
        events.iter().map(|event| serde_json::from_str(&event.json).unwrap()).collect()
    }
}

fn reports(source: SourceKind, jid: &str, changes: impl IntoIterator<Item = Change>) -> Submission {
    Submission::Reports(source.into(), changes.into_iter().map(|change| Report::new(Jid::lossy(jid), change)).collect())
}

/// What a client knows, from nothing but the wire format.
#[derive(Debug, Default, PartialEq)]
struct Knowledge {
    status: Value,
    minions: BTreeMap<String, BTreeMap<&'static str, Value>>,
}

impl Knowledge {
    const FIELDS: [&str; 9] = ["status", "changed", "reason", "retcode", "cause", "late", "step", "done", "total"];

    fn of_snapshot(job: &Value) -> Self {
        let mut knowledge = Self { status: job["status"].clone(), ..Self::default() };
        for row in job["minions"].as_array().into_iter().flatten() {
            knowledge.set(&row["minion"], row, &Self::FIELDS);
        }
        knowledge
    }

    fn set(&mut self, minion: &Value, from: &Value, fields: &[&'static str]) {
        let row = self
            .minions
            .entry(minion.as_str().unwrap().into())
            .or_insert_with(|| [("status", json!("pending"))].into());
        row.extend(fields.iter().map(|&field| (field, from[field].clone())));
        row.retain(|_, value| !matches!(value, Value::Null | Value::Bool(false)));
    }

    fn apply(&mut self, mut event: Value) {
        self.status = event["job_status"].clone();
        let fields: &[_] = match event["type"].as_str().unwrap() {
            "published" => {
                for name in event["minions"].as_array().unwrap() {
                    self.set(name, &event, &[]);
                }
                return;
            }
            "minion-started" => {
                event["status"] = json!("running");
                &["status", "reason", "cause", "late"]
            }
            "timed-out" => {
                event["status"] = json!("timed-out");
                &["status", "reason", "cause"]
            }
            "minion-progress" => &["step", "done", "total"],
            "minion-returned" => &["status", "changed", "reason", "retcode", "cause", "late"],
            "minion-stopped" => &["status", "reason", "cause"],
            _ => return,
        };
        self.set(&event["minion"], &event, fields);
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn a_snapshot_plus_the_stream_from_its_cursor_equals_a_later_snapshot(
        groups in prop::collection::vec(prop::collection::vec(any_input(), 1..4), 1..14),
    ) {
        let mut bench = Bench::new(&[]);
        bench.report(Push, "j", [started("a")]);
        // The same job with every minion at hand: loading only some must make no difference.
        let first = Report::new(Jid::lossy("j"), started("a"));
        let (mut whole, _) = Machine::begin(&first.jid, &first, &Push.into(), TIMEOUT, at(bench.now)).unwrap();
        let mut next_seq = 1;
        let mut mark = |effect: Effect, whole: &mut Machine| {
            whole.mark(&effect.events, next_seq);
            next_seq += effect.events.len() as u64;
        };
        mark(whole.apply(&first.change, at(bench.now)), &mut whole);

        let mut snapshots = vec![bench.job("j")];
        for group in groups {
            let (mut changes, mut pause) = (Vec::new(), Duration::ZERO);
            for input in group {
                match input {
                    Input::Report(change) => changes.push(change),
                    Input::Wait(time) => pause += time,
                }
            }
            for change in &changes {
                mark(whole.apply(change, at(bench.now)), &mut whole);
            }
            bench.report(Push, "j", changes);
            if !pause.is_zero() {
                bench.wait(pause);
                for _ in 0..3 {
                    mark(whole.expire(at(bench.now).clock, at(bench.now)), &mut whole);
                }
            }
            snapshots.push(bench.job("j"));
        }

        let latest = Knowledge::of_snapshot(&bench.job("j"));
        for snapshot in &snapshots {
            let cursor: Cursor = snapshot["cursor"].as_str().unwrap().parse().unwrap();
            let mut knowledge = Knowledge::of_snapshot(snapshot);
            for (event, seq) in bench.events_after(cursor.seq).into_iter().zip(cursor.seq + 1..) {
                prop_assert_eq!(&event["seq"], seq);
                knowledge.apply(event);
            }
            prop_assert_eq!(&knowledge, &latest);
        }

        let store = bench.store.read().unwrap();
        let stored = store.job(&first.jid).unwrap().unwrap();
        whole.job.profile.clone_from(&stored.job.profile);
        prop_assert_eq!(stored.job, whole.job);
        prop_assert_eq!(BTreeMap::from_iter(store.minions(stored.key, &MinionFilter::default()).unwrap()), whole.minions);
    }
}

#[test]
fn a_jid_belongs_to_the_first_source_that_uses_it() {
    let bench = Bench::new(&[]);
    bench.report(Push, "p", [announced("a")]);
    bench.report(Salt, "p", [announced("b"), returned("b", 1)]);
    bench.report(Puppet, "p", [returned("a", 0)]);
    assert_eq!([&bench.job("p")["status"], &bench.job("salt:p")["status"]], ["succeeded", "failed"]);
    let refusal = bench.submit(&reports(Push, "salt:p", [started("a")])).unwrap_err();
    assert_eq!(refusal, Refusal::Taken { jid: Jid::lossy("salt:p"), owner: Salt });
}

#[test]
fn a_refused_submission_leaves_no_trace_and_spares_its_neighbours() {
    let bench = Bench::new(&[]);
    bench.report(Salt, "s", [announced("a")]);
    let half_good = ["new", "s"].map(|jid| Report::new(Jid::lossy(jid), announced("a")));
    let submissions = [Submission::Reports(Push.into(), half_good.into()), reports(Push, "ok", [announced("a")])];
    let answers = bench.write(|batch| batch.submit(&submissions.each_ref()).unwrap());
    assert_eq!(answers.iter().map(Result::is_ok).collect::<Vec<_>>(), [false, true]);
    assert!(bench.job("new").is_null() && bench.job("ok").is_object());
}

#[test]
fn deadlines_wait_while_their_source_is_down() {
    let mut bench = Bench::new(&[Salt]);
    bench.salt_is_up();
    bench.report(Salt, "salt", [announced("a")]);
    bench.report(Push, "push", [announced("a")]);
    bench.wait(TIMEOUT / 2);
    bench.change_salt(ConnectionChange::Down { at: bench.now, reason: OutageCause::Other("gone".into()) });
    bench.wait(TIMEOUT * 10);
    assert_eq!([&bench.job("salt")["status"], &bench.job("push")["status"]], ["running", "timed-out"]);

    bench.salt_is_up();
    bench.salt_has_caught_up();
    bench.advance(TIMEOUT / 2 - Duration::from_secs(1));
    bench.salt_is_up();
    bench.wait(Duration::ZERO);
    assert_eq!(bench.job("salt")["status"], "running");

    // Overdue, but its return may be in the source's backlog.
    bench.wait(TIMEOUT);
    assert_eq!(bench.job("salt")["status"], "running");
    bench.salt_is_up();
    bench.wait(Duration::ZERO);
    assert_eq!(bench.job("salt")["status"], "timed-out");
    assert_eq!(bench.job("salt")["gaps"][0]["reason"], "gone");
}

#[test]
fn our_own_downtime_does_not_count_against_those_who_push() {
    let mut bench = Bench::new(&[]);
    bench.report(Push, "j", [announced("a")]);
    bench.advance(TIMEOUT * 10);
    bench.start();
    assert_eq!(bench.job("j")["gaps"][0]["reason"], "jobtide was not running");
    bench.wait(TIMEOUT / 2);
    assert_eq!(bench.job("j")["status"], "running");
    bench.wait(TIMEOUT / 2);
    assert_eq!(bench.job("j")["status"], "timed-out");
}

#[test]
fn jobs_of_a_source_that_is_no_longer_configured_still_end() {
    let mut bench = Bench::new(&[Salt]);
    bench.report(Salt, "j", [announced("a")]);
    bench.settings.configured.clear();
    bench.start();
    bench.wait(TIMEOUT);
    assert_eq!(bench.job("j")["status"], "timed-out");
}

#[test]
fn retention_is_one_nodes_until_its_lease_lapses_and_spares_a_job_that_still_awaits_a_minion() {
    let mut bench = Bench::new(&[]);
    let judged = closed(Some(JobStatus::Failed));
    bench.report(Push, "done", [announced("a"), returned("a", 0)]);
    bench.report(Push, "awaits", [announced("a"), started("a"), judged]);
    bench.settings.is_single_node = false;
    let mut kept_after = |node, seconds| {
        bench.settings.node = Node(node);
        bench.advance(Duration::from_secs(seconds));
        while bench.write(|batch| batch.heartbeat().unwrap()) {}
        ["done", "awaits"].map(|jid| bench.job(jid).is_object())
    };
    assert_eq!(kept_after(1, 3599), [true, true]);
    assert_eq!(kept_after(2, 2), [true, true]);
    assert_eq!(kept_after(2, 10), [false, true]);
}

#[test]
fn a_node_that_joins_others_lists_no_gap() {
    let mut bench = Bench::new(&[]);
    bench.report(Push, "j", [announced("a")]);
    bench.settings.is_single_node = false;
    bench.advance(Duration::from_secs(2));
    bench.start();
    assert_eq!(bench.job("j")["gaps"], json!([]));
}

#[test]
fn a_pause_that_two_nodes_both_record_is_left_out_once() {
    let mut bench = Bench::new(&[]);
    bench.settings.is_single_node = false;
    bench.report(Push, "j", [announced("a")]);
    let began = bench.now;
    for _ in 0..2 {
        bench.now = began;
        bench.freeze(TIMEOUT * 10);
    }
    let job = bench.job("j");
    assert_eq!(job["minions"][0]["deadline"], json!(bench.now + TIMEOUT));
    assert_eq!(job["gaps"].as_array().unwrap().len(), 1);
}

#[test]
fn an_outage_rewrites_no_minion() {
    let mut bench = Bench::new(&[Salt]);
    bench.salt_is_up();
    bench.report(Salt, "salt", [announced("a")]);
    bench.report(Push, "push", [announced("a")]);
    let stored = |bench: &Bench| {
        let store = bench.store.read().unwrap();
        let minions = |jid| store.minions(store.job(&Jid::lossy(jid)).unwrap().unwrap().key, &MinionFilter::default());
        ["salt", "push"].map(|jid| minions(jid).unwrap())
    };
    let before = stored(&bench);
    bench.freeze(TIMEOUT * 10);
    bench.advance(TIMEOUT * 10);
    bench.start();
    bench.salt_is_up();
    assert_eq!(stored(&bench), before);
    for jid in ["salt", "push"] {
        assert_eq!(bench.job(jid)["minions"][0]["deadline"], json!(bench.now + TIMEOUT), "{jid}");
    }
}

#[test]
fn a_job_first_heard_of_during_an_outage_has_its_whole_timeout_after_it() {
    let mut bench = Bench::new(&[Salt]);
    bench.advance(TIMEOUT * 5);
    bench.report(Salt, "j", [announced("a")]);
    bench.advance(TIMEOUT * 5);
    bench.salt_is_up();
    assert_eq!(bench.job("j")["minions"][0]["deadline"], json!(bench.now + TIMEOUT));
}

#[test]
fn after_an_outage_salts_deadlines_wait_for_the_job_cache() {
    let mut bench = Bench::new(&[Salt]);
    bench.salt_is_up();
    bench.report(Salt, "j", [announced("a")]);
    bench.advance(TIMEOUT);
    bench.start();
    bench.salt_is_up();
    bench.advance(TIMEOUT);
    bench.salt_is_up();
    bench.wait(Duration::ZERO);
    assert_eq!(bench.job("j")["status"], "running");
    bench.salt_has_caught_up();
    bench.wait(Duration::ZERO);
    assert_eq!(bench.job("j")["status"], "timed-out");
}
