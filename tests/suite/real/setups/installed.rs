//! The program as `cargo install` and the Debian package deliver it.

use super::{lab, variable};
use crate::support::*;

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-setups"]
async fn each_installed_program_writes_the_plugin_and_follows_a_real_job() {
    let own = lab(0, 1, &[]).await;
    let (lab, states) = (&own.0, format!("{}/states", own.0.dir));
    for way in ["git", "crate", "debian/usr"] {
        let program = format!("{}/{way}/bin/jobtide", variable("INSTALLED"));
        assert_eq!(outcome(&mut program_at(program.as_ref(), &["plugin", "salt", &states])).await.0, 0, "{way}");
        assert_eq!(outcome(&mut lab.command("salt", &["web1", "saltutil.sync_all"])).await.0, 0);
        let mut server = Server::stopped(&["--no-auth", "--salt-socket", &lab.settings["SALT_SOCK_DIR"]]);
        server.program = program.clone().into();
        server.resume().await;
        server.source_is("up").await;

        let jid =
            lab.publish(&["--module-executors=[jobtide, direct_call]", "web1", "cmd.run", "echo installed"]).await;
        server.output_when(&jid, "web1", "installed\n").await;
        let (code, stdout, _) =
            outcome(&mut program_at(program.as_ref(), &["watch", &jid, "--url", &server.url])).await;
        assert_eq!(code, 0, "{way}: {stdout}");
        std::fs::remove_file(format!("{states}/_executors/jobtide.py")).unwrap();
    }
}
