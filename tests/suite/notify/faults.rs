//! A receiver that fails, stalls and drops connections, while servers are killed. `SEED=N` draws other faults.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::support::*;

const ROUNDS: usize = 4;
const JOBS_PER_ROUND: usize = 30;
const FILTER: &str = "type=finished,minion-returned&status=failed";

fn seed() -> u64 {
    std::env::var("SEED").map_or(18, |seed| seed.parse().unwrap())
}

async fn faulty_receiver() -> Receiver {
    let (receiver, mut random) = (Receiver::start().await, fastrand::Rng::with_seed(seed()));
    receiver.answer(move |_| match random.u8(..20) {
        0 => Reply::Stall,
        1 | 2 => Reply::Drop,
        3 => Reply::Status(random.choice([401, 404, 429, 500, 503]).unwrap()),
        _ => TAKEN,
    });
    receiver
}

async fn start(receiver: &Receiver, database: Option<&Arc<Database>>) -> Server {
    let mut server = Server::configured(receiver.table("ops", &format!("filter = '{FILTER}'\ntimeout = 0.5")));
    server.postgres = database.cloned();
    server.resume().await;
    server
}

/// Each round stores some jobs, and kills a node while their notifications are being sent.
async fn every_event_comes_in_order(receiver: &Receiver, nodes: &mut [Server]) {
    let mut random = fastrand::Rng::with_seed(seed());
    for round in 0..ROUNDS {
        let before = receiver.when(|_| true).await.len();
        let job = |number| whole_job(&format!("{round}-{number}"), &[("a", if random.u8(..3) > 0 { "x" } else { "" })]);
        let reports: Vec<_> = (0..JOBS_PER_ROUND).flat_map(job).collect();
        nodes[random.usize(..nodes.len())].push(reports).await;
        let requests = before + random.usize(1..JOBS_PER_ROUND / 2);
        receiver.when(|all| all.len() >= requests).await;
        nodes[round % nodes.len()].crash_and_resume().await;
    }
    let mut expected = nodes[0].sse(&format!("/events?{FILTER}&after=start&until=now")).await.rest().await;
    expected.retain(|event| event["seq"].is_number());
    for node in nodes.iter() {
        node.target_is(json!({ "state": "ok", "pending": 0, "delivered": expected.len(), "refused": 0 })).await;
    }

    let attempts = receiver.when(|_| true).await;
    assert!(attempts.iter().map(|one| one.json()["seq"].as_u64()).is_sorted(), "an event came after a later one");
    let mut bodies = BTreeMap::new();
    for one in &attempts {
        assert_eq!(one.header("webhook-id"), one.json()["id"]);
        assert_eq!(**bodies.entry(one.header("webhook-id")).or_insert(&one.body), one.body);
    }
    let mut taken: Vec<_> = receiver.taken(0).await.iter().map(Received::json).collect();
    taken.dedup();
    assert_eq!(taken, expected);
    for fault in [Reply::Stall, Reply::Drop] {
        assert!(attempts.iter().any(|one| one.reply == fault), "this seed drew no {fault:?}");
    }
}

#[tokio::test]
async fn on_sqlite() {
    let receiver = faulty_receiver().await;
    every_event_comes_in_order(&receiver, &mut [start(&receiver, None).await]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn on_two_postgres_nodes() {
    let (receiver, database) = (faulty_receiver().await, Arc::new(Database::new()));
    let mut nodes = [start(&receiver, Some(&database)).await, start(&receiver, Some(&database)).await];
    every_event_comes_in_order(&receiver, &mut nodes).await;
}
