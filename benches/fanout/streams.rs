//! What subscribers cost.

use std::time::Duration;

use crate::driver::{Group, Load, Target, Transport, Tree, now, run, run_until};
use crate::servers::{Build, Cores, Nchan, jobtide, target};
use crate::support::text;
use crate::{Goal, medians, show};

const TRANSPORTS: [Transport; 2] = [Transport::Sse, Transport::WebSocket];

/// jobtide's figures, then Nchan's.
async fn beside_nchan<const N: usize, const BOTH: usize>(measure: impl Fn(Target) -> [f64; N]) -> [f64; BOTH] {
    medians(async || measure_both(&measure).await.try_into().unwrap()).await
}

/// The same, and then the released jobtide's first figure.
async fn beside_both<const N: usize, const ALL: usize>(measure: impl Fn(Target) -> [f64; N]) -> [f64; ALL] {
    medians(async || {
        let mut figures = measure_both(&measure).await;
        figures.push(measure(target(&Build::Released.start(Cores::OneEach, 1).await))[0]);
        figures.try_into().unwrap()
    })
    .await
}

async fn measure_both<const N: usize>(measure: impl Fn(Target) -> [f64; N]) -> Vec<f64> {
    let ours = measure(target(&jobtide(Cores::OneEach, 1).await));
    [ours, measure(Nchan::start().await.target)].concat()
}

/// Per delivery; and memory per subscriber, before and after.
pub async fn cpu(subscribers: usize, goal: f64) {
    for transport in TRANSPORTS {
        let [cpu, idle, after, rate, p99, their_cpu, their_idle, their_after, their_rate, their_p99, released_cpu] =
            beside_both(|target| {
                // What a server needs for its first burst, whoever listens, is no subscriber's.
                let warm_up = Load { events: 20_000, ..Load::default() };
                run(target, &warm_up, &mut Group::live(target, transport, 1));
                let before = Tree::of(target.pid).pss();
                let each = || (Tree::of(target.pid).pss() - before) / 1e3 / subscribers as f64;
                let mut readers = Group::live(target, transport, subscribers);
                let idle = each();
                let burst = run(target, &Load { first: 20_000, events: 80_000, ..Load::default() }, &mut readers);
                readers.idle(Duration::from_secs(3));
                [burst.cpu_seconds * 1e6 / readers.due as f64, idle, each(), burst.events_per_second, burst.p99_ms]
            })
            .await;
        let who = format!("{subscribers} on {transport:?}");
        show(&format!("CPU per delivery, {who}"), "µs", cpu, ("Nchan", their_cpu), Goal::AtMost(goal));
        show("  the same", "µs", cpu, ("released", released_cpu), Goal::AtMost(0.7));
        show("  events taken meanwhile", "/s", rate, ("Nchan", their_rate), Goal::None);
        show("  p99 meanwhile", "ms", p99, ("Nchan", their_p99), Goal::None);
        show(&format!("Memory per idle subscriber, {who}"), "kB", idle, ("Nchan", their_idle), Goal::AtMost(1.0));
        show("  after a burst", "kB", after, ("Nchan", their_after), Goal::AtMost(1.0));
    }
}

pub async fn latency() {
    for transport in TRANSPORTS {
        let load = Load { per_second: Some(100), longest: Duration::from_secs(8), ..Load::default() };
        let [p99, cpu, their_p99, their_cpu, released_p99] = beside_both(|target| {
            let load = run(target, &load, &mut Group::live(target, transport, 1_000));
            [load.p99_ms, load.cpu_seconds * 1e3 / load.events]
        })
        .await;
        show(
            &format!("p99 at 100 events/s, 1000 on {transport:?}"),
            "ms",
            p99,
            ("Nchan", their_p99),
            Goal::AtMost(0.5),
        );
        show("  the same", "ms", p99, ("released", released_p99), Goal::AtMost(0.5));
        show("  CPU per delivery meanwhile", "µs", cpu, ("Nchan", their_cpu), Goal::AtMost(1.0));
    }
}

