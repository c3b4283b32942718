use serde_json::json;

use super::*;

const NOTHING: [&str; 0] = [];

fn step(id: &str, status: StepStatus) -> Step {
    let (changes, duration_ms) = (json!({}), None);
    Step { id: id.into(), name: id.into(), status, changed: false, comment: "why".into(), changes, duration_ms }
}

#[test]
fn a_quick_job_has_no_invented_start() {
    let mut run = Run::new([announced("a")]);
    assert_eq!(run.apply(&returned("a", 0)), ["minion-returned a succeeded", "finished succeeded"]);
    assert_eq!(run.events[1].job_status, JobStatus::Succeeded);
}

#[test]
fn progress_is_evidence_of_a_start_and_never_goes_back() {
    let mut run = Run::new([announced("a")]);
    assert_eq!(run.apply(&progressed("a", 2)), ["minion-started a progress", "minion-progress a"]);
    assert_eq!(run.apply(&progressed("a", 1)), NOTHING);
    assert_eq!(run.minion("a").progress.as_ref().unwrap().to_string(), "2/3 step-2");
}

#[test]
fn progress_that_only_names_a_step_is_news_once() {
    let named = |step: &str| Change::Progressed(id("a"), Progress { step: Some(step.into()), ..Progress::default() });
    let mut run = Run::new([announced("a"), progressed("a", 1), named("x")]);
    assert_eq!(run.apply(&named("y")), ["minion-progress a"]);
    assert_eq!(run.apply(&named("x")), NOTHING);
    assert_eq!(run.minion("a").progress.as_ref().unwrap().to_string(), "1/3 y");
}

#[test]
fn a_deadline_runs_from_when_the_minion_was_last_heard() {
    let mut run = Run::new([announced("a b"), started("a")]);
    run.wait(40);
    assert_eq!(run.apply(&started("a")), NOTHING);
    assert_eq!(run.apply(&announced("a b")), NOTHING);
    assert_eq!(run.wait(20), ["timed-out b silent"]);
    assert_eq!(run.wait(39), NOTHING);
    assert_eq!(run.wait(1), ["timed-out a silent", "finished timed-out"]);
}

#[test]
fn late_return_replaces_timeout() {
    let mut run = Run::new([announced("a")]);
    run.wait(60);
    assert_eq!(run.apply(&returned("a", 0)), ["minion-returned a succeeded late", "finished succeeded revised"]);
    assert_eq!((run.minion("a").cause, &run.minion("a").reason), (None, &None));
}

#[test]
fn late_sign_of_life_reopens_the_job_which_then_finishes_again() {
    let mut run = Run::new([announced("a")]);
    run.wait(60);
    assert_eq!(run.apply(&started("a")), ["minion-started a reported late"]);
    assert_eq!((run.status(), run.machine.job.finished_at), (JobStatus::Running, None));
    assert_eq!(run.wait(60), ["timed-out a silent", "finished timed-out revised"]);
}

#[test]
fn repeated_progress_is_a_sign_of_life() {
    let mut run = Run::new([announced("a"), progressed("a", 1)]);
    run.wait(60);
    assert_eq!(run.apply(&progressed("a", 1)), ["minion-started a progress late"]);
}

#[test]
fn a_job_stays_running_while_other_masters_may_list_minions() {
    let mut run = Run::new([Change::Announced(Announcement { gather: Some(Duration::from_secs(5)), ..listing("") })]);
    assert_eq!(run.wait(4), NOTHING);
    run.apply(&announced("a"));
    assert_eq!(run.apply(&returned("a", 0)), ["minion-returned a succeeded"]);
    assert_eq!(run.wait(1), ["finished succeeded"]);
}

#[test]
fn a_recovered_return_replaces_only_one_that_was_cut() {
    let with = |value: &str, is_cut: bool, recovered| {
        let truncated = is_cut.then(|| "cut".into());
        outcome("a", Outcome { value: value.into(), truncated, recovered, ..Outcome::default() })
    };
    let mut run = Run::new([announced("a"), with("part", true, false)]);
    assert_eq!(run.machine.apply(&with("whole", false, true), run.now).returns[0].role, ReturnRole::Whole);
    assert_eq!((run.minion("a").recovered, &run.minion("a").truncated), (true, &None));
    for order in [[false, true], [true, false]] {
        let mut run = Run::new([announced("a"), with("one", false, order[0])]);
        assert!(!run.machine.apply(&with("the same, as cached", false, order[1]), run.now).news);
    }
}

