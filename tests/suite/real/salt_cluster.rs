//! Two nodes on one real master and one real PostgreSQL.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustix::process::Signal;

use super::lab::{Gate, Lab};
use crate::support::*;

#[tokio::test]
#[ignore = "needs Salt and PostgreSQL: run scripts/test-real"]
async fn each_event_is_recorded_once_a_key_holds_on_both_and_what_neither_could_store_is_recovered() {
    let (lab, database, gate) = (Lab::ready().await, Arc::new(Database::new()), Gate::closed());
    let args =
        ["--no-auth", "--salt-socket", &lab.settings["SALT_SOCK_DIR"], "--salt-api", &lab.settings["SALT_API_URL"]];
    let mut nodes = [Server::node(&database, &args), Server::node(&database, &args)];
    for node in &mut nodes {
        node.env = lab.account();
        node.resume().await;
        node.source_is("up").await;
    }
    let token = lab.login(&nodes[0], "lab").await;
    let launch =
        |node: &Server| Answer::to(node.launching(&token, &gate.order("web*")).header("idempotency-key", "once"));
    let (one, other) = tokio::join!(launch(&nodes[0]), launch(&nodes[1]));
    let jid = one.expect(202)["jid"].take();
    assert_eq!(other.expect(202)["jid"], jid);
    gate.open();
    assert_eq!((&nodes[1].finished(text(&jid)).await["status"], gate.runs("web1")), (&json!("succeeded"), 1));
    let history = nodes[0].history(text(&jid)).await;
    let distinct: BTreeSet<_> =
        history.iter().map(|event| format!("{} {} {}", event["type"], event["minion"], event["done"])).collect();
    assert!(distinct.len() == history.len() && history.len() >= 8, "{:?}", briefs(&history));
    assert_eq!(nodes[0].minion(text(&jid), "web1").await["other_returns"], json!([]));

    // What they had heard and not stored dies with them.
    postgres("crash").await;
    let missed = lab.publish(&["db1", "test.echo", "missed"]).await;
    lab.all_answer("test.ping", json!(true)).await;
    for node in &mut nodes {
        node.stop(Signal::KILL).await;
    }
    postgres("start").await;
    nodes[1].resume().await;
    assert_has(&nodes[1].finished(&missed).await["minions"], json!([{ "status": "succeeded", "recovered": true }]));
}
