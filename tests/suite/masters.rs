//! With two masters that each have a salt-api, a Salt token goes only to the one that it is meant for.

use reqwest::Method;

use crate::support::*;

struct Master {
    api: SaltApi,
    bus: Bus,
}

impl Master {
    async fn start() -> Self {
        let mut bus = Bus::down();
        bus.listen();
        Self { api: SaltApi::checking_tokens().await, bus }
    }

    fn table(&self, name: &str) -> String {
        let socket = self.bus.path();
        format!("[[salt]]\nname = '{name}'\njid_prefix = '{name}-'\nsocket = {socket:?}\napi = '{}'\n", self.api.url)
    }
}

/// Each master runs a job, `east-J` and `west-J`. `east` is the first.
struct Scene {
    east: Master,
    west: Master,
    server: Server,
}

impl Scene {
    async fn new() -> Self {
        let mut east = Master::start().await;
        let mut west = Master::start().await;
        let mut server = Server::configured(east.table("east") + &west.table("west"));
        server.env.extend([("SALTAPI_USER", "lab".into()), ("SALTAPI_PASS", "secret".into())]);
        server.token = Some(server.new_token("admin", "read", &[]).await);
        server.resume().await;
        for (master, jid) in [(&mut east, "east-J"), (&mut west, "west-J")] {
            master.bus.accept().await;
            master.bus.new_job("J", &["a"], json!({ "fun": "test.sleep" })).await;
            server.job_when(jid, |_| true).await;
        }
        Self { east, west, server }
    }

    async fn launch(&self, token: &str, source_name: Option<&str>) -> Answer {
        let order = json!({ "tgt": "a", "fun": "test.ping", "source_name": source_name });
        Answer::to(self.server.anonymous(Method::POST, "/api/v1/jobs").header("x-auth-token", token).json(&order)).await
    }

    async fn kill(&self, token: &str, jid: &str) -> Answer {
        let path = format!("/api/v1/jobs/{jid}/kill");
        Answer::to(self.server.anonymous(Method::POST, &path).header("x-auth-token", token)).await
    }

    /// The masters to whose salt-api this token was sent.
    fn told(&self, token: &str) -> Vec<&str> {
        let masters = [("east", &self.east), ("west", &self.west)];
        masters.into_iter().filter(|(_, master)| master.api.was_sent(token)).map(|(name, _)| name).collect()
    }

    fn calls(&self, fun: &str) -> [usize; 2] {
        [self.east.api.calls(fun).len(), self.west.api.calls(fun).len()]
    }
}

#[tokio::test]
async fn a_source_is_found_by_the_name_that_pages_give_it() {
    let scene = Scene::new().await;
    let jobs = scene.server.jobs("source=salt/west").await;
    assert!(!jobs.is_empty() && jobs.iter().all(|job| job["source_name"] == "west"));
    let mut events = scene.server.sse("/events?after=start&type=published&source=salt/west").await;
    assert_eq!(events.through("published").await.pop().unwrap()["source_name"], "west");
}

#[tokio::test]
async fn a_launch_sends_a_new_token_only_to_the_master_that_it_names() {
    let scene = Scene::new().await;
    let token = scene.west.api.new_token("ann");
    assert_eq!(scene.launch(&token, Some("west")).await.expect(202)["source_name"], "west");
    assert_eq!(scene.told(&token), ["west"]);
    assert_eq!(scene.calls("test.ping"), [0, 1]);
}

#[tokio::test]
async fn a_launch_that_names_no_master_sends_a_new_token_only_to_the_first() {
    let scene = Scene::new().await;
    let token = scene.east.api.new_token("ann");
    assert_eq!(scene.launch(&token, None).await.expect(202)["source_name"], "east");
    assert_eq!(scene.told(&token), ["east"]);
    assert_eq!(scene.calls("test.ping"), [1, 0]);
}

#[tokio::test]
async fn a_kill_sends_a_new_token_only_to_the_master_that_has_the_job() {
    let scene = Scene::new().await;
    let token = scene.west.api.new_token("ann");
    assert_has(&scene.kill(&token, "west-J").await.expect(202), json!({ "jid": "west-J", "minions": ["a"] }));
    assert_eq!(scene.told(&token), ["west"]);
    assert_eq!(scene.calls("saltutil.kill_job"), [0, 1]);
}

#[tokio::test]
async fn a_launch_with_a_bad_token_is_401_and_no_other_master_is_asked() {
    let scene = Scene::new().await;
    for name in ["east", "west"] {
        let token = format!("bad-for-{name}");
        scene.launch(&token, Some(name)).await.assert_problem(401, "does not know this token");
        assert_eq!(scene.told(&token), [name]);
    }
    assert_eq!(scene.calls("test.ping"), [0, 0]);
}

#[tokio::test]
async fn a_kill_with_a_bad_token_is_the_same_401_whether_or_not_the_job_exists() {
    let scene = Scene::new().await;
    let missing = scene.kill("bad", "west-none").await;
    missing.assert_problem(401, "does not know this token");
    for jid in ["east-J", "west-J"] {
        assert_eq!(scene.kill("bad", jid).await.expect(401), missing.json(), "{jid}");
    }
    assert_eq!(scene.calls("saltutil.kill_job"), [0, 0]);
}
