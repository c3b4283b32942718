use std::collections::BTreeMap;

use proptest::prelude::*;

use super::*;

/// The contract's rule for a job that nobody holds open or judges, written out apart from the machine's.
fn expected_status(statuses: &[MinionStatus]) -> JobStatus {
    use MinionStatus::*;
    let any = |wanted: &[MinionStatus]| statuses.iter().any(|status| wanted.contains(status));
    match () {
        () if any(&[Pending, Running]) => JobStatus::Running,
        () if any(&[Failed, Blocked, Killed]) => JobStatus::Failed,
        () if any(&[TimedOut]) => JobStatus::TimedOut,
        () if any(&[Succeeded]) => JobStatus::Succeeded,
        () => JobStatus::NoTargets,
    }
}

fn check_state(run: &Run) {
    let Machine { job, minions, .. } = &run.machine;
    let mut counts = Counts::default();
    for minion in minions.values() {
        counts.add(minion.counted());
        let needs_reason = !minion.status.is_awaited() && minion.status != MinionStatus::Succeeded;
        assert_eq!(minion.reason.is_some(), needs_reason, "{minion:?}");
        assert_eq!(minion.cause.is_some(), minion.status == MinionStatus::TimedOut, "{minion:?}");
        assert_eq!(minion.deadline.is_some(), minion.status.is_awaited() && !minion.awaits_turn(), "{minion:?}");
    }
    assert_eq!(job.counts, counts);
    assert_eq!(job.finished_at.is_some(), job.status() != JobStatus::Running);

    let finishes: Vec<_> = (run.events.iter())
        .filter_map(|event| match event.body {
            EventBody::Finished { status, counts, revised, .. } => Some((status, counts, revised)),
            _ => None,
        })
        .collect();
    assert!(finishes.iter().enumerate().all(|(index, finish)| finish.2 == (index > 0)));
    if job.status() != JobStatus::Running {
        assert_eq!(finishes.last().map(|finish| (finish.0, finish.1)), Some((job.status(), counts)));
    }
    if job.origin.is_some() && matches!(job.hold, record::Hold::None | record::Hold::Closed) {
        assert_eq!(job.status(), expected_status(&minions.values().map(|minion| minion.status).collect::<Vec<_>>()));
    }
}

fn check_moves_forward(before: &Run, after: &Run) {
    for (id, old) in &before.machine.minions {
        let new = &after.machine.minions[id];
        let is_allowed = match old.status {
            status if status == new.status => true,
            MinionStatus::Pending => true,
            MinionStatus::Running => !matches!(new.status, MinionStatus::Pending | MinionStatus::Skipped),
            MinionStatus::TimedOut => {
                new.status == MinionStatus::Killed || (new.late && new.status != MinionStatus::Pending)
            }
            MinionStatus::Killed | MinionStatus::Skipped => new.has_returned() && new.late,
            MinionStatus::Succeeded | MinionStatus::Failed | MinionStatus::Blocked => false,
        };
        assert!(is_allowed, "{old:?} became {new:?}");
    }
}

/// What one consistent history of a job reports, and how each minion really ended.
fn history() -> impl Strategy<Value = (Vec<Change>, BTreeMap<MinionId, (MinionStatus, bool)>)> {
    let part = (any::<bool>(), any::<bool>(), 0..=3u64, prop::option::of(0..=2i64), prop::bool::weighted(0.2));
    (prop::collection::vec(part, 0..5), any::<bool>()).prop_map(|(parts, in_waves)| {
        let (mut changes, mut ends, mut listed) = (Vec::new(), BTreeMap::new(), Vec::new());
        for (index, (is_listed, starts, steps, retcode, is_killed)) in parts.into_iter().enumerate() {
            let name = format!("m{index}");
            let before = changes.len();
            changes.extend(starts.then(|| started(&name)));
            changes.extend((1..=steps).map(|done| progressed(&name, done)));
            changes.extend(retcode.map(|retcode| returned(&name, retcode)));
            changes.extend(is_killed.then(|| killed(&name)));
            let status = match retcode {
                Some(0) => MinionStatus::Succeeded,
                Some(_) => MinionStatus::Failed,
                None if is_killed => MinionStatus::Killed,
                None => MinionStatus::TimedOut,
            };
            if is_listed || changes.len() > before {
                ends.insert(id(&name), (status, !is_listed));
            }
            listed.extend(is_listed.then_some(name));
        }
        if in_waves {
            changes.push(Change::Announced(Announcement { open: true, ..listing("") }));
            changes.extend(listed.iter().map(|name| announced(name)));
            changes.push(closed(None));
        } else {
            changes.push(announced(&listed.join(" ")));
        }
        (changes, ends)
    })
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_reports_in_any_order_keep_the_contract(inputs in prop::collection::vec(any_input(), 0..40)) {
        let mut run = Run::new([]);
        for input in &inputs {
            let before = run.clone();
            match input {
                Input::Wait(time) => drop(run.wait(time.as_secs())),
                Input::Report(change) => {
                    run.apply(change);
                    let mut again = run.clone();
                    let effect = again.machine.apply(change, again.now);
                    prop_assert!(!effect.news && effect.events.is_empty(), "a repeat was news: {effect:?}");
                    prop_assert_eq!((&again.machine.job, &again.machine.minions), (&run.machine.job, &run.machine.minions));
                }
            }
            check_state(&run);
            check_moves_forward(&before, &run);
            if run.events.len() > before.events.len() {
                prop_assert_eq!(run.events.last().unwrap().job_status, run.status());
            }
        }

        // Every minion gets an end, and silence is never success.
        run.wait(3 * TIMEOUT.as_secs());
        check_state(&run);
        prop_assert_ne!(run.status(), JobStatus::Running);
        for minion in run.machine.minions.values() {
            prop_assert!(!minion.status.is_awaited(), "{minion:?}");
            prop_assert!(minion.status != MinionStatus::Succeeded || minion.has_returned());
        }
    }

    #[test]
    fn the_outcome_does_not_depend_on_order_repetition_or_delay((changes, ends) in history(), seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut reports: Vec<_> = changes.iter().flat_map(|change| vec![change; random.usize(1..=3)]).collect();
        random.shuffle(&mut reports);
        let mut run = Run::new([]);
        for change in reports {
            run.apply(change);
            run.wait(random.choice([0, 0, 0, 3, 61]).unwrap());
        }
        run.wait(TIMEOUT.as_secs());

        let Machine { job, minions, .. } = &run.machine;
        let found: BTreeMap<_, _> = minions.iter().map(|(id, one)| (id.clone(), (one.status, one.is_unexpected(job)))).collect();
        prop_assert_eq!(&found, &ends);
        prop_assert_eq!(run.status(), expected_status(&ends.values().map(|end| end.0).collect::<Vec<_>>()));
        let returns = run.events.iter().filter(|event| event.body.kind() == EventType::MinionReturned).count();
        prop_assert_eq!(returns, changes.iter().filter(|change| matches!(change, Change::Returned(..))).count());
    }
}
