//! Conditions, when runs arrive in any order and retention removes them.

use super::*;
use crate::job::{Announcement, Blocked, Evidence, Outcome, Step, StepStatus};
use crate::query::FleetRange;
use crate::store::{FleetFilter, FleetOrder, StepFilter};

const MINIONS: [&str; 2] = ["a", "b"];
const STEPS: [&str; 2] = ["x", "y"];

/// Jobs are named by their minutes, which are all before the bench's clock begins.
fn announce(minute: usize, fun: &str, is_dry_run: bool) -> Report {
    let call = Call { dry_run: Some(is_dry_run), ..Call::new(fun, &[], "*".into(), None) };
    let recovered_from = Some(Time::from_millis(minute as i64 * 1000));
    report(minute, Change::Announced(Announcement { call, recovered_from, ..listing("a b") }))
}

fn report(minute: usize, change: Change) -> Report {
    Report::new(Jid::lossy(&minute.to_string()), change)
}

fn with_steps(minion: &str, statuses: &[StepStatus]) -> Change {
    let step = |(id, &status): (&str, &StepStatus)| Step {
        id: id.into(),
        name: id.into(),
        status,
        changed: false,
        comment: String::new(),
        changes: json!({}),
        duration_ms: None,
    };
    outcome(minion, Outcome { steps: STEPS.into_iter().zip(statuses).map(step).collect(), ..Outcome::default() })
}

impl Bench {
    fn hear(&self, reports: impl IntoIterator<Item = Report>) {
        self.submit(&Submission::Reports(Salt.into(), reports.into_iter().collect())).unwrap();
    }

    fn run(&self, minute: usize, status: StepStatus) {
        let returns = MINIONS.map(|minion| report(minute, with_steps(minion, &[status])));
        self.hear([announce(minute, "state.highstate", false)].into_iter().chain(returns));
    }

    /// In the form of `expected`.
    fn stored(&self, minion: &str) -> Value {
        let store = self.store.read().unwrap();
        let (view, filter) = (View::of_everything(&store), FleetFilter::named(&id(minion)));
        let steps = StepFilter { minions: filter.clone(), statuses: None, skipped: 0, limit: 10, names: 1 };
        let steps = view.steps(&steps, |_| String::new()).unwrap().steps;
        let range = FleetRange { filter, conditions: None, order: FleetOrder::ByName { after: None }, limit: 1 };
        let one = json!(view.fleet(&range, |_| String::new()).unwrap().minions.pop());
        json!({
            "condition": one["condition"].as_str().unwrap_or("unknown"),
            "first": one["first_jid"],
            "last": one["last_run"]["jid"],
            "success": one["last_success"]["jid"],
            "steps": BTreeMap::from_iter(steps.iter().map(|step| (format!("{} {}", step.status, step.id), &step.first_jid))),
        })
    }

    /// Worked out afresh from the jobs' own views, latest first.
    fn expected(&self, minion: &str, jobs: usize) -> Value {
        struct Run {
            jid: String,
            condition: &'static str,
            is_success: bool,
            unmet: Vec<String>,
        }
        let mut runs = Vec::new();
        for jid in (0..jobs).rev().map(|minute| minute.to_string()) {
            let store = self.store.read().unwrap();
            let job = View::of_everything(&store).job(&Jid::lossy(&jid)).unwrap().unwrap();
            let (header, detail) =
                (job.header().unwrap(), job.minion_detail(&id(minion), Default::default()).unwrap().unwrap());
            let condition = match detail.row.status.as_str() {
                _ if header.fun != "state.highstate" => continue,
                "succeeded" if header.dry_run && detail.row.would_change => "drifted",
                "succeeded" => "ok",
                "failed" | "killed" => "failing",
                "timed-out" => "silent",
                _ => continue,
            };
            let unmet = detail.steps.iter().filter(|step| step.is_notable());
            let unmet = unmet.map(|step| format!("{} {}", step.status, step.id)).collect();
            runs.push(Run { jid, condition, is_success: condition == "ok" && !header.dry_run, unmet });
        }
        let began = |holds: &dyn Fn(&Run) -> bool| runs.iter().take_while(|run| holds(run)).last().map(|run| &run.jid);
        let condition = runs.first().map_or("unknown", |run| run.condition);
        let steps = runs.iter().take(1).flat_map(|run| &run.unmet);
        json!({
            "condition": condition,
            "first": began(&|run| run.condition == condition),
            "last": runs.first().map(|run| &run.jid),
            "success": runs.iter().find(|run| run.is_success).map(|run| &run.jid),
            "steps": BTreeMap::from_iter(steps.map(|step| (step, began(&|run| run.unmet.contains(step))))),
        })
    }
}

