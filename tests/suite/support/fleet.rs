//! Large inputs.

use super::*;

pub const FLEET_FAILURES: [usize; 3] = [17, 2500, 4999];

pub fn fleet_minion(index: usize) -> String {
    format!("web{index:04}.dc1.example.org")
}

pub async fn push_fleet(server: &Server, jid: &str, states: usize) {
    for body in fleet_bodies(jid, states) {
        server.post_reports(body).await.expect(200);
    }
}

/// A state run on 5,000 minions, of which three fail and one in a hundred changes a file.
pub fn fleet_bodies(jid: &str, states: usize) -> Vec<String> {
    let names: Vec<_> = (0..5000).map(fleet_minion).collect();
    let announced = with(published(jid, &[]), json!({ "fun": "state.apply", "minions": names }));
    let report = |index: usize| {
        let step = |n| json!({ "id": format!("state-{n}"), "status": "succeeded", "comment": "In the correct state", "duration_ms": index % 97 });
        let mut steps: Vec<_> = (1..states).map(step).collect();
        steps.push(match index {
            _ if FLEET_FAILURES.contains(&index) => json!({ "id": "migrate", "status": "failed", "changes": { "pid": index, "stderr": "schema is locked" } }),
            _ if index.is_multiple_of(100) => with(step(0), json!({ "changed": true, "changes": { "diff": format!("-old\n+name {}\n", names[index]) } })),
            _ => step(0),
        });
        with(returned(jid, &names[index], 0), json!({ "steps": steps }))
    };
    let returns = (0..5000).step_by(500).map(|first| Value::from_iter((first..first + 500).map(report)));
    [announced].into_iter().chain(returns).map(|body| body.to_string()).collect()
}

/// Of 7,000 files that each changed, with a line in the log for each: over 8 MB.
pub fn large_puppet_report() -> String {
    let small = std::fs::read_to_string(source_file("tests/recordings/puppet/failed.yaml")).unwrap();
    let between = |from: &str, to: &str| small.split_once(from).unwrap().1.split_once(to).unwrap().0;
    let log = between("logs:\n", "- level: notice\n  message: cannot");
    let resource = between("resource_statuses:\n", "  Exec[migrate]:");
    let many =
        |part: &str| (0..7_000).map(|number| part.replace("before", &format!("file-{number}"))).collect::<String>();
    let head = small.split_once("logs:").unwrap().0.replace("status: failed", "status: changed");
    format!("{head}logs:\n{}resource_statuses:\n{}", many(log), many(resource))
}

/// Finished jobs of some 100 KB each, which does not compress.
pub async fn push_bulk(server: &Server, round: usize, jobs: usize) {
    for job in 0..jobs {
        let jid = format!("r{round}-{job}");
        let noise = || std::iter::repeat_with(fastrand::alphanumeric).take(6000).collect::<String>();
        let returns = (0..20).map(|minion| with(returned(&jid, &minion.to_string(), 0), json!({ "return": noise() })));
        server.push(returns.chain([published(&jid, &[])]).collect::<Vec<_>>()).await;
    }
}

/// Jobs of one minion each, out of 5,000. `count` is a multiple of that.
pub async fn push_history(server: &Server, count: usize) {
    for first in (0..count).step_by(5000) {
        server.push((first..first + 5000).flat_map(old_job)).await;
    }
}

/// The rare values are in the oldest jobs, where a list finds them last. `cmd.run` and `user1` are both common,
/// and never meet.
fn old_job(n: usize) -> [Value; 2] {
    let (jid, is_rare) = (format!("20260101{n:012}"), n < 10);
    let minion = if n < 1000 { format!("gone{n}") } else { format!("host{:04}", n % 5000) };
    let call = json!({
        "fun": if is_rare { "rare.fun" } else { ["state.apply", "test.ping", "cmd.run", "pkg.upgrade"][n % 4] },
        "user": if is_rare { "retired".into() } else { format!("user{}", n % 8) },
        "arg": [if is_rare { "needle" } else { ["nginx", "postgres", "users"][n % 3] }],
        "tgt": minion,
    });
    [with(published(&jid, &[&minion]), call), returned(&jid, &minion, i32::from(n.is_multiple_of(50)))]
}