pub async fn stalled() {
    let measure = async |count: usize, burst| {
        let server = jobtide(Cores::OneEach, 1).await;
        let (target, load) =
            (target(&server), Load { events: burst, per_post: 100, longest: Duration::MAX, ..Load::default() });
        let (mut stalled, mut readers) = (Group::new(target), Group::live(target, Transport::Sse, 10));
        for transport in TRANSPORTS {
            stalled.join(target, transport, ["", "?jid=j0"].repeat(count / 4).into_iter().map(Into::into));
        }
        // This fills their sockets.
        run(target, &load, &mut readers);
        readers.idle(Duration::from_secs(3));
        readers.tally.latency = Default::default();
        let timed = run(
            target,
            &Load { first: burst, events: 8_000, per_second: Some(1_000), longest: Duration::MAX, ..Load::default() },
            &mut readers,
        );
        let memory = Tree::of(target.pid).peak_rss() / 1e6;
        stalled.expect(burst + 8_000);
        [timed.p99_ms, memory]
    };
    let [usual, _, p99, memory, _, longer] = medians(async || {
        [measure(0, 30_000).await, measure(100, 30_000).await, measure(100, 90_000).await].concat().try_into().unwrap()
    })
    .await;
    show("p99 at 1000 events/s of 10 readers beside 100 stalled", "ms", p99, ("alone", usual), Goal::AtMost(2.0));
    show("  peak memory, stalled for 90,000 events", "MB", longer, ("for 30,000", memory), Goal::AtMost(1.5));
}

pub async fn filters() {
    let measure = async |jobs| {
        let server = jobtide(Cores::OneEach, 10_000).await;
        let load =
            run(target(&server), &Load { jobs, ..Load::default() }, &mut Group::one_per_job(target(&server), jobs));
        load.cpu_seconds * 1e6 / load.events
    };
    let [one, many] = medians(async || [measure(1).await, measure(10_000).await]).await;
    show("CPU per event, 10000 that each follow another job", "µs", many, ("one", one), Goal::AtMost(3.0));
}

pub async fn resume() {
    const BACK: u64 = 10_000;
    let [alone, level, resuming, seconds] = medians(async || {
        let server = jobtide(Cores::OneEach, 1).await;
        let (target, load) = (target(&server), |first| Load { first, events: 25_000, ..Load::default() });
        let alone = run(target, &load(0), &mut Group::live(target, Transport::Sse, 0)).events_per_second;
        let level = run(target, &load(25_000), &mut Group::live(target, Transport::Sse, 1_000)).events_per_second;

        let server = jobtide(Cores::OneEach, 1).await;
        let (target, cursor) = (crate::servers::target(&server), server.job("j0").await["cursor"].take());
        run(
            target,
            &Load { events: BACK, per_post: 100, ..Load::default() },
            &mut Group::live(target, Transport::Sse, 0),
        );
        let load = Load { first: BACK, events: 90_000, longest: Duration::from_secs(60), ..Load::default() };
        let (began, mut caught_up_at) = (now(), None);
        let resuming = run_until(target, &load, &mut Group::new(target), |readers| {
            if readers.copies == 0 {
                readers.join(target, Transport::Sse, (0..1_000).map(|_| format!("?after={}", text(&cursor))));
                readers.due = BACK * readers.copies;
            }
            // Caught up is to have an event of the last quarter of a second.
            caught_up_at = caught_up_at.or(readers.have_reached(began.max(now() - 250_000_000)).then(now));
            caught_up_at.is_some()
        });
        [alone, level, resuming.events_per_second, (caught_up_at.expect("they never caught up") - began) as f64 / 1e9]
    })
    .await;
    let what = format!("Ingest while 1000 resume from 10,000 back, in {seconds:.1} s");
    show(&what, "/s", resuming, ("while 1000 are level", level), Goal::AtLeast(0.5));
    show("  the same", "/s", resuming, ("with no subscriber", alone), Goal::AtLeast(0.5));
}

pub async fn where_nchan_wins() {
    for (what, subscribers, per_post) in [
        ("one subscriber", 1, 1),
        ("one subscriber, 100 events a POST", 1, 100),
        ("1000 subscribers, 100 events a POST", 1_000, 100),
    ] {
        let [cpu, rate, their_cpu, their_rate] = beside_nchan(|target| {
            let mut readers = Group::live(target, Transport::Sse, subscribers);
            let load = run(
                target,
                &Load { per_post, events: if subscribers == 1 { 100_000 } else { 10_000 }, ..Load::default() },
                &mut readers,
            );
            [load.cpu_seconds * 1e6 / readers.due as f64, load.events_per_second]
        })
        .await;
        show(&format!("CPU per delivery, {what}"), "µs", cpu, ("Nchan", their_cpu), Goal::None);
        show("  events taken", "/s", rate, ("Nchan", their_rate), Goal::None);
    }
}
