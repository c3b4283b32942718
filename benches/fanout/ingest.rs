//! What recording costs.

use std::time::{Duration, Instant};

use reqwest::Method;
use rusqlite::types::Value as Column;

use crate::driver::{Group, Load, Tree, run};
use crate::servers::{Cores, jobtide, jobtide_on_a_bus, target};
use crate::support::*;
use crate::{Goal, medians, show};

fn publish(server: &Server, load: &Load) -> crate::driver::Run {
    run(target(server), load, &mut Group::new(target(server)))
}

/// Returns a second, for the rows that `server` wrote, into the same tables and indexes, with nothing else to do.
fn bare_sqlite(server: &Server, per_commit: usize) -> f64 {
    let (from, to) = (server.database(), rusqlite::Connection::open(server.dir.path().join("bare.db")).unwrap());
    to.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;").unwrap();
    to.execute_batch(include_str!("../../src/store/sqlite/001.sql")).unwrap();
    let tables = [
        (
            "minions",
            "SELECT minions.* FROM returns JOIN minions ON minions.job = returns.job AND name = minion ORDER BY returns.rowid",
        ),
        ("returns", "SELECT * FROM returns ORDER BY rowid"),
        ("events", "SELECT * FROM events WHERE minion IS NOT NULL ORDER BY seq"),
    ];
    let tables = tables.map(|(table, select)| {
        let mut select = from.prepare(select).unwrap();
        let width = select.column_count();
        let rows =
            select.query_map([], |row| (0..width).map(|column| row.get(column)).collect::<Result<Vec<Column>, _>>());
        (
            format!("INSERT INTO {table} VALUES ({})", vec!["?"; width].join(",")),
            rows.unwrap().map(Result::unwrap).collect::<Vec<_>>(),
        )
    });
    let (count, began) = (tables[0].1.len(), Instant::now());
    for first in (0..count).step_by(per_commit) {
        to.execute_batch("BEGIN").unwrap();
        for (insert, rows) in &tables {
            let mut insert = to.prepare_cached(insert).unwrap();
            rows[first..count.min(first + per_commit)]
                .iter()
                .for_each(|row| _ = insert.execute(rusqlite::params_from_iter(row)).unwrap());
        }
        to.execute_batch("COMMIT").unwrap();
    }
    count as f64 / began.elapsed().as_secs_f64()
}

pub async fn batched() {
    let [ours, bare] = medians(async || {
        let (server, load) =
            (jobtide(Cores::BothShared, 1).await, Load { per_post: 100, longest: Duration::MAX, ..Load::default() });
        [publish(&server, &load).events_per_second, bare_sqlite(&server, (load.per_post * load.publishers) as usize)]
    })
    .await;
    show("Ingest, 100 returns a POST", "/s", ours, ("bare SQLite", bare), Goal::AtLeast(0.25));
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
    let [memory, disk, seconds] = medians(async || {
        let (mut bus, server) = jobtide_on_a_bus().await;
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
    })
    .await;
    show(
        &format!("Highstate, all stored in {seconds:.1} s: peak memory"),
        "MB",
        memory,
        ("allowed", 300.0),
        Goal::AtMost(1.0),
    );
    show("  disk", "MB", disk, ("on the bus", frames.len() as f64 / 1e6), Goal::AtMost(0.2));
}

pub async fn scale() {
    let cost = async |minions: usize, jobs: usize| {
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
    let [base, minions, jobs] =
        medians(async || [cost(10_000, 10_000).await, cost(100_000, 10_000).await, cost(10_000, 100_000).await]).await;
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
