//! The Debian package, unpacked beside the system and not into it.

use tokio::process::Command;

use crate::support::*;

#[tokio::test]
#[ignore = "needs dpkg: run scripts/test-real"]
async fn its_program_serves_with_its_configuration_file_and_its_unit_names_both() {
    let mut server = Server::stopped(&[]);
    let root = server.dir.path().join("root");
    let mut build = Command::new(source_file("scripts/deb"));
    let (code, package, stderr) =
        outcome(build.arg(env!("CARGO_BIN_EXE_jobtide")).env("CARGO_TARGET_DIR", server.dir.path())).await;
    assert_eq!(code, 0, "{stderr}");
    assert_eq!(outcome(Command::new("dpkg-deb").args(["--raw-extract", package.trim()]).arg(&root)).await.0, 0);

    let read = |path| std::fs::read_to_string(root.join(path)).unwrap();
    let conffiles =
        ["/etc/default/jobtide", "/etc/init.d/jobtide", "/etc/jobtide/jobtide.toml", "/etc/logrotate.d/jobtide"];
    assert_eq!(Vec::from_iter(read("DEBIAN/conffiles").lines()), conffiles);
    let shell = async |script| {
        let (code, stdout, stderr) = outcome(Command::new("sh").args(["-ec", script]).current_dir(&root)).await;
        assert_eq!((code, &*stderr), (0, ""), "{script}");
        stdout
    };
    let version = shell("zcat usr/share/doc/jobtide/changelog.gz | dpkg-parsechangelog -l - -S Version").await;
    assert_eq!(version.trim(), env!("CARGO_PKG_VERSION"));
    let notices = shell("zcat usr/share/doc/jobtide/third-party-notices.gz").await;
    for part in ["== tokio v1", "== aws-lc-sys v", "-- zstd/LICENSE", "Permission is hereby granted"] {
        assert_says(&notices, part);
    }
    assert!(!notices.contains("== proptest"));
    let rotate = "sed -i \"s|^/var/log|$PWD|\" etc/logrotate.d/jobtide; exec 3>>jobtide.log; echo old >&3
                  logrotate --force --state state etc/logrotate.d/jobtide; echo new >&3; zcat jobtide.log.1.gz; cat jobtide.log";
    assert_eq!(shell(rotate).await, "old\nnew\n");
    assert_says(read("DEBIAN/control"), "Depends: libc6");
    let unit = read("lib/systemd/system/jobtide.service");
    let start = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap();
    let mut words = start.split(' ').map(|word| word.strip_prefix('/').map_or(word.into(), |path| root.join(path)));
    let mut command = Command::new(words.next().unwrap());
    command.args(words).args(["--listen", server.address(), "--store"]).arg(server.store()).kill_on_drop(true);
    server.resume_by(command).await;
    assert_eq!(server.run(&["exec", "--jid", "j", "--", "true"]).await.0, 0);
    assert_eq!(server.run(&["watch", "j"]).await.0, 0);
}
