//! A real Heat behind a real Keystone, whose tokens last ten seconds.

use reqwest::Method;
use rustix::process::Signal;

use crate::support::*;

struct Lab {
    http: reqwest::Client,
    keystone: String,
    heat: String,
    user: String,
}

impl Lab {
    async fn new() -> Self {
        let keystone = std::env::var("HEAT_LAB_AUTH_URL")
            .expect("HEAT_LAB_AUTH_URL is not set; run this through scripts/test-real");
        let mut lab = Self { http: Server::stopped(&[]).http, keystone, heat: String::new(), user: String::new() };
        let token = lab.log_in().await.json()["token"].take();
        let heat =
            token["catalog"].as_array().unwrap().iter().find(|service| service["type"] == "orchestration").unwrap();
        (lab.heat, lab.user) = (text(&heat["endpoints"][0]["url"]).into(), text(&token["user"]["id"]).into());
        lab
    }

    async fn log_in(&self) -> Answer {
        let admin = json!({ "name": "admin", "domain": { "id": "default" } });
        let identity = json!({ "methods": ["password"], "password": { "user": with(admin.clone(), json!({ "password": "lab-password" })) } });
        let auth = json!({ "auth": { "identity": identity, "scope": { "project": admin } } });
        Answer::to(self.http.post(format!("{}/auth/tokens", self.keystone)).json(&auth)).await
    }

    async fn call(&self, method: Method, url: &str, body: Option<Value>) -> Answer {
        let request =
            self.http.request(method, url).header("x-auth-token", &self.log_in().await.headers["x-subject-token"]);
        let request = request.header("x-auth-user", "admin").header("x-auth-key", "lab-password");
        let answer = Answer::to(body.iter().fold(request, |request, body| request.json(body))).await;
        assert!(answer.status < 300, "{url}: {}", answer.text);
        answer
    }

    /// Gives the stack's URL.
    async fn create(&self, name: &str, template: &str, more: Value) -> String {
        let body = with(order(template, more), json!({ "stack_name": name }));
        let made = self.call(Method::POST, &format!("{}/stacks", self.heat), Some(body)).await.json();
        format!("{}/stacks/{name}/{}", self.heat, text(&made["stack"]["id"]))
    }

    /// Until Heat itself says so.
    async fn reaches(&self, stack: &str, status: &str) {
        until(status, async || {
            tokio::time::sleep(std::time::Duration::from_millis(500)).await;
            (self.call(Method::GET, stack, None).await.json()["stack"]["stack_status"] == status).then_some(())
        })
        .await;
    }

    fn variables(&self, password: &str) -> Vec<(&'static str, String)> {
        let url = self.keystone.trim_end_matches("/v3");
        [("OS_AUTH_URL", url), ("OS_USERNAME", "admin"), ("OS_PASSWORD", password), ("OS_PROJECT_NAME", "admin")]
            .map(|(name, value)| (name, value.into()))
            .into()
    }
}

fn order(template: &str, more: Value) -> Value {
    with(
        json!({ "template": std::fs::read_to_string(source_file(&format!("tests/lab/templates/{template}.yaml"))).unwrap() }),
        more,
    )
}

async fn assert_operations(server: &Server, stack: &str, expected: &[&str]) {
    let is_over =
        |lines: &Vec<String>| lines.len() >= expected.len() && lines.iter().all(|line| !line.contains("running"));
    until(stack, async || Some(operations(server, stack).await).filter(is_over)).await;
    // Read again, as the first reading took many requests, and so is not of one instant.
    assert_eq!(operations(server, stack).await, expected);
}