#[test]
fn the_first_return_stands_and_a_different_one_is_kept_beside_it() {
    let mut run = Run::new([announced("a"), returned("a", 0)]);
    let effect = run.machine.apply(&returned("a", 1), run.now);
    assert!(effect.news && effect.events.is_empty());
    assert_eq!((effect.returns[0].role, effect.returns[0].ordinal), (ReturnRole::Other, 1));
    assert_eq!(run.minion("a").status, MinionStatus::Succeeded);
    assert!(!run.machine.apply(&returned("a", 1), run.now).news);
}

#[test]
fn a_return_is_the_same_whatever_the_order_of_its_keys() {
    let with = |value| outcome("a", Outcome { value, ..Outcome::default() });
    let mut run = Run::new([announced("a"), with(json!({ "x": 1, "y": [2] }))]);
    assert!(!run.machine.apply(&with(json!({ "y": [2], "x": 1 })), run.now).news);
}

#[test]
fn a_further_action_revises_the_status() {
    let action =
        |name, status| outcome("a", Outcome { steps: vec![step(name, status)], further: true, ..Outcome::default() });
    let mut run = Run::new([announced("a"), action("create", StepStatus::Succeeded)]);
    let events = run.apply(&action("delete", StepStatus::Failed));
    assert_eq!(events, ["minion-returned a failed", "finished failed revised"]);
    assert_eq!(run.apply(&action("create", StepStatus::Succeeded)), NOTHING);
}

#[test]
fn the_code_the_flag_or_any_step_makes_a_failure() {
    let fine = || Outcome { retcode: Some(0), success: Some(true), ..Outcome::default() };
    for (outcome, reason) in [
        (Outcome { retcode: Some(7), value: json!("out\nerr\n"), ..fine() }, Some("exit code 7: err")),
        (Outcome { success: Some(false), ..fine() }, Some("reported failure")),
        (Outcome { steps: vec![step("x", StepStatus::Failed)], ..fine() }, Some("x: why")),
        (Outcome { steps: vec![step("x", StepStatus::WouldChange)], ..fine() }, None),
    ] {
        let returned = Return::new(&id("a"), outcome);
        assert_eq!((returned.status == MinionStatus::Failed, returned.reason.as_deref()), (reason.is_some(), reason));
        assert!(!returned.changed);
    }
}

#[test]
fn blocked_and_killed_fail_the_job_and_outweigh_a_timeout() {
    let blocked = outcome("a", Outcome { blocked: Some(Blocked::By(Jid::lossy("other"))), ..Outcome::default() });
    for (end, status) in [(blocked, MinionStatus::Blocked), (killed("a"), MinionStatus::Killed)] {
        let mut run = Run::new([announced("a b"), end]);
        assert_eq!(run.wait(60), ["timed-out b silent", "finished failed"]);
        assert_eq!(run.minion("a").status, status);
    }
}

#[test]
fn a_return_outweighs_word_of_a_kill_in_either_order() {
    for changes in [[killed("a"), returned("a", 0)], [returned("a", 0), killed("a")]] {
        assert_eq!(Run::new([announced("a")].into_iter().chain(changes)).status(), JobStatus::Succeeded);
    }
}

#[test]
fn a_job_first_heard_of_through_a_minion_waits_two_seconds_for_its_announcement() {
    let mut run = Run::new([returned("a", 0)]);
    assert_eq!(run.wait(1), NOTHING);
    assert_eq!(run.clone().apply(&announced("a b")), ["published"]);
    assert_eq!(run.wait(1), ["published", "finished succeeded"]);
    assert_eq!(run.machine.job.origin, Some(Origin::PublishNotSeen));
    assert!(!run.minion("a").is_unexpected(&run.machine.job));
}

#[test]
fn a_late_announcement_brings_its_timeout_to_those_already_heard() {
    let mut run = Run::new([started("a")]);
    run.apply(&Change::Announced(Announcement { timeout: Some(Duration::from_secs(5)), ..listing("a") }));
    assert_eq!(run.wait(5), ["timed-out a silent", "finished timed-out"]);
}

#[test]
fn a_further_announcement_lists_only_those_added_and_reopens_the_job() {
    let mut run = Run::new([announced("a"), returned("a", 0)]);
    assert_eq!(run.apply(&announced("a b")), ["published"]);
    let published = serde_json::to_value(run.events.last().unwrap()).unwrap();
    assert_eq!((&published["minions"], &published["total"]), (&json!(["b"]), &json!(2)));
    assert_eq!(run.apply(&returned("b", 0)), ["minion-returned b succeeded", "finished succeeded revised"]);
}

#[test]
fn a_missing_minion_has_five_seconds_to_be_listed() {
    let mut run = Run::new([Change::Announced(Announcement { missing: ids("x y"), ..listing("") })]);
    run.wait(4);
    run.apply(&announced("y"));
    assert_eq!(run.wait(1), ["timed-out x missing"]);
}

