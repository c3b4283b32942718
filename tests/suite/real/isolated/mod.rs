//! Tests that `scripts/test-real` runs in namespaces of their own: with no network but loopback, and with own mounts.

mod disk;
mod init_script;
mod puppet;

use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;

/// Puppet's fact gatherer probes cloud metadata addresses, so it must have no way out and be told not to.
fn assert_isolated() {
    let devices = std::fs::read_to_string("/proc/net/dev").unwrap();
    let routes = std::fs::read_to_string("/proc/net/route").unwrap();
    assert!(routes.lines().count() <= 1, "run this through scripts/test-real, as it has a network here:\n{devices}");
    let facter = std::fs::read_to_string("/etc/facter/facter.conf").unwrap_or_default();
    assert!(facter.contains("az_metadata"), "/etc/facter/facter.conf lacks the blocklist of tests/lab/facter.conf");
}

/// `puppet apply`, with all that it keeps under `home`.
fn puppet(home: &Path, manifest: &str) -> Command {
    assert_isolated();
    let mut command = Command::new("puppet");
    command.args(["apply", "--color=false", "--detailed-exitcodes"]).env("LANG", "C.UTF-8").env("FACTER_lab", home);
    for dir in ["confdir", "codedir", "vardir", "ssldir", "logdir", "rundir", "publicdir"] {
        command.arg(format!("--{dir}={}/{dir}", home.display()));
    }
    std::fs::create_dir_all(home.join("data")).unwrap();
    command
        .arg(crate::support::source_file("tests/lab/manifests").join(manifest))
        .stdin(Stdio::null())
        .kill_on_drop(true);
    command
}
