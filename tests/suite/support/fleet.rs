//! A state run on 5,000 minions, of which three fail and one in a hundred changes a file.

use super::*;

pub const FLEET_FAILURES: [usize; 3] = [17, 2500, 4999];

pub fn fleet_minion(index: usize) -> String {
    format!("web{index:04}.dc1.example.org")
}

pub async fn push_fleet(server: &Server, jid: &str, states: usize) {
    let names: Vec<_> = (0..5000).map(fleet_minion).collect();
    server.push([with(published(jid, &[]), json!({ "fun": "state.apply", "minions": names }))]).await;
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
    for first in (0..5000).step_by(500) {
        server.push((first..first + 500).map(report)).await;
    }
}