#[tokio::test]
#[ignore = "needs Heat: run scripts/test-real"]
async fn stacks_are_created_updated_failed_rolled_back_and_deleted() {
    let lab = Lab::new().await;
    let reader = json!({ "application_credential": { "name": "jobtide", "roles": [{ "name": "reader" }] } });
    let made = lab
        .call(Method::POST, &format!("{}/users/{}/application_credentials", lab.keystone, lab.user), Some(reader))
        .await
        .json();
    let (id, secret) = (&made["application_credential"]["id"], &made["application_credential"]["secret"]);
    let mut by_file = Server::stopped(&["--no-auth", "--os-cloud", "lab", "--heat-poll", "1"]);
    let files = [
        (
            "OS_CLIENT_CONFIG_FILE",
            format!(
                "clouds:\n  lab:\n    auth_type: v3applicationcredential\n    region_name: RegionOne\n    auth:\n      auth_url: {}\n      application_credential_id: {id}\n",
                lab.keystone
            ),
        ),
        ("OS_CLIENT_SECURE_FILE", format!("clouds: {{lab: {{auth: {{application_credential_secret: {secret}}}}}}}")),
    ];
    for (variable, yaml) in files {
        let path = by_file.dir.path().join(variable);
        std::fs::write(&path, yaml).unwrap();
        by_file.env.push((variable, path.display().to_string()));
    }
    let mut by_password = Server::stopped(&["--no-auth", "--os-cloud", "--heat-poll", "1"]);
    by_password.env = lab.variables("lab-password");
    for server in [&mut by_file, &mut by_password] {
        server.resume().await;
        server.source_is("up").await;
    }

    let web = async {
        let web = lab.create("web", "web", json!({ "parameters": { "wait": 1 } })).await;
        lab.reaches(&web, "CREATE_COMPLETE").await;
        lab.call(Method::PUT, &web, Some(order("web", json!({ "parameters": { "rev": "two", "wait": 1 } })))).await;
        lab.reaches(&web, "UPDATE_COMPLETE").await;
        // This one hears of the rest only afterwards.
        by_password.stop(Signal::KILL).await;
        let doomed = json!({ "parameters": { "rev": "three", "fail": true, "wait": 1 }, "disable_rollback": false });
        lab.call(Method::PUT, &web, Some(order("web", doomed))).await;
        lab.reaches(&web, "ROLLBACK_COMPLETE").await;
        lab.call(Method::DELETE, &web, None).await;
        lab.reaches(&web, "DELETE_COMPLETE").await;
    };
    let others = async {
        lab.create("broken", "web", json!({ "parameters": { "fail": true } })).await;
        let pool = lab.create("pool", "group", json!({ "parameters": { "count": 2 } })).await;
        lab.reaches(&pool, "CREATE_COMPLETE").await;
        lab.call(Method::DELETE, &pool, None).await;
    };
    tokio::join!(web, others);
    by_password.resume().await;

    for server in [&by_file, &by_password] {
        assert_operations(server, "broken", &["create failed: app=failed db=create lb=skipped net=create"]).await;
        assert_operations(
            server,
            "pool",
            &[
                "create succeeded: members=create members/0=create members/1=create",
                "delete succeeded: members=delete members/0=delete members/1=delete",
            ],
        )
        .await;
        assert_operations(
            server,
            "web",
            &[
                "create succeeded: app=create db=create lb=create net=create",
                "update succeeded: app=update lb=update",
                "update failed: app=failed",
                "rollback of update succeeded: app=create+delete",
                "delete succeeded: app=delete db=delete lb=delete net=delete",
            ],
        )
        .await;
    }
    // Its token has run out several times, and it was never blind.
    let last = by_file.jobs("").await.remove(0);
    let mut all = by_file.sse("/events?after=start&type=source-down,finished").await;
    while Some(all.next().await).inspect(|event| assert_ne!(event["type"], "source-down", "{event}")).unwrap()["jid"]
        != last["jid"]
    {}

    // A stack that came and went unseen is found among the deleted ones.
    let mut newcomer = Server::stopped(&["--no-auth", "--heat-url", lab.heat.split("/v1").next().unwrap()]);
    newcomer.env = lab.variables("lab-password");
    newcomer.resume().await;
    newcomer.source_is("up").await;
    assert_eq!(operations(&newcomer, "pool").await, operations(&by_file, "pool").await);
}

#[tokio::test]
#[ignore = "needs Heat: run scripts/test-real"]
async fn a_wrong_credential_or_url_is_a_source_down_that_doctor_explains() {
    let lab = Lab::new().await;
    let (good, elsewhere) = (lab.variables("lab-password"), vec![("OS_REGION_NAME", "Mars".into())]);
    let wrong_path = format!("{}/v1", lab.heat);
    for (env, flags, reason, fix) in [
        (lab.variables("wrong"), &["--os-cloud"][..], "Keystone refused the credential", "check the user, password"),
        ([good.clone(), elsewhere].concat(), &["--os-cloud"], "it has public in RegionOne", "`region_name`"),
        (good.clone(), &["--heat-url", &wrong_path], "Heat answered 404", "ends in /v1/PROJECT_ID"),
        (good.clone(), &["--heat-url", "127.0.0.1:1"], "cannot reach Heat at http://127.0.0.1:1", "check the URL"),
        (Vec::new(), &["--heat-url", &lab.heat], "Heat answered 401", "--os-cloud"),
    ] {
        let mut server = Server::stopped(&[&["--no-auth"], flags].concat());
        server.env = env;
        server.resume().await;
        assert_says(text(&server.sse("/events?after=start").await.next_of("source-down").await["reason"]), reason);
        let (code, stdout, _) = server.run(&[&["doctor"], flags].concat()).await;
        assert!(code == 1 && stdout.contains(reason) && stdout.contains(fix), "{stdout}");
    }
    assert_eq!(outcome(jobtide(&["doctor", "--os-cloud"]).envs(good)).await.0, 0);
}
