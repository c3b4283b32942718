//! Three nodes under load, while nodes are killed and frozen and the database crashes. `SEED=N` picks other faults.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use rustix::process::Signal;
use tokio::time::{sleep, timeout};

use super::nodes;
use crate::support::*;

/// As a load balancer would, a client tries another node after this long.
const CLIENT_WAIT: Duration = Duration::from_secs(2);
const CLIENTS: u64 = 4;

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill,
    Freeze,
    Database,
}

struct Load {
    http: reqwest::Client,
    urls: Vec<String>,
    acknowledged: RefCell<BTreeSet<String>>,
    is_over: Cell<bool>,
}

impl Load {
    fn any_url(&self, random: &mut fastrand::Rng, path: &str) -> String {
        format!("{}{path}", self.urls[random.usize(..self.urls.len())])
    }

    /// None if the node could not answer.
    async fn ask(&self, request: reqwest::RequestBuilder) -> Option<Value> {
        sleep(Duration::from_millis(5)).await;
        let response = request.timeout(CLIENT_WAIT).send().await.ok().filter(|response| response.status() != 503)?;
        assert_eq!(response.status(), 200);
        response.json().await.ok()
    }

    async fn write(&self, writer: u64, mut random: fastrand::Rng) {
        for number in (0..100_000).take_while(|_| !self.is_over.get()) {
            let minion = format!("w{writer}-{number}");
            let mut push = async || {
                self.ask(self.http.post(self.any_url(&mut random, "/api/v1/reports")).json(&returned("j", &minion, 0)))
                    .await
            };
            until("a node to take a report", &mut push).await;
            self.acknowledged.borrow_mut().insert(minion);
        }
    }

    async fn read(&self, mut random: fastrand::Rng, newest: &Cell<u64>) {
        while !self.is_over.get() {
            let (acknowledged, seen) = (self.acknowledged.borrow().len() as u64, newest.get());
            let Some(job) = self.ask(self.http.get(self.any_url(&mut random, "/api/v1/jobs/j?status=failed"))).await
            else {
                continue;
            };
            let (succeeded, seq) = (job["counts"]["succeeded"].as_u64().unwrap(), job["seq"].as_u64().unwrap());
            assert!(
                succeeded >= acknowledged && seq >= seen,
                "a read went back: {succeeded} of {acknowledged}, {seq} after {seen}"
            );
            newest.set(newest.get().max(seq));
        }
    }

    /// Gives the minions that it heard return.
    async fn subscribe(&self, mut random: fastrand::Rng, newest: &Cell<u64>) -> Vec<String> {
        let (mut after, mut seq, mut minions) = ("start".to_owned(), 0, Vec::new());
        loop {
            sleep(Duration::from_millis(5)).await;
            let opened = timeout(
                CLIENT_WAIT,
                self.http.get(self.any_url(&mut random, "/events")).header("last-event-id", &after).send(),
            )
            .await;
            let Some(response) = opened.ok().and_then(Result::ok).filter(|response| response.status() == 200) else {
                continue;
            };
            let mut stream = Sse::of(response);
            for _ in 0..random.usize(1..200) {
                let Ok(Some(event)) = timeout(CLIENT_WAIT, stream.try_next()).await else { break };
                assert_ne!(event["type"], "reset");
                after = text(&event["id"]).into();
                if !event["seq"].is_null() {
                    seq += 1;
                    assert_eq!(event["seq"], seq, "a gap or a repeat");
                    newest.set(newest.get().max(seq));
                    minions.extend(event["minion"].as_str().map(Into::into));
                }
                if event["type"] == "finished" {
                    return minions;
                }
            }
        }
    }

    /// Until the cluster has taken this many more.
    async fn progress(&self, reports: usize) {
        let enough = self.acknowledged.borrow().len() + reports;
        until("reports to be taken", async || (self.acknowledged.borrow().len() >= enough).then_some(())).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn no_report_is_lost_no_stream_has_a_gap_or_a_repeat_and_no_read_goes_back() {
    let seed = std::env::var("SEED").map_or(6, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    let mut nodes = nodes::<3>(&Arc::new(Database::new()), &[]).await;
    nodes[0].push([with(published("j", &[]), json!({ "open": true }))]).await;
    let urls = nodes.iter().map(|node| node.url.clone()).collect();
    let load = Load { http: nodes[0].http.clone(), urls, acknowledged: RefCell::default(), is_over: Cell::new(false) };
    let newest = Cell::new(0);

    let writers = join_all((0..CLIENTS).map(|writer| load.write(writer, random.fork())));
    let readers = join_all((0..CLIENTS).map(|_| load.read(random.fork(), &newest)));
    let subscribers = join_all((0..CLIENTS).map(|_| load.subscribe(random.fork(), &newest)));
    let mut plan = [Fault::Kill, Fault::Freeze, Fault::Database].repeat(3);
    random.shuffle(&mut plan);
    let faults = async {
        for fault in plan {
            load.progress(random.usize(30..90)).await;
            let node = &mut nodes[random.usize(..3)];
            match fault {
                Fault::Kill => {
                    node.stop(Signal::KILL).await;
                    load.progress(20).await;
                    node.resume().await;
                }
                Fault::Freeze => {
                    node.signal(Signal::STOP);
                    load.progress(20).await;
                    node.signal(Signal::CONT);
                }
                Fault::Database => {
                    postgres("crash").await;
                    postgres("start").await;
                }
            }
        }
        load.progress(30).await;
        load.is_over.set(true);
    };
    let closing = async {
        tokio::join!(writers, readers, faults);
        let close = || {
            load.http.post(format!("{}/api/v1/reports", load.urls[0])).json(&json!({ "type": "closed", "jid": "j" }))
        };
        until("the job to close", async || load.ask(close()).await).await;
    };
    let ((), heard) = timeout(4 * PATIENCE, async { tokio::join!(closing, subscribers) }).await.unwrap();
    for mut minions in heard {
        minions.sort();
        assert_eq!(minions, Vec::from_iter(load.acknowledged.borrow().iter().cloned()), "seed {seed}");
    }
}