#[test]
fn a_denial_makes_a_started_minion_lost_after_fifteen_seconds() {
    let mut run = Run::new([announced("a b c"), started("a"), started("b"), denied("a"), denied("b"), denied("c")]);
    run.wait(14);
    run.apply(&denied("a"));
    run.apply(&returned("b", 0));
    assert_eq!(run.wait(1), ["timed-out a lost"]);
    assert_eq!(run.minion("c").status, MinionStatus::Pending);
}

#[test]
fn two_unanswered_probes_make_a_minion_silent() {
    let mut run = Run::new([announced("a b"), probed("p1", "a b"), probed("p1", "a b")]);
    assert_eq!(run.wait(15), NOTHING);
    run.apply(&probed("p2", "a b"));
    run.apply(&Change::Started(id("b"), Evidence::Probe));
    assert_eq!(run.wait(10), ["timed-out a silent"]);
}

fn queued_run() -> Run {
    let queued = Change::Announced(Announcement { queued: true, ..listing("a") });
    Run::new([queued, Change::Started(id("a"), Evidence::StartEvent)])
}

#[test]
fn a_queued_minions_denial_is_a_sign_of_life_until_its_run_has_begun() {
    let mut run = queued_run();
    for _ in 0..3 {
        run.apply(&denied("a"));
        assert_eq!(run.wait(59), NOTHING);
    }
    run.apply(&progressed("a", 1));
    run.apply(&denied("a"));
    assert_eq!(run.wait(15), ["timed-out a lost", "finished timed-out"]);
}

#[test]
fn a_minion_that_restarted_is_no_longer_believed_to_be_queued() {
    let mut run = queued_run();
    run.wait(1);
    run.apply(&Change::Denied { minion: id("a"), restarted_at: Some(run.now.wall) });
    assert_eq!(run.wait(15), ["timed-out a lost", "finished timed-out"]);
}

fn batch() -> Change {
    Change::Announced(Announcement { later: ids("a b"), open: true, ..Announcement::default() })
}

#[test]
fn a_batch_minions_deadline_starts_with_its_wave() {
    let mut run = Run::new([batch(), announced("a")]);
    run.wait(50);
    assert_eq!(run.apply(&returned("a", 0)), ["minion-returned a succeeded"]);
    assert_eq!((run.wait(50), run.minion("b").deadline), (vec![], None));
    run.apply(&announced("b"));
    assert_eq!(run.wait(59), NOTHING);
    assert_eq!(run.apply(&returned("b", 0)), ["minion-returned b succeeded"]);
    assert_eq!(run.apply(&closed(None)), ["finished succeeded"]);
}

#[test]
fn a_sources_verdict_skips_the_pending_and_lets_the_running_revise_the_counts() {
    let mut run = Run::new([batch(), started("a")]);
    assert_eq!(run.apply(&closed(Some(JobStatus::Superseded))), ["minion-stopped b skipped", "finished superseded"]);
    assert_eq!(run.wait(60), ["timed-out a silent", "finished superseded revised"]);
}

#[test]
fn an_open_job_with_nothing_running_times_out_and_late_evidence_reopens_it() {
    let mut run = Run::new([Change::Announced(Announcement { open: true, ..listing("a") }), returned("a", 0)]);
    assert_eq!(run.wait(59), NOTHING);
    assert_eq!(run.wait(1), ["finished timed-out"]);
    assert_eq!(run.apply(&announced("b")), ["published"]);
    run.apply(&returned("b", 0));
    assert_eq!(run.apply(&closed(None)), ["finished succeeded revised"]);
}

#[test]
fn a_batch_that_is_closed_before_every_minion_had_its_turn_has_failed() {
    let mut run = Run::new([batch(), announced("a")]);
    assert_eq!(run.apply(&closed(None)), ["minion-stopped b skipped"]);
    assert_eq!(run.apply(&returned("a", 0)), ["minion-returned a succeeded", "finished failed"]);
    assert_eq!(run.machine.job.reason().unwrap(), "the batch was interrupted, and never ran on 1 of its 2 minions");
}

#[test]
fn a_return_from_a_wave_that_we_missed_takes_back_the_batchs_failure() {
    let mut run = Run::new([batch(), returned("a", 0), closed(None)]);
    assert_eq!(run.apply(&returned("b", 0)), ["minion-returned b succeeded late", "finished succeeded revised"]);
    assert_eq!(run.machine.job.reason(), None);
}

#[test]
fn a_minion_that_a_batch_left_out_times_out_at_once_and_cannot_be_killed() {
    let mut run = Run::new([Change::Announced(Announcement { left_out: ids("dead"), ..listing("a") })]);
    assert_eq!(run.wait(0), ["timed-out dead silent"]);
    assert_eq!(run.minion("dead").reason.as_deref(), Some("never asked to run: it did not answer the batch's ping"));
    assert!(!run.minion("dead").may_be_killed());
}

