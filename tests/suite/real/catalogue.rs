//! Runs the calls in `tests/catalogue` on a lab of their own. With `RECORD=1` it also writes their recordings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::process::Command;

use super::lab::Lab;
use crate::catalogue::{Call, Truth, assert_verdicts, calls, recording};
use crate::support::*;

const MASTER: &str = "gather_job_timeout: 4\nnodegroups: {firsts: '*1'}";

/// One call's folder and shell.
struct Workplace<'a> {
    lab: &'a Lab,
    dir: PathBuf,
}

impl Workplace<'_> {
    /// True if the commands end well. What they print goes to the file `log`.
    async fn shell(&self, commands: &str, log: &str) -> bool {
        let script =
            format!("source {}; {{ {commands}\n}} &>$W.{log}", source_file("tests/catalogue/helpers.sh").display());
        let mut bash = Command::new("bash");
        bash.args(["-c", &script]).current_dir(&self.dir).stdin(Stdio::null()).kill_on_drop(true);
        bash.env("LAB", &self.lab.dir).env("W", &self.dir).env("OUT", self.dir.with_extension("run"));
        soon(commands, bash.status()).await.unwrap().success()
    }

    async fn perform(&self, server: &Server, call: &Call) -> Truth {
        if let Some(sls) = &call.sls {
            std::fs::write(format!("{}/states/call.sls", self.lab.dir), sls.replace("$W", self.dir.to_str().unwrap()))
                .unwrap();
        }
        self.shell(call.setup.as_deref().unwrap_or(":"), "setup").await;
        let began_at = jiff::Timestamp::now();
        self.shell(&call.run, "run").await;

        // Salt's jids are times, and unlike our own they do not depend on when an event was read.
        let first_jid = began_at.strftime("%Y%m%d%H%M%S%6f").to_string();
        let is_its = |job: &&Value| match &call.fun {
            _ if *text(&job["jid"]) < *first_jid => false,
            Some(fun) => job["fun"] == **fun,
            None => job["parent"].is_null() && job["fun"] != "test.ping" && job["fun"] != "sys.list_functions",
        };
        let job = until(&call.run, async || server.jobs("limit=20").await.iter().rfind(is_its).cloned()).await;
        let jid = text(&job["jid"]).to_owned();
        server.finished(&jid).await;
        let done = self.shell(&call.done, "done").await;
        self.shell(call.cleanup.as_deref().unwrap_or(":"), "cleanup").await;
        Truth { jid, done }
    }
}

/// Frames hold their lengths, so each path gets a stand-in of the same length.
fn without_paths(mut bytes: Vec<u8>, paths: [(&str, &str); 2]) -> Vec<u8> {
    for (path, stand_in) in paths {
        let stand_in = format!("{stand_in:_<0$.0$}", path.len());
        for at in memchr::memmem::find_iter(&bytes.clone(), path) {
            bytes[at..at + path.len()].copy_from_slice(stand_in.as_bytes());
        }
    }
    bytes
}

async fn run_catalogue(version: &str, lab_number: u16) {
    let variable = |name: &str| std::env::var(name).expect("run this test through scripts/test-real");
    let salt = variable(&format!("SALT_{}", &version[..4]));
    let port = variable("CATALOGUE_PORTS").parse::<u16>().unwrap() + 8 * lab_number;
    let own = Lab::start(&format!("{salt}/bin"), port, 3, &[("MASTER_EXTRA", MASTER), ("OWN_SYSTEM", "1")]).await;
    let lab = &own.0;
    lab.control("stop", "db1").await;
    std::fs::write(format!("{}/states/top.sls", lab.dir), "base: {'*': [call]}").unwrap();
    let server = lab.server(&[]).await;
    let mut socket =
        UnixStream::connect(format!("{}/master_event_pub.ipc", lab.settings["SALT_SOCK_DIR"])).await.unwrap();

    let (mut heard, mut truths) = (Vec::new(), BTreeMap::new());
    let listen = async { while socket.read_buf(&mut heard).await.unwrap() > 0 {} };
    let perform = async {
        for (number, (name, call)) in calls(version).into_iter().enumerate() {
            let workplace = Workplace { lab, dir: Path::new(&lab.dir).join(format!("work/{number}")) };
            std::fs::create_dir_all(&workplace.dir).unwrap();
            truths.insert(name, workplace.perform(&server, &call).await);
        }
        lab.control("stop", "master").await;
    };
    tokio::join!(listen, perform);

    if std::env::var_os("RECORD").is_some() {
        let heard = without_paths(heard, [(&salt, "/opt/salt"), (&lab.dir, "/var/lib/example")]);
        std::fs::write(recording(version, "ipc.bin"), heard).unwrap();
        let lines: Vec<_> = truths.iter().map(|(name, truth)| format!("  {}: {}", json!(name), json!(truth))).collect();
        std::fs::write(recording(version, "json"), format!("{{\n{}\n}}\n", lines.join(",\n"))).unwrap();
    }
    assert_verdicts(&server, version, &truths).await;

    // A call that has stopped doing what it was written to do would test nothing.
    let recorded: BTreeMap<String, Truth> =
        serde_json::from_slice(&std::fs::read(recording(version, "json")).unwrap()).unwrap();
    for (name, truth) in &truths {
        assert_eq!(truth.done, recorded[name].done, "whether {name} did its work");
    }
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn no_verdict_of_salt_3006_is_false() {
    run_catalogue("3006.29", 0).await;
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn no_verdict_of_salt_3008_is_false() {
    run_catalogue("3008.4", 1).await;
}
