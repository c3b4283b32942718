//! Certificates, passwords, poolers and URLs with which `psql` connects.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::process::Signal;
use tokio::process::Command;

use crate::support::*;

/// A PostgreSQL of the test's own, with the database `jobs`, so that the test can change how it lets clients in.
struct OwnPostgres {
    dir: tempfile::TempDir,
    port: u16,
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl OwnPostgres {
    /// `script` runs in its directory, while it is down.
    async fn start(script: &str) -> Self {
        let own = Self { dir: tempfile::tempdir_in("/tmp").unwrap(), port: free_port() };
        own.shell(&format!(
            "$lab up $PWD && $lab down $PWD && {script}\n chown -R --reference=data . && $lab start $PWD"
        ))
        .await;
        own.shell("psql -h $PWD -p $PORT -U lab postgres -c 'CREATE DATABASE jobs'").await;
        own
    }

    async fn shell(&self, script: &str) -> String {
        let mut shell = Command::new("bash");
        shell.args(["-ec", script]).current_dir(&self.dir).env("PORT", self.port.to_string());
        let (code, stdout, stderr) = outcome(shell.env("lab", source_file("tests/lab/postgres-lab"))).await;
        assert_eq!(code, 0, "{script}: {stderr}");
        stdout
    }

    fn path(&self) -> &str {
        self.dir.path().to_str().unwrap()
    }

    fn url(&self, query: &str) -> String {
        format!("postgres://lab:lab-password@127.0.0.1:{}/jobs?{query}", self.port).replace("DIR", self.path())
    }

    /// Its directory is the home directory.
    async fn open(&self, url: &str) -> (i32, String, String) {
        let name = format!("t{}", fastrand::u32(..));
        outcome(jobtide(&["token", "create", &name, "--scope", "read", "--store", url]).env("HOME", self.path())).await
    }

    async fn assert_connects(&self, url: &str) {
        self.shell(&format!("HOME=$PWD psql -Xw '{url}' -c 'SELECT 1'")).await;
        let (code, _, stderr) = self.open(url).await;
        assert_eq!(code, 0, "{url}: {stderr}");
    }

    async fn assert_refused(&self, url: &str, cause: &str) {
        let (code, _, stderr) = self.open(url).await;
        assert_eq!(code, 2, "{url}");
        assert_says(stderr, cause);
    }
}

impl Drop for OwnPostgres {
    fn drop(&mut self) {
        let _ = std::process::Command::new(source_file("tests/lab/postgres-lab")).args(["down", self.path()]).status();
    }
}

/// As PostgreSQL's manual makes one, which gives X.509 version 1.
fn old_certificate(name: &str, common_name: &str) -> String {
    format!(
        "openssl req -new -nodes -subj /CN={common_name} -keyout {name}.key |
         openssl x509 -req -days 2 -CA ca.pem -CAkey ca.key -out {name}.pem && chmod 600 {name}.key"
    )
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn a_certificate_of_version_1_works_unless_its_ca_must_vouch_for_the_host() {
    for protocol in ["TLSv1.2", "TLSv1.3"] {
        let certificate = old_certificate("server", "127.0.0.1");
        let script = format!("{certificate}; echo \"ssl_max_protocol_version = '{protocol}'\" >>data/postgresql.conf");
        let own = OwnPostgres::start(&script).await;
        own.shell("cat ca.pem server.pem >both.pem").await;
        for query in ["", "sslmode=require", "sslmode=verify-full&sslrootcert=DIR/both.pem"] {
            own.assert_connects(&own.url(query)).await;
        }
        let by_its_ca = own.url("sslmode=verify-full&sslrootcert=DIR/ca.pem");
        own.assert_refused(&by_its_ca, "no subjectAltName, so its CA does not vouch for any host; issue it again")
            .await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn urls_mean_what_they_mean_to_psql() {
    let own = OwnPostgres::start("sed -i 's/^host /hostnossl /' data/pg_hba.conf").await;
    let OwnPostgres { port, .. } = own;
    for url in [
        own.url("sslmode=prefer"),
        own.url("keepalives_count=3&gssencmode=disable&client_encoding=utf8&target_session_attrs=primary"),
        format!("postgres://lab:lab-password@127.0.0.1/jobs?port={port}"),
        format!("postgres://lab@/jobs?host={}&port={port}&sslmode=require", own.path()),
    ] {
        own.assert_connects(&url).await;
    }
    own.shell("mkdir .postgresql; cp ca.pem .postgresql/postgresql.crt").await;
    own.assert_connects(&own.url("application_name=beside-a-certificate-without-its-key")).await;
    own.assert_refused(&own.url("sslmode=require"), "no pg_hba.conf entry").await;
    own.assert_refused(&own.url("").replace("lab-password", "wrong"), "password authentication failed").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn the_password_may_be_in_pgpass() {
    let own = OwnPostgres::start("true").await;
    let url = own.url("").replace(":lab-password", "");
    own.shell(
        "printf '127.0.0.1:*:other:lab:wrong\\n127.0.0.1:%s:*:lab:lab-password\\n' $PORT >.pgpass; chmod 644 .pgpass",
    )
    .await;
    own.assert_refused(&url, "~/.pgpass, which must have mode 0600").await;
    own.shell("chmod 600 .pgpass").await;
    own.assert_connects(&url).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn a_client_certificate_takes_the_place_of_a_password() {
    let own = OwnPostgres::start(&format!(
        "{}; echo \"ssl_ca_file = '$PWD/ca.pem'\" >>data/postgresql.conf
         printf 'local all all trust\\nhostssl all all 127.0.0.1/32 cert\\n' >data/pg_hba.conf",
        old_certificate("client", "lab")
    ))
    .await;
    let url =
        |query| own.url(&format!("sslmode=verify-full&sslrootcert=DIR/ca.pem&{query}")).replace(":lab-password", "");
    own.assert_refused(&url("application_name=without"), "requires a valid client certificate").await;
    own.assert_refused(&url("sslcert=DIR/client.pem&sslkey=DIR/client.pem"), "as a PEM key").await;
    // psql wants a key that is its own user's.
    own.shell("mkdir .postgresql; cp client.pem .postgresql/postgresql.crt; cp client.key .postgresql/postgresql.key")
        .await;
    own.assert_connects(&url("application_name=by-default")).await;
    own.shell("mv .postgresql elsewhere").await;
    own.assert_connects(&url("sslcert=DIR/client.pem&sslkey=DIR/elsewhere/postgresql.key")).await;
}

async fn serve_on(url: &str) -> Server {
    let mut server = Server::stopped(&[]);
    server.resume_by(jobtide(&["serve", "--listen", server.address(), "--store", url])).await;
    server
}

/// In session mode. It ends when the result is dropped.
async fn pgbouncer(dir: &Path, database_port: u16) -> (tokio::process::Child, u16) {
    let (port, file) = (free_port(), dir.join("pgbouncer.ini"));
    let config = format!(
        "[databases]\njobs = host=127.0.0.1 port={database_port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
         listen_port = {port}\nunix_socket_dir =\npool_mode = session\ndefault_pool_size = 50\n\
         auth_type = scram-sha-256\nauth_file = {}/users\n",
        dir.display()
    );
    for (path, content) in [(&file, &*config), (&dir.join("users"), r#""lab" "lab-password""#)] {
        std::fs::write(path, content).unwrap();
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o644)).unwrap();
    }
    let mut command = Command::new("pgbouncer");
    command.arg("--quiet").args(rustix::process::geteuid().is_root().then_some("--user=postgres")).arg(file);
    let child = command.kill_on_drop(true).spawn().unwrap();
    until("PgBouncer", async || tokio::net::TcpStream::connect(("127.0.0.1", port)).await.ok()).await;
    (child, port)
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn a_node_behind_pgbouncer_shares_one_store_with_a_node_that_connects_directly() {
    let own = OwnPostgres::start("true").await;
    let (_pooler, port) = pgbouncer(own.dir.path(), own.port).await;
    let pooled = serve_on(&own.url(&format!("port={port}"))).await;
    let direct = serve_on(&own.url("")).await;
    for (writer, reader, jid) in [(&pooled, &direct, "one"), (&direct, &pooled, "two")] {
        let mut events = reader.sse("/events").await;
        writer.push([published(jid, &["web1"]), returned(jid, "web1", 0)]).await;
        assert_has(&events.next_of("finished").await, json!({ "jid": jid, "status": "succeeded" }));
    }
    let schemas =
        "psql -XAt -h $PWD -p $PORT -U lab jobs -c \"SELECT schemaname FROM pg_tables WHERE tablename = 'head'\"";
    assert_eq!(own.shell(schemas).await, "jobtide\n");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn a_store_that_the_first_release_put_in_public_is_used_and_no_second_one_is_made() {
    let database = Database::new();
    let mut server = serve_on(&database.url).await;
    server.push([published("old", &["web1"]), returned("old", "web1", 0)]).await;
    server.stop(Signal::TERM).await;
    database.ask("DROP SCHEMA public; ALTER SCHEMA jobtide RENAME TO public; CREATE SCHEMA jobtide");
    assert_eq!(serve_on(&database.url).await.job("old").await["status"], "succeeded");

    database.ask("CREATE TABLE head (); CREATE TABLE discarded (); CREATE TABLE bookmarks ()");
    let (code, _, stderr) = outcome(&mut jobtide(&["token", "list", "--store", &database.url])).await;
    assert_eq!(code, 2);
    assert_says(stderr, "each hold a store");
}