/// What may be heard of one minion in one job. Most fail in the first step, so that streaks are long.
fn any_changes(minion: &'static str) -> impl Strategy<Value = Vec<Change>> {
    use StepStatus::{Failed, Succeeded, WouldChange};
    let first = prop_oneof![14 => Just(Failed), 1 => Just(Succeeded), 1 => Just(WouldChange)];
    let second = prop::sample::select(&[Failed, Succeeded, WouldChange]);
    let blocked = Outcome { blocked: Some(Blocked::Queued), ..Outcome::default() };
    let end = prop_oneof![
        30 => (first, second).prop_map(move |(first, second)| Some(with_steps(minion, &[first, second]))),
        1 => Just(Some(outcome(minion, blocked))),
        1 => Just(Some(killed(minion))),
        1 => Just(None),
    ];
    let sign_of_life = prop::option::weighted(0.3, Just(Change::Started(id(minion), Evidence::Probe)));
    (sign_of_life, end).prop_map(|(sign_of_life, end)| sign_of_life.into_iter().chain(end).collect())
}

/// The reports of up to 30 jobs in any order, with the number of jobs. None lets every deadline pass.
fn any_arrivals() -> impl Strategy<Value = (usize, Vec<Option<Report>>)> {
    let fun = prop_oneof![6 => Just("state.highstate"), 1 => Just("state.sls")];
    let job = (fun, prop::bool::weighted(0.2), any_changes("a"), any_changes("b"));
    prop::collection::vec(job, 1..30).prop_flat_map(|jobs| {
        let mut arrivals = vec![None; 3];
        for (minute, (fun, is_dry_run, a, b)) in jobs.iter().cloned().enumerate() {
            arrivals.push(Some(announce(minute, fun, is_dry_run)));
            arrivals.extend(a.into_iter().chain(b).map(|change| Some(report(minute, change))));
        }
        (Just(jobs.len()), Just(arrivals).prop_shuffle())
    })
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn stored_conditions_equal_those_computed_afresh_for_any_order_of_arrival(
        (jobs, arrivals) in any_arrivals(),
        per_transaction in 1..8usize,
    ) {
        let mut bench = Bench::new(&[]);
        for together in arrivals.chunks(per_transaction) {
            bench.hear(together.iter().flatten().cloned());
            if together.iter().any(Option::is_none) {
                bench.wait(TIMEOUT);
            }
        }
        let events = bench.events_after(0);
        for minion in MINIONS {
            let stored = bench.stored(minion);
            prop_assert_eq!(&stored, &bench.expected(minion, jobs));
            let mut told = json!("unknown");
            for event in events.iter().filter(|event| event["type"] == "minion-condition" && event["minion"] == minion) {
                prop_assert_eq!(&event["previous"], &told);
                told = event["condition"].clone();
            }
            prop_assert_eq!(&told, &stored["condition"]);
        }
    }
}

/// It has failed in every other minute since minute 4, and the jobs before minute 20 are no longer kept.
fn long_streak() -> Bench {
    let mut bench = Bench::new(&[]);
    bench.run(2, StepStatus::Succeeded);
    for minute in (4..60).step_by(2) {
        if minute == 20 {
            bench.advance(bench.settings.retention.age * 2);
        }
        bench.run(minute, StepStatus::Failed);
    }
    while bench.write(|batch| batch.heartbeat().unwrap()) {}
    assert_eq!((bench.job("18").is_null(), bench.job("20").is_null()), (true, false));
    bench
}

fn failing_since(first: &str, success: &str) -> Value {
    json!({ "condition": "failing", "first": first, "last": "58", "success": success, "steps": { "failed x": first } })
}

#[test]
fn a_very_late_failure_leaves_a_streak_whose_start_is_no_longer_kept() {
    let bench = long_streak();
    for minute in [25, 1] {
        bench.run(minute, StepStatus::Failed);
        assert_eq!(bench.stored("a"), failing_since("4", "2"), "after {minute}");
    }
}

#[test]
fn a_very_late_success_breaks_that_streak() {
    let bench = long_streak();
    bench.run(25, StepStatus::Succeeded);
    assert_eq!(bench.stored("a"), failing_since("26", "25"));
}
