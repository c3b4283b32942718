//! What recording costs.

use std::time::{Duration, Instant};

use reqwest::Method;

use crate::driver::{Group, Load, Run, Transport, Tree, run};
use crate::servers::{Build, Cores, Redis, jobtide, target};
use crate::support::*;
use crate::{Goal, medians, show};

fn publish(server: &Server, load: &Load) -> Run {
    run(target(server), load, &mut Group::new(target(server)))
}

/// Microseconds of the server's CPU for each report, and reports a second.
fn cost(run: &Run) -> [f64; 2] {
    [run.cpu_seconds * 1e6 / run.events, run.events_per_second]
}

pub async fn beside_redis(per_post: u64, goal: f64) {
    let load = Load { per_post, ..Load::default() };
    let [cpu, rate, their_cpu, their_rate, token_cpu, token_rate, followed_cpu, _, released_cpu, _] =
        medians(async || {
            let server = jobtide(Cores::OneEach, 1).await;
            let ours = publish(&server, &load);
            let mut replay = Group::new(target(&server));
            replay.join(target(&server), Transport::Sse, ["?after=start".into()].into_iter());
            replay.expect(ours.events as u64);

            let redis = Redis::start().await;
            let theirs = run(redis.target, &load, &mut Group::new(redis.target));

            let mut server = jobtide(Cores::OneEach, 1).await;
            server.token = Some(server.new_token("bench", "read,push", &[]).await);
            let with_token = publish(&server, &load);
            assert_eq!(server.job("j0").await["counts"]["succeeded"].as_f64(), Some(with_token.events));

            let server = jobtide(Cores::OneEach, 1).await;
            let followed = run(target(&server), &load, &mut Group::live(target(&server), Transport::Sse, 1));
            let released = publish(&Build::Released.start(Cores::OneEach, 1).await, &load);
            [ours, theirs, with_token, followed, released].each_ref().map(cost).concat().try_into().unwrap()
        })
        .await;
    let for_single = |goal| if per_post == 1 { goal } else { Goal::None };
    show(&format!("CPU per report, {per_post} a request"), "µs", cpu, ("Redis", their_cpu), Goal::AtMost(goal));
    show("  the same", "µs", cpu, ("released", released_cpu), Goal::None);
    show("  with a token required", "µs", token_cpu, ("none", cpu), for_single(Goal::AtMost(1.1)));
    show("  with a subscriber", "µs", followed_cpu, ("none", cpu), Goal::None);
    show("  reports", "/s", rate, ("Redis", their_rate), for_single(Goal::AtLeast(1.0)));
    show("  reports, with a token required", "/s", token_rate, ("none", rate), for_single(Goal::AtLeast(0.9)));
}

/// All minions go through their states side by side, and then return.
fn highstate_frames(jid: &str, minions: &[String], states: usize) -> Vec<u8> {
    let state = |minion: usize, index: usize| {
        let path = format!("/etc/app/conf.d/part-{index}.conf");
        let seed = minion * 7919 + index * 104_729;
        let state = json!({
            "name": path, "result": true, "changes": {}, "comment": format!("File {path} is in the correct state"),
            "__sls__": format!("app.part{}", index / 10), "__id__": format!("part-{index}"), "__run_num__": index,
            "start_time": format!("10:15:{:02}.{:06}", index / 2, seed % 1_000_000), "duration": (seed % 50_000) as f64 / 1e3,
        });
        (format!("file_|-part-{index}_|-{path}_|-managed"), state)
    };
    let mut bytes = Vec::new();
    for index in 0..states {
        for (number, minion) in minions.iter().enumerate() {
            let tag = format!("salt/job/{jid}/prog/{minion}/{index}");
            let data = json!({ "ret": state(number, index).1, "len": states });
            let event = json!({ "id": minion, "cmd": "_minion_event", "pretag": null, "data": data, "tag": tag, "_stamp": "2026-01-01T10:15:00.000000" });
            bytes.extend(frame(&tag, &packed(&event)));
        }
    }
    for (number, minion) in minions.iter().enumerate() {
        let returned: Value = (0..states).map(|index| state(number, index)).collect();
        let event = json!({ "jid": jid, "id": minion, "fun": "state.apply", "fun_args": [], "retcode": 0, "success": true, "return": returned });
        bytes.extend(frame(&format!("salt/job/{jid}/ret/{minion}"), &packed(&event)));
    }
    bytes
}