#[test]
fn time_in_which_the_source_was_not_heard_does_not_count() {
    let mut run = Run::new([announced("a")]);
    run.wait(50);
    run.outage();
    assert_eq!(run.wait(9), NOTHING);
    assert_eq!(run.wait(1), ["timed-out a silent", "finished timed-out"]);
}

#[test]
fn a_probe_whose_answer_an_outage_may_have_lost_does_not_count() {
    for probes_before in [1, 2] {
        let mut run = Run::new([announced("a")]);
        for (index, probe) in ["p1", "p2"].into_iter().enumerate() {
            run.apply(&probed(probe, "a"));
            if index + 1 == probes_before {
                run.outage();
            }
        }
        assert_eq!(run.wait(30), NOTHING, "with {probes_before} before the outage");
    }
}

#[test]
fn a_managed_minion_need_not_answer_probes_and_its_managers_denial_proves_nothing() {
    let evidence = [started("manager"), denied("manager"), probed("p1", "device"), probed("p2", "device")];
    for known_first in [true, false] {
        let mut changes = Vec::from(evidence.clone());
        changes.insert(if known_first { 0 } else { evidence.len() }, Change::Managed(ids("device")));
        let mut run = Run::new([announced("manager device")].into_iter().chain(changes));
        assert_eq!(run.wait(59), NOTHING);
        assert_eq!(run.wait(1), ["timed-out device silent", "timed-out manager silent", "finished timed-out"]);
    }
}

#[test]
fn no_deadline_fires_while_its_job_cannot_be_read() {
    let mut run = Run::new([batch(), started("a"), Change::Unreadable(Some("500".into()))]);
    assert_eq!(run.wait(600), NOTHING);
    run.apply(&Change::Unreadable(None));
    assert_eq!(run.wait(60), ["timed-out a silent", "timed-out b silent", "finished timed-out"]);
}

#[test]
fn a_minion_that_times_out_half_way_says_how_far_it_got() {
    for (more, seconds) in [(vec![], 60), (vec![probed("p1", "a"), probed("p2", "a")], 10), (vec![denied("a")], 15)] {
        let mut run = Run::new([announced("a"), progressed("a", 1)].into_iter().chain(more));
        run.wait(seconds);
        let reason = run.minion("a").reason.clone().unwrap();
        assert!(reason.starts_with("went silent after 1 of 3: "), "{reason}");
    }
}

#[test]
fn a_sure_parent_replaces_a_guess_and_nothing_replaces_it() {
    let link = |jid, inferred| Change::Linked(Parent { jid: Jid::lossy(jid), inferred });
    let run =
        Run::new([announced("a"), link("guess", true), link("j", false), link("sure", false), link("other", false)]);
    assert_eq!(run.machine.job.parent.unwrap().jid.as_str(), "sure");
}

#[test]
fn minions_past_the_limit_are_cut_and_the_job_says_so() {
    let minions = (0..=MAX_MINIONS).map(|n| id(&n.to_string())).collect();
    let run = Run::new([Change::Announced(Announcement { minions, ..Announcement::default() })]);
    assert_eq!((run.machine.job.counts.total, run.machine.job.truncated), (MAX_MINIONS, true));
    let published = serde_json::to_value(&run.events[0]).unwrap();
    assert_eq!((&published["minions_omitted"], &published["href"]), (&json!(true), &json!("/api/v1/jobs/j")));
}

#[test]
fn an_outage_makes_one_down_event_and_one_up_event() {
    let at = Time::from_millis;
    let down = |time| ConnectionChange::Down { at: at(time), reason: format!("at {time}").into() };
    let up = |time| ConnectionChange::Up { at: at(time) };
    let kinds = |events: Vec<EventBody>| events.iter().map(EventBody::kind).collect::<Vec<_>>();
    let mut state = SourceState::at_start(None);
    assert_eq!(kinds(state.apply(down(1))), [EventType::SourceDown]);
    assert_eq!(kinds(state.apply(down(2))), []);
    assert_eq!(state.outage(), Some((at(1), &OutageCause::Other("at 2".into()))));
    assert_eq!(kinds(state.apply(up(3))), [EventType::SourceUp]);
    assert_eq!(kinds(state.apply(up(4))), []);

    let mut restarted = SourceState::at_start(Some(state));
    assert_eq!(restarted.outage(), Some((at(4), &OutageCause::NotRunning)));
    assert_eq!(kinds(restarted.apply(up(9))), [EventType::SourceDown, EventType::SourceUp]);
}
