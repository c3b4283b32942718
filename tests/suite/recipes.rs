//! The recipes of `docs/recipes.md`, run as they are written there.

use std::path::Path;

use tokio::process::Command;

use crate::support::*;

/// A shell with `jobtide` on its path, and no more of an environment than cron gives.
fn shell(home: &Path, script: &str) -> Command {
    let programs = Path::new(env!("CARGO_BIN_EXE_jobtide")).parent().unwrap();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script]).current_dir(home).kill_on_drop(true);
    shell.env_clear().env("HOME", home).env("PATH", format!("{}:/usr/bin:/bin", programs.display()));
    shell
}

#[tokio::test]
async fn the_cron_recipe_records_its_run_in_silence_and_expects_the_next() {
    let mut server = Server::start(&[]).await;
    let token = server.new_token("cron", "push", &[]).await;
    server.token = Some(server.new_token("reader", "read", &[]).await);
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir(home.path().join("data")).unwrap();
    let settings = format!("export JOBTIDE_URL={} JOBTIDE_TOKEN={token}\n", server.url);
    std::fs::write(home.path().join(".jobtide"), settings).unwrap();

    let line = recipe("A cron job");
    assert!(line.lines().count() == 1 && !line.contains('%'), "cron would not give this to a shell as it is");
    let after_schedule = line.splitn(6, ' ').last().unwrap();
    assert_eq!(outcome(&mut shell(home.path(), after_schedule)).await, (0, String::new(), String::new()));
    assert!(home.path().join("data.tar.gz").exists());
    assert_has(&json!(server.jobs("").await), json!([{ "fun": "backup", "status": "succeeded" }]));

    // In place of waiting for a day.
    server.execute("UPDATE expectations SET deadline = 0");
    let missed = until("a missed run", async || server.jobs("fun=backup&status=timed-out").await.pop()).await;
    assert_says(text(&server.job(text(&missed["jid"])).await["minions"][0]["reason"]), "within 1 d 2 h");
}
