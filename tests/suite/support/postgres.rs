//! A database of a test's own, on the PostgreSQL that `tests/lab/postgres-lab` has started.

use std::process::Command;

/// Dropped with this.
pub struct Database {
    pub url: String,
    name: String,
}

fn url(database: &str) -> String {
    let server =
        std::env::var("POSTGRES_LAB_URL").expect("POSTGRES_LAB_URL is not set; run this through scripts/test-real");
    format!("{server}/{database}")
}

fn psql(url: &str, sql: &str) -> Result<String, String> {
    let output = Command::new("psql").args(["-XAtq", "-v", "ON_ERROR_STOP=1", url, "-c", sql]).output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

impl Database {
    pub fn new() -> Self {
        let name = format!("test_{:x}", fastrand::u64(..));
        psql(&url("postgres"), &format!("CREATE DATABASE {name}")).unwrap();
        Self { url: url(&name), name }
    }

    /// `TEST_STORE=postgres` makes the tests that are not about one kind of store use this kind.
    pub fn if_chosen() -> Option<Self> {
        std::env::var("TEST_STORE").is_ok_and(|kind| kind == "postgres").then(Self::new)
    }

    pub fn ask(&self, sql: &str) -> String {
        psql(&self.url, &format!("SET search_path = jobtide; {sql}")).unwrap()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let _ = psql(&url("postgres"), &format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}
