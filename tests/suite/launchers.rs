//! Launchers without the scope `read` cannot see each other's jobs. `real::salt_access` tries it with Salt's own tokens.

use reqwest::{Method, RequestBuilder};

use crate::support::*;

/// The routes of one job that answer with its details.
const JOB_ROUTES: [&str; 6] = [
    "/api/v1/jobs/JID",
    "/api/v1/jobs/JID/minions/a",
    "/api/v1/jobs/JID/groups",
    "/api/v1/jobs/JID/events",
    "/jobs/JID/targets?status=failed",
    "/jobs/JID",
];

struct Launcher {
    name: &'static str,
    /// The header that holds its credential.
    header: (&'static str, String),
    /// Oldest first.
    jids: Vec<String>,
}

/// Two Salt accounts and two `run` tokens, each of which has launched a job that failed on the minion `a`.
struct Scene {
    api: SaltApi,
    bus: Bus,
    server: Server,
    launchers: Vec<Launcher>,
}

impl Scene {
    async fn new() -> Self {
        let api = SaltApi::checking_tokens().await;
        let (bus, server) = api.with_sign_in(&[]).await;
        let mut launchers = Vec::new();
        for name in ["ann", "bob"] {
            let login = json!({ "username": name, "password": "secret", "eauth": "auto" });
            let session = Answer::to(server.anonymous(Method::POST, "/salt/login").json(&login)).await.expect(200);
            let header = ("x-auth-token", text(&session["return"][0]["token"]).into());
            launchers.push(Launcher { name, header, jids: Vec::new() });
        }
        for name in ["ci", "cron"] {
            let header = ("authorization", format!("Bearer {}", server.new_token(name, "run", &[]).await));
            launchers.push(Launcher { name, header, jids: Vec::new() });
        }
        let mut scene = Self { api, bus, server, launchers };
        scene.each_launches().await;
        scene
    }

    async fn each_launches(&mut self) {
        for index in 0..self.launchers.len() {
            let order = json!({ "tgt": "a", "fun": "test.ping" });
            let launch = self.request(&self.launchers[index], Method::POST, "/api/v1/jobs").json(&order);
            let earlier_calls = self.api.calls("test.ping").len();
            let announce = async {
                let call = self.api.call("test.ping", earlier_calls).await;
                // Salt's word for the user gives nobody a claim to the job.
                self.bus.new_job(text(&call["jid"]), &["a"], json!({ "user": "ann" })).await;
            };
            let answer = tokio::join!(Answer::to(launch), announce).0;
            let jid = text(&answer.expect(202)["jid"]).to_owned();
            self.bus.ret(&jid, "a", json!({ "retcode": 1 })).await;
            self.server.finished(&jid).await;
            self.launchers[index].jids.push(jid);
        }
    }

    fn request(&self, launcher: &Launcher, method: Method, path: &str) -> RequestBuilder {
        self.server.anonymous(method, path).header(launcher.header.0, &launcher.header.1)
    }

    fn page(&self, launcher: &Launcher, path: &str) -> RequestBuilder {
        self.request(launcher, Method::GET, path).header("accept", "text/html")
    }

    async fn sse(&self, launcher: &Launcher, query: &str) -> Sse {
        Sse::open(self.request(launcher, Method::GET, &format!("/events?{query}"))).await
    }

    async fn ws(&self, launcher: &Launcher, query: &str) -> Ws {
        Ws::open(&format!("ws://{}/ws?{query}", self.server.address()), [launcher.header.clone()]).await
    }

    fn all_jids(&self) -> Vec<&str> {
        self.launchers.iter().flat_map(|launcher| &launcher.jids).map(String::as_str).collect()
    }

    #[track_caller]
    fn assert_names_only_own(&self, launcher: &Launcher, said: &str) {
        let named: Vec<_> = self.all_jids().into_iter().filter(|jid| said.contains(jid)).collect();
        assert_eq!(named, launcher.jids, "{} got {said:.2000}", launcher.name);
    }