pub async fn highstate() {
    let minions: Vec<_> = (0..5_000).map(fleet_minion).collect();
    let frames = highstate_frames("1", &minions, 100);
    let measure = async |build: Build| {
        let (mut bus, server) = build.on_a_bus().await;
        let began = Instant::now();
        bus.new_job("1", &minions.iter().map(String::as_str).collect::<Vec<_>>(), json!({ "fun": "state.apply" }))
            .await;
        bus.write(&frames).await;
        assert_has(
            &server.get("/api/v1/jobs/1?wait=80").await.expect(200),
            json!({ "counts": { "succeeded": 5_000 }, "gaps": [] }),
        );
        let seconds = began.elapsed().as_secs_f64();
        let returns: u64 = server.database().query_row("SELECT count(*) FROM returns", [], |row| row.get(0)).unwrap();
        assert_eq!(
            (returns, server.minion("1", &minions[4_999]).await["steps"].as_array().unwrap().len()),
            (5_000, 100)
        );
        let disk: u64 =
            std::fs::read_dir(server.store()).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum();
        [Tree::of(target(&server).pid).peak_rss() / 1e6, disk as f64 / 1e6, seconds]
    };
    let [memory, disk, seconds, released_memory, _, released_seconds] =
        medians(async || [measure(Build::Current).await, measure(Build::Released).await].concat().try_into().unwrap())
            .await;
    show("Highstate, until all is stored", "s", seconds, ("released", released_seconds), Goal::AtMost(0.5));
    show("  peak memory", "MB", memory, ("allowed", 150.0), Goal::AtMost(1.0));
    show("  the same", "MB", memory, ("released", released_memory), Goal::None);
    show("  disk", "MB", disk, ("on the bus", frames.len() as f64 / 1e6), Goal::AtMost(0.2));
}

pub async fn scale() {
    let measure = async |minions: usize, jobs: usize| {
        let server = jobtide(Cores::BothShared, 0).await;
        for first in (0..jobs).step_by(5_000) {
            let job = |jid: String| [published(&jid, &["a"]), returned(&jid, "a", 0)];
            server.push((first..first + 5_000).flat_map(|number| job(format!("old-{number}")))).await;
        }
        let names: Vec<_> = (0..minions).map(|number| format!("m{number}")).collect();
        server.push([with(published("j0", &[]), json!({ "minions": names }))]).await;
        let load = publish(&server, &Load { events: 10_000, longest: Duration::MAX, ..Load::default() });
        load.cpu_seconds * 1e6 / load.events
    };
    let [base, minions, jobs] = medians(async || {
        [measure(10_000, 10_000).await, measure(100_000, 10_000).await, measure(10_000, 100_000).await]
    })
    .await;
    show("CPU per report, 100,000 minions in the job", "µs", minions, ("10,000", base), Goal::AtMost(1.5));
    show("CPU per report, 100,000 jobs in the store", "µs", jobs, ("10,000", base), Goal::AtMost(1.5));
}

pub async fn puppet() {
    let report = large_puppet_report();
    let [taken, longest] = medians(async || {
        let server = jobtide(Cores::BothShared, 1).await;
        let (mut events, mut longest, began) = (server.sse("/events?jid=j0").await, Duration::ZERO, Instant::now());
        let stream = async {
            for number in 0.. {
                let sent = Instant::now();
                server.push([started("j0", &format!("m{number}"))]).await;
                events.next_of("minion-started").await;
                longest = longest.max(sent.elapsed());
            }
        };
        tokio::select! {
            answer = Answer::to(server.request(Method::POST, "/api/v1/puppet").body(report.clone())) => drop(answer.expect(200)),
            () = stream => {}
        }
        [began.elapsed(), longest].map(|time| time.as_secs_f64() * 1e3)
    })
    .await;
    show(
        &format!("A Puppet report of {:.1} MB", report.len() as f64 / 1e6),
        "ms",
        taken,
        ("allowed", 2_000.0),
        Goal::AtMost(1.0),
    );
    show("  the slowest other event meanwhile", "ms", longest, ("the report", taken), Goal::None);
}
