//! What the pages and the terminal say of real Salt's jobs, from both kinds of store.

use std::sync::Arc;

use rustix::process::Signal;

use super::lab::{Gate, Lab};
use crate::support::*;

/// One on SQLite and one on PostgreSQL, which hear the same jobs.
async fn servers(lab: &Lab) -> [Server; 2] {
    let mut on_postgres = Server::node(&Arc::new(Database::new()), &[]);
    let on_sqlite = lab.full_server(&[]).await;
    on_postgres.args.clone_from(&on_sqlite.args);
    on_postgres.env = lab.account();
    on_postgres.resume().await;
    on_postgres.source_is("up").await;
    [on_sqlite, on_postgres]
}

async fn row(server: &Server, path: &str, jid: &str) -> String {
    let page = server.page(path).await.text;
    let rest = page.split_once(&format!("id=\"job-{jid}\"")).unwrap_or_else(|| panic!("no {jid} in {page}")).1;
    rest.split("</tr>").next().unwrap().into()
}

#[tokio::test]
#[ignore = "needs Salt and PostgreSQL: run scripts/test-real"]
async fn blocked_killed_and_recovered_minions_are_shown_as_such() {
    let (lab, gate) = (Lab::ready().await, Gate::closed());
    let mut servers = servers(&lab).await;
    let gated = ["web1", "state.sls", "gated", &format!("pillar={}", gate.pillar()), "state_events=True"];
    let killed = lab.publish(&gated).await;
    for server in &servers {
        server.job_when(&killed, |job| job["minions"][0]["done"] == 1).await;
        assert_says(row(server, "/minions/web1", &killed).await, "1/2 after ");
    }
    let blocked = lab.publish(&gated).await;
    servers[0].finished(&blocked).await;
    lab.publish(&["web1", "saltutil.kill_job", &killed]).await;
    for server in &mut servers {
        server.finished(&killed).await;
        server.stop(Signal::TERM).await;
    }
    let recovered = lab.publish(&["web1", "test.ping"]).await;
    lab.all_answer("saltutil.running", json!([])).await;

    for server in &mut servers {
        server.resume().await;
        server.finished(&recovered).await;
        for (jid, status, note) in
            [(&killed, "killed", ""), (&blocked, "blocked", ""), (&recovered, "succeeded", ">recovered<")]
        {
            assert_says(row(server, "/", jid).await, &format!("1 {status}"));
            for path in [format!("/?minion=web1&minion_status={status}"), format!("/minions/web1?status={status}")] {
                let row = row(server, &path, jid).await;
                assert!(row.contains(&format!(">{status}</span>")) && row.contains(note), "{row}");
            }
        }
        assert_says(row(server, "/", &recovered).await, "unknown");
        assert_says(row(server, "/minions/web1", &blocked).await, &format!("/jobs/{killed}"));
        until("the gap", async || server.page("/sources").await.text.contains("fetched afterwards").then_some(()))
            .await;
    }
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn dates_in_files_make_groups_and_equal_failures_have_one_variant() {
    let (lab, dir) = (Lab::ready().await, tempfile::tempdir().unwrap());
    let server = lab.full_server(&[]).await;
    let dates = [("db1", 2026), ("web1", 2027), ("web2", 2029)];
    for (minion, year) in dates {
        std::fs::write(dir.path().join(minion), format!("notAfter={year}-12-26 10:00:00")).unwrap();
    }
    let command = format!("cat {}/{{{{grains.id}}}}", dir.path().display());
    let shown = server.run(&["run", "*", "cmd.run", &command, "template=jinja"]).await.1;
    for (minion, year) in dates {
        assert_says(&shown, &format!("1 succeeded: {minion}\n    notAfter={year}-"));
    }

    let failing = lab.publish(&["*", "state.single", "cmd.run", "name=echo locked >&2; exit 3"]).await;
    server.finished(&failing).await;
    let groups = server.get(&format!("/api/v1/jobs/{failing}/groups")).await.expect(200);
    assert_has(&groups["groups"], json!([{ "count": 3, "variants": 1 }]));

    let file = format!("name={}/new", dir.path().display());
    let shown = server.run(&["run", "*", "state.single", "file.managed", &file, "contents=x", "test=True"]).await.1;
    assert_says(shown, "dry run: 3 would change");
    assert!(!dir.path().join("new").exists());
}