    /// Its own job answers, and another's is refused just as one that does not exist.
    async fn assert_only_own_answer(&self, route: &str, accept: &str) {
        for launcher in &self.launchers {
            let get = |jid| {
                Answer::to(self.request(launcher, Method::GET, &route.replace("JID", jid)).header("accept", accept))
            };
            let missing = get("none").await;
            assert_eq!(missing.status, 403, "{} at {route}", launcher.name);
            for jid in self.all_jids() {
                let answer = get(jid).await;
                let expected = if jid == launcher.jids[0] { 200 } else { 403 };
                assert_eq!(answer.status, expected, "{} at {route}: {}", launcher.name, answer.text);
                if expected == 403 && accept == "application/json" {
                    assert_eq!(answer.text, missing.text, "{} at {route}", launcher.name);
                }
            }
        }
    }
}

/// Reads to the end of the launcher's latest job, and gives the jids that came by.
async fn jids_heard(launcher: &Launcher, stream: &mut impl Events) -> Vec<String> {
    let mut jids = Vec::new();
    while !jids.contains(launcher.jids.last().unwrap()) {
        let events = stream.through("finished").await;
        jids.extend(events.iter().filter_map(|event| event["jid"].as_str().map(String::from)));
    }
    jids.dedup();
    jids
}

#[tokio::test]
async fn the_list_has_only_ones_own_jobs() {
    let scene = Scene::new().await;
    for launcher in &scene.launchers {
        for path in ["/api/v1/jobs", "/api/v1/jobs?minion=a", "/api/v1/jobs?user=ann", "/api/v1/jobs?q=ping"] {
            let list = Answer::to(scene.request(launcher, Method::GET, path)).await;
            scene.assert_names_only_own(launcher, &list.text);
        }
    }
}

#[tokio::test]
async fn the_list_page_has_only_ones_own_jobs_when_loaded_and_when_refreshed() {
    let scene = Scene::new().await;
    for launcher in &scene.launchers {
        scene.assert_names_only_own(launcher, &Answer::to(scene.page(launcher, "/")).await.text);
        // Refreshes share renders.
        let refresh = scene.page(launcher, "/").header("x-jobtide-refresh", "1");
        scene.assert_names_only_own(launcher, &Answer::to(refresh).await.text);
    }
}

#[tokio::test]
async fn a_salt_account_that_signs_in_on_the_page_sees_only_its_own_jobs() {
    let scene = Scene::new().await;
    for account in &scene.launchers[..2] {
        let form = [("user", account.name), ("password", "secret"), ("eauth", "auto")];
        let cookie = Answer::to(scene.server.anonymous(Method::POST, "/sign-in").form(&form)).await.cookie();
        let list = scene.server.anonymous(Method::GET, "/").header("cookie", cookie);
        scene.assert_names_only_own(account, &Answer::to(list).await.text);
    }
}

#[tokio::test]
async fn a_minions_history_page_has_only_ones_own_jobs() {
    let scene = Scene::new().await;
    for launcher in &scene.launchers {
        scene.assert_names_only_own(launcher, &Answer::to(scene.page(launcher, "/minions/a")).await.text);
    }
}

#[tokio::test]
async fn anothers_job_is_refused_on_each_of_its_routes() {
    let scene = Scene::new().await;
    for route in JOB_ROUTES {
        scene.assert_only_own_answer(route, "application/json").await;
    }
}

#[tokio::test]
async fn anothers_job_is_refused_on_its_pages() {
    let scene = Scene::new().await;
    for route in ["/jobs/JID", "/jobs/JID/minions/a"] {
        scene.assert_only_own_answer(route, "text/html").await;
    }
}

#[tokio::test]
async fn anothers_job_is_refused_on_the_confirmation_page() {
    Scene::new().await.assert_only_own_answer("/jobs/JID/do/run-again", "text/html").await;
}

#[tokio::test]
async fn anothers_job_is_refused_on_salt_apis_routes() {
    let scene = Scene::new().await;
    for route in ["/salt/jobs/JID", "/salt/wait/jobs/JID"] {
        scene.assert_only_own_answer(route, "application/json").await;
    }
}

#[tokio::test]
async fn live_streams_carry_only_ones_own_jobs() {
    let mut scene = Scene::new().await;
    let mut streams = Vec::new();
    for launcher in &scene.launchers {
        streams.push((scene.sse(launcher, "").await, scene.ws(launcher, "").await));
    }
    // Twice, so that everybody else's job comes before one's own last.
    scene.each_launches().await;
    scene.each_launches().await;
    for (launcher, (mut sse, mut ws)) in scene.launchers.iter().zip(streams) {
        assert_eq!(jids_heard(launcher, &mut sse).await, launcher.jids[1..], "{} on /events", launcher.name);
        assert_eq!(jids_heard(launcher, &mut ws).await, launcher.jids[1..], "{} on /ws", launcher.name);
    }
}

#[tokio::test]
async fn a_replay_carries_only_ones_own_jobs_even_if_it_names_the_others() {
    let mut scene = Scene::new().await;
    scene.each_launches().await;
    for query in ["after=start".into(), format!("after=start&jid={}", scene.all_jids().join(","))] {
        for launcher in &scene.launchers {
            let mut sse = scene.sse(launcher, &query).await;
            assert_eq!(jids_heard(launcher, &mut sse).await, launcher.jids, "{} on /events?{query}", launcher.name);
            let mut ws = scene.ws(launcher, &query).await;
            assert_eq!(jids_heard(launcher, &mut ws).await, launcher.jids, "{} on /ws?{query}", launcher.name);
        }
    }
}

#[tokio::test]
async fn a_websocket_that_subscribes_again_still_carries_only_ones_own_jobs() {
    let mut scene = Scene::new().await;
    scene.each_launches().await;
    let everything = json!({ "op": "subscribe", "after": "start" });
    let by_name = with(everything.clone(), json!({ "jid": scene.all_jids() }));
    for launcher in &scene.launchers {
        let mut ws = scene.ws(launcher, "").await;
        for subscription in [&everything, &by_name] {
            ws.send(subscription).await;
            assert_eq!(jids_heard(launcher, &mut ws).await, launcher.jids, "{} after {subscription}", launcher.name);
        }
    }
}
