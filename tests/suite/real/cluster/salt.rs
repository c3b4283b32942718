//! Two nodes whose sockets can be cut one at a time. `real::salt_cluster` has them on a real master.

use std::sync::Arc;

use rustix::process::Signal;

use super::readyz_is;
use crate::support::*;

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn a_source_is_down_only_when_no_node_hears_it_and_one_node_at_a_time_probes() {
    let database = Arc::new(Database::new());
    let mut nodes = Vec::new();
    for _ in 0..2 {
        let api = SaltApi::start(|_| Script::Return(json!({ "jid": "probe" }))).await;
        let (bus, node) = api.connect(Server::node(&database, &["--no-auth", "--probe-after", "0.5"])).await;
        nodes.push((api, bus, node));
    }
    let [(first_api, first_bus, first), (second_api, second_bus, second)] = &mut nodes[..] else { unreachable!() };
    let mut events = second.sse("/events?type=source-*,finished").await;
    for bus in [&mut *first_bus, &mut *second_bus] {
        bus.new_job("j", &["a"], json!({})).await;
    }
    first_api.call("saltutil.find_job", 3).await;
    assert_eq!(second_api.calls("saltutil.find_job").len(), 0);

    first_bus.stop();
    second_bus.settle(second).await;
    assert_eq!(briefs(&events.through("finished").await), ["ready", "finished"]);
    first.stop(Signal::KILL).await;
    second_api.call("saltutil.find_job", 0).await;
    // The first node is back but cannot connect, and the only one that can dies without a word.
    first.resume().await;
    let mut events = first.sse("/events?after=start&type=source-*").await;
    second.stop(Signal::KILL).await;
    assert_eq!(briefs(&events.through("source-down").await), ["ready", "source-up", "source-down"]);
    first_bus.listen();
    events.next_of("source-up").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn without_the_database_pushes_get_503_and_streams_and_salts_returns_wait_for_it() {
    let api = SaltApi::start(|_| Script::Return(json!({}))).await;
    let (mut bus, node) = api.connect(Server::node(&Arc::new(Database::new()), &["--no-auth"])).await;
    let mut events = node.sse("/events").await;
    bus.new_job("j", &["a"], json!({})).await;
    events.next_of("published").await;

    postgres("crash").await;
    bus.ret("j", "a", json!({})).await;
    let refusal = node.post_reports(published("refused", &[]).to_string()).await;
    readyz_is(&node, 503).await;
    postgres("start").await;
    refusal.assert_problem(503, "the store cannot be reached");
    readyz_is(&node, 200).await;
    assert_eq!(briefs(&events.through("finished").await), ["minion-returned a", "finished"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn on_two_nodes_jobs_keep_their_time_while_the_database_is_down() {
    let database = Arc::new(Database::new());
    let node = || Bus::connect(Server::node(&database, &["--no-auth", "--job-timeout", "8"]));
    let ((mut bus, first), (_other_bus, second)) = (node().await, node().await);
    bus.new_job("salts", &["a"], json!({})).await;
    second.push([published("pushed", &["a"])]).await;
    keeps_its_time_through(&first, "salts", async || postgres("crash").await, async || postgres("start").await).await;
    let pushed = second.finished("pushed").await;
    let gap = pushed["gaps"].as_array().unwrap().first().expect("the outage is listed");
    assert!(time(&pushed["finished_at"]) > time(&gap["until"]) + jiff::SignedDuration::from_secs(4), "{pushed}");
}
