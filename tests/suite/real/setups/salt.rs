//! Masters that are not set up as the usual lab is.

use rustix::process::Signal;
use tokio::process::Command;

use super::{lab, variable};
use crate::real::lab::{Gate, Lab};
use crate::support::*;

async fn publish_gated(lab: &Lab, gate: &Gate, before: &[&str]) -> String {
    lab.publish(&[before, &["state.sls", "gated", &format!("pillar={}", gate.pillar())]].concat()).await
}

async fn has_answered(lab: &Lab, args: &[&str], answer: &str) {
    until(answer, async || outcome(&mut lab.command("salt", args)).await.1.contains(answer).then_some(())).await;
}

async fn is_idle(lab: &Lab) {
    has_answered(lab, &["--out=json", "--out-indent=-1", "web1", "saltutil.running"], r#"{"web1": []}"#).await;
}

/// One job ends while the server is down, and another runs wholly then. `start` starts the server.
async fn follows_and_recovers(lab: &Lab, server: &mut Server, start: impl Fn(&Server) -> Command) {
    server.resume_by(start(server)).await;
    server.source_is("up").await;
    let gate = Gate::closed();
    let jid = publish_gated(lab, &gate, &["web1"]).await;
    server.job_when(&jid, |job| job["minions"][0]["done"] == 1).await;
    server.stop(Signal::KILL).await;
    gate.open();
    is_idle(lab).await;
    let missed = lab.publish(&["web1", "cmd.run", "exit 3"]).await;
    is_idle(lab).await;

    server.resume_by(start(server)).await;
    for (jid, status) in [(jid, "succeeded"), (missed, "failed")] {
        assert_has(&server.finished(&jid).await, json!({ "status": status, "minions": [{ "recovered": true }] }));
    }
    assert_eq!(gate.runs("web1"), 1);
}

/// A stopped server that has the socket and the cache's files, and no salt-api.
fn reading_files(lab: &Lab, socket: &str) -> Server {
    let cache = format!("{}/master/var/cache/salt/master", lab.dir);
    Server::stopped(&["--no-auth", "--salt-socket", socket, "--salt-cache", &cache])
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-setups"]
async fn a_master_with_ipc_mode_tcp_and_another_hash_type() {
    let own = lab(0, 1, &[("IPC_MODE", "tcp"), ("MASTER_EXTRA", "hash_type: sha512")]).await;
    let mut server = reading_files(&own.0, &format!("tcp://127.0.0.1:{}", own.0.port(3)));
    follows_and_recovers(&own.0, &mut server, Server::command).await;
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-setups"]
async fn a_master_with_another_job_cache_is_recovered_through_salt_api() {
    let own = lab(0, 1, &[("MASTER_EXTRA", "master_job_cache: salt_cache")]).await;
    let settings = &own.0.settings;
    let mut server = Server::stopped(&[
        "--no-auth",
        "--salt-socket",
        &settings["SALT_SOCK_DIR"],
        "--salt-api",
        &settings["SALT_API_URL"],
    ]);
    server.env = own.0.account();
    follows_and_recovers(&own.0, &mut server, Server::command).await;

    // This cache forgets a job's arguments once it has a return. Without them, this job would pass for a highstate.
    server.stop(Signal::KILL).await;
    let missed = own.0.publish(&["web1", "state.apply", "no-such-state"]).await;
    is_idle(&own.0).await;
    server.resume().await;
    assert_has(&server.finished(&missed).await, json!({ "status": "failed", "tgt": "" }));
    assert_eq!(server.condition("web1").await["condition"], "unknown");
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-setups"]
async fn a_master_that_runs_as_salt_is_heard_by_that_user_and_others_are_told_so() {
    let own = lab(0, 1, &[("MASTER_USER", "salt")]).await;
    let (lab, socket) = (&own.0, &own.0.settings["SALT_SOCK_DIR"]);
    let mut server = reading_files(lab, socket);
    // The build's directory may be closed to other users.
    let program = format!("{}/jobtide", lab.dir);
    std::fs::copy(&server.program, &program).unwrap();
    assert_eq!(outcome(Command::new("chown").arg("salt").arg(server.dir.path())).await.0, 0);
    let run_as = |user: &str, command: Command| {
        let mut as_user = program_at("runuser".as_ref(), &["--user", user, "--"]);
        // Without this, the program would outlive a `runuser` that is killed.
        as_user.args(["setpriv", "--pdeathsig", "KILL", &program]).args(command.as_std().get_args());
        as_user
    };
    let (code, stdout, _) = outcome(&mut run_as("nobody", jobtide(&["doctor", "--salt-socket", socket]))).await;
    assert_eq!(code, 1);
    assert_says(stdout, "run jobtide as the Salt master's user");
    follows_and_recovers(lab, &mut server, |server| run_as("salt", server.command())).await;
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-setups"]
async fn a_syndic_of_salt_3008() {
    let top = lab(0, 1, &[("MASTER_EXTRA", "order_masters: true")]).await;
    let below = lab(1, 2, &[("UPSTREAM", &top.0.port(0).to_string())]).await;
    let server = top.0.full_server(&[]).await;
    below.0.control("start", "syndic").await;
    has_answered(&top.0, &["-t", "2", "web2", "test.ping"], "True").await;
    for (state, code, status) in [("slow", 0, "succeeded"), ("no-such-state", 1, "failed")] {
        let (exit, stdout, stderr) = server.run(&["run", "web2", "state.apply", state]).await;
        assert_eq!(exit, code, "{stdout}{stderr}");
        let jid = server.jobs("fun=state.apply").await[0]["jid"].clone();
        let minions = json!([{ "minion": "web2", "status": status, "unexpected": null }]);
        assert_has(&server.job(text(&jid)).await["minions"], minions);
    }
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-setups"]
async fn two_masters_that_share_a_minion_record_each_job_once() {
    let east = lab(0, 1, &[]).await;
    let west = lab(1, 2, &[("SHARED_WITH", &east.0.dir)]).await;
    has_answered(&east.0, &["-t", "2", "web2", "test.ping"], "True").await;
    let table = |name, lab: &Lab| format!("[[salt]]\nname = '{name}'\nsocket = '{}'\n", lab.settings["SALT_SOCK_DIR"]);
    let mut server =
        Server::configured(format!("no_auth = true\n{}{}", table("east", &east.0), table("west", &west.0)));
    server.resume().await;
    server.source_is("up").await;
    for (name, lab) in [("east", &east.0), ("west", &west.0)] {
        let gate = Gate::closed();
        gate.open();
        let jid = publish_gated(lab, &gate, &["web2"]).await;
        let job = json!({ "status": "succeeded", "source_name": name, "minions": [{ "minion": "web2" }] });
        assert_has(&server.finished(&jid).await, job);
        let returns = server.history(&jid).await.iter().filter(|event| event["type"] == "minion-returned").count();
        assert_eq!((returns, gate.runs("web2")), (1, 1));
    }
    assert_eq!(server.jobs("fun=state.sls").await.len(), 2);
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-setups"]
async fn a_batch_that_the_master_drives_gets_one_verdict_whichever_part_jobtide_misses() {
    let own = lab(0, 3, &[]).await;
    for missed in ["nothing", "the start", "the end"] {
        let (mut server, gate) = (own.0.full_server(&[]).await, Gate::closed());
        if missed == "the start" {
            server.stop(Signal::KILL).await;
        }
        let jid = publish_gated(&own.0, &gate, &["--batch-size=1", "*"]).await;
        let runs = || ["web1", "web2", "db1"].map(|minion| gate.runs(minion));
        until("the first wave", async || runs().contains(&1).then_some(())).await;
        if missed == "the start" {
            server.resume().await;
        }
        server.job_when(&jid, |job| job["counts"]["total"] == 3).await;
        if missed == "the end" {
            server.stop(Signal::KILL).await;
        }
        gate.open();
        if missed == "the end" {
            until("the last wave", async || (runs() == [1; 3]).then_some(())).await;
            server.resume().await;
        }
        assert_has(&server.finished(&jid).await, json!({ "status": "succeeded", "counts": { "succeeded": 3 } }));
        let verdicts = server.history(&jid).await.iter().filter(|event| event["type"] == "finished").count();
        assert_eq!((runs(), verdicts), ([1; 3], 1), "with {missed} missed");
    }
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-setups"]
async fn rest_tornado_gets_a_new_login_when_the_token_has_expired() {
    let port = variable("SETUP_PORTS").parse::<u16>().unwrap() + 7;
    let config = format!("token_expire: 8\nrest_tornado: {{address: 127.0.0.1, port: {port}, disable_ssl: true}}");
    let own = lab(0, 1, &[("MASTER_EXTRA", &config)]).await;
    let (lab, api, gate) = (&own.0, format!("http://127.0.0.1:{port}"), Gate::closed());
    until("rest_tornado", async || tokio::net::TcpStream::connect(("127.0.0.1", port)).await.ok()).await;
    let socket = &lab.settings["SALT_SOCK_DIR"];
    let server = lab
        .server_with(&["--salt-socket", socket, "--salt-api", &api, "--probe-after", "2", "--job-timeout", "15"])
        .await;
    let jid = publish_gated(lab, &gate, &["web1"]).await;
    let first = server.job_when(&jid, |job| job["minions"][0]["done"] == 1).await;
    // Only an answer to a probe moves the deadline, and this is long after the first token has expired.
    let deadline =
        |job: &Value| Some(job["minions"][0]["deadline"].as_str()?.parse::<jiff::Timestamp>().ok()?.as_second());
    let later = deadline(&first).unwrap() + 25;
    let job = server.job_when(&jid, |job| deadline(job).is_none_or(|deadline| deadline > later)).await;
    assert_eq!(job["status"], "running");
    gate.open();
    assert_has(&server.finished(&jid).await, json!({ "status": "succeeded", "minions": [{ "late": null }] }));
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-setups"]
async fn salt_api_with_a_certificate_that_salt_or_openssl_signed_itself() {
    let own = lab(0, 1, &[]).await;
    let (lab, tls) = (&own.0, format!("{}/tls", own.0.dir));
    let by_salt = format!(
        "PYTHONPATH=$PYTHONPATH:{} {}/bin/salt-call --local -c ../minions/web1/etc tls.create_self_signed_cert cacert_path=$PWD &&
         cp tls/certs/localhost.crt api.pem && cp tls/certs/localhost.key api.key",
        variable("OLD_PYOPENSSL"),
        variable("SALT_3008")
    );
    for make in [&by_salt, "openssl req -x509 -nodes -subj /CN=localhost -keyout api.key -out api.pem"] {
        let mut shell = Command::new("sh");
        let (code, stdout, stderr) =
            outcome(shell.args(["-c", make]).current_dir(&tls).env("PYTHONPATH", &lab.settings["PYTHONPATH"])).await;
        assert_eq!(code, 0, "{stdout}{stderr}");
        lab.control("start", "api-tls").await;
        let url = &lab.settings["SALT_API_TLS_URL"];
        let server = lab.server_with(&["--salt-api", url, "--salt-api-ca", &format!("{tls}/api.pem")]).await;
        assert_eq!(server.run(&["run", "web1", "test.ping"]).await.0, 0);
        let (code, stdout, _) =
            server.run(&["doctor", "--salt-api", url, "--salt-api-ca", &format!("{tls}/ca.pem")]).await;
        assert_eq!(code, 1);
        assert_says(stdout, "put the certificate itself in the CA file");
        lab.control("kill", "api-tls").await;
    }
}
