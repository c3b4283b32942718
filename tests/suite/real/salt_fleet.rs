//! Conditions on real Salt. The truth is in files: a state fails while `broken` exists, and manages `motd`.

use std::path::PathBuf;

use super::lab::Lab;
use crate::support::*;

const STATES: &str = "
motd:
  file.managed:
    - name: {{ opts['root_dir'] }}/motd
    - contents: welcome
health:
  test.{{ 'fail' if salt['file.file_exists'](opts['root_dir'] ~ '/broken') else 'succeed' }}_without_changes
";

const ORCHESTRATION: &str = "
converge:
  salt.state:
    - tgt: web1
    - highstate: True
";

struct Fleet {
    lab: Lab,
    server: Server,
}

impl Fleet {
    async fn start(args: &[&str]) -> Self {
        let lab = Lab::ready().await;
        for (name, text) in [("top", "base: {'*': [fleet]}"), ("fleet", STATES), ("converge", ORCHESTRATION)] {
            std::fs::write(format!("{}/states/{name}.sls", lab.dir), text).unwrap();
        }
        let fleet = Self { server: lab.full_server(args).await, lab };
        for minion in ["web1", "web2", "db1"] {
            fleet.set_broken(minion, false);
        }
        fleet
    }

    fn file(&self, minion: &str, name: &str) -> PathBuf {
        format!("{}/minions/{minion}/{name}", self.lab.dir).into()
    }

    fn set_broken(&self, minion: &str, is_broken: bool) {
        std::fs::write(self.file(minion, "broken"), "").unwrap();
        if !is_broken {
            std::fs::remove_file(self.file(minion, "broken")).unwrap();
        }
    }

    /// Gives its jid, once it has finished.
    async fn salt(&self, args: &[&str]) -> String {
        let jid = self.lab.publish(args).await;
        self.server.finished(&jid).await;
        jid
    }

    async fn assert_is(&self, minion: &str, condition: &str, first_jid: &str) {
        assert_has(&self.server.condition(minion).await, json!({ "condition": condition, "first_jid": first_jid }));
    }

    async fn steps(&self) -> Value {
        self.server.get("/api/v1/steps").await.expect(200)["steps"].take()
    }
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_broken_state_an_edited_file_and_a_stopped_minion_show_and_mend() {
    let fleet = Fleet::start(&["--probe-after", "1"]).await;
    let first = fleet.salt(&["*", "state.apply"]).await;
    fleet.set_broken("web1", true);
    let broke = fleet.salt(&["*", "state.highstate"]).await;
    assert_eq!(fleet.server.minion(&broke, "web1").await["previous"], json!({ "jid": first, "status": "succeeded" }));

    std::fs::write(fleet.file("web2", "motd"), "edited").unwrap();
    fleet.lab.control("stop", "db1").await;
    let dry_run = fleet.salt(&["*", "state.apply", "test=True"]).await;
    assert_eq!(std::fs::read_to_string(fleet.file("web2", "motd")).unwrap(), "edited");
    fleet.salt(&["web1", "state.apply", "app"]).await;
    fleet.assert_is("web1", "failing", &broke).await;
    fleet.assert_is("web2", "drifted", &dry_run).await;
    fleet.assert_is("db1", "silent", &dry_run).await;
    assert_has(
        &fleet.steps().await,
        json!([
            { "id": "health", "status": "failed", "minions": ["web1"], "first_jid": broke },
            { "id": "motd", "status": "would-change", "minions": ["web2"], "first_jid": dry_run },
        ]),
    );
    assert_eq!(fleet.server.run(&["minions", "--check"]).await.0, 1);

    fleet.set_broken("web1", false);
    Lab::ready().await;
    let mended = fleet.salt(&["*", "state.apply"]).await;
    assert_eq!(std::fs::read_to_string(fleet.file("web2", "motd")).unwrap(), "welcome\n");
    for minion in ["web1", "web2", "db1"] {
        fleet.assert_is(minion, "ok", &mended).await;
    }
    assert_eq!((fleet.steps().await, fleet.server.run(&["minions", "--check"]).await.0), (json!([]), 0));
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_highstate_counts_however_it_was_started() {
    let fleet = Fleet::start(&[]).await;
    let Fleet { lab, server } = &fleet;
    let own_config = format!("{}/minions/web1/etc", lab.dir);
    let schedule = ["web1", "schedule.add", "once", "function=state.apply", "seconds=3600", "persist=False"];
    let ways: [&[(&str, &[&str])]; 4] = [
        &[("salt-call", &["-c", &own_config, "state.apply"])],
        &[("salt-run", &["state.orchestrate", "converge"])],
        &[("salt", &["-b", "1", "web1", "state.apply"])],
        &[("salt", &schedule), ("salt", &["web1", "schedule.run_job", "once"])],
    ];
    for (commands, is_broken) in ways.into_iter().zip([true, false, true, false]) {
        fleet.set_broken("web1", is_broken);
        for (program, args) in commands {
            outcome(&mut lab.command(program, args)).await;
        }
        server.condition_is("web1", if is_broken { "failing" } else { "ok" }).await;
    }
    fleet.salt(&["web1", "schedule.delete", "once", "persist=False"]).await;
    assert_eq!(server.condition("web1").await["recent_runs"].as_array().unwrap().len(), 4);
    assert_eq!(server.condition("master").await, Value::Null);
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn deleting_a_key_forgets_its_minion() {
    let fleet = Fleet::start(&[]).await;
    fleet.salt(&["db1", "test.ping"]).await;
    fleet.server.condition_is("db1", "unknown").await;
    fleet.lab.control("stop", "db1").await;
    // Otherwise the master would make every other minion sign in again.
    let config = format!("{}/key-config", fleet.lab.dir);
    std::fs::create_dir_all(&config).unwrap();
    let master = std::fs::read_to_string(format!("{}/master", fleet.lab.settings["SALT_CONFIG_DIR"])).unwrap();
    std::fs::write(format!("{config}/master"), master + "rotate_aes_key: false\n").unwrap();
    assert_eq!(outcome(&mut fleet.lab.command("salt-key", &["-c", &config, "-y", "-d", "db1"])).await.0, 0);
    until("db1 to go", async || fleet.server.condition("db1").await.is_null().then_some(())).await;

    Lab::ready().await;
    fleet.server.condition_is("db1", "unknown").await;
}
