//! The configuration file.

use crate::support::*;

#[tokio::test]
async fn a_flag_outweighs_a_variable_which_outweighs_the_file() {
    let mut server =
        Server::configured("\u{feff}# As Notepad saves it\r\njob-timeout = '1m'\r\nlisten = '127.0.0.1:1'\r\n");
    for (variable, flag, timeout) in
        [(None, None, 60.0), (Some("70"), None, 70.0), (Some("70"), Some("--job-timeout=80"), 80.0)]
    {
        server.env.extend(variable.map(|value| ("JOBTIDE_JOB_TIMEOUT", value.into())));
        server.args.extend(flag.map(Into::into));
        server.resume().await;
        assert_eq!(server.push([published(&timeout.to_string(), &[])]).await["timeout"], timeout);
        server.stop(rustix::process::Signal::TERM).await;
    }
}

#[tokio::test]
async fn a_bad_file_is_one_line_that_names_the_cause_and_quotes_no_password() {
    for (content, cause) in [
        ("job_timout = 5", "unknown key `job_timout`"),
        ("job_timeout = 'soon'", "invalid value 'soon' for '--job-timeout"),
        ("retention = 30", "with its unit"),
        ("redact_keys = ['[a']", "--redact-keys has a `[`"),
        ("tls_key = 'k'", "must be given together"),
        ("store = ['a']", "`store` must be text"),
        ("\n[[salt]]\npassword = hunter2", "line 3"),
        ("[[salt]]\nsockett = 'x'", "[[salt]] number 1: unknown key `sockett`"),
        ("[salt]\napi = 'http://127.0.0.1:1'\npassword = 'hunter2'", "`user` and `password` must be set together"),
        ("[[salt]]\nsocket = 'a'\n[[salt]]\nsocket = 'b'", "its own `name`"),
        ("salt_api = 'http://127.0.0.1:1'", "SALTAPI_USER"),
    ] {
        let (code, _, stderr) = outcome(&mut Server::configured(content).command()).await;
        assert_eq!((code, stderr.lines().count(), stderr.contains("hunter2")), (2, 1, false), "{stderr}");
        assert_says(stderr, cause);
    }
}

/// The settings in the packaged file, those in comments too.
fn packaged_examples() -> Vec<String> {
    let file = std::fs::read_to_string(source_file("packaging/jobtide.toml")).unwrap();
    let lines = file.split("#[[notify]]").next().unwrap().lines().map(|line| line.trim_start_matches('#'));
    lines.filter(|line| line.starts_with(char::is_alphabetic)).map(Into::into).collect()
}

#[tokio::test]
async fn the_packaged_file_has_every_key() {
    let examples = packaged_examples();
    let (_, _, stderr) = outcome(&mut Server::configured("stray = 1").command()).await;
    for key in stderr.split_once("the keys are ").unwrap().1.split_once(", notify, and salt").unwrap().0.split(", ") {
        assert!(examples.iter().any(|line| line.starts_with(&format!("{key} = "))), "{key} is missing");
    }
}

#[tokio::test]
async fn each_example_in_the_packaged_file_is_valid() {
    // Reading the certificate is the first thing that a server does with settings that are all valid.
    let mut server = Server::configured(packaged_examples().join("\n"));
    server.env.push(("OS_AUTH_TYPE", "none".into()));
    assert_says(
        outcome(server.command().arg("--pid-file").arg(server.dir.path().join("pid"))).await.2,
        "cannot read /etc/jobtide/cert.pem",
    );
}

#[tokio::test]
async fn an_unknown_variable_is_a_warning_in_the_chosen_log_format() {
    let mut server = Server::configured("log_format = 'json'");
    let log = server.dir.path().join("log");
    let mut command = server.command();
    command.envs([("JOBTIDE_LOG", "warn"), ("JOBTIDE_RETENSION", "1d"), ("JOBTIDE_TOKEN", "x")]);
    command.stderr(std::fs::File::create(&log).unwrap());
    server.resume_by(command).await;
    let logged: Value = serde_json::from_str(&std::fs::read_to_string(log).unwrap()).unwrap();
    assert_has(&logged, json!({ "level": "WARN", "variable": "JOBTIDE_RETENSION" }));
}

#[tokio::test]
async fn the_token_command_uses_the_store_that_the_file_names() {
    let server = Server::start(&[]).await;
    let other = Server::configured(format!("store = {:?}", server.store()));
    assert_eq!(other.run(&["token", "create", "ci", "--scope", "push"]).await.0, 0);
    assert_eq!(server.get("/api/v1/jobs").await.status, 401);
}

#[tokio::test]
async fn completions_offer_the_settings() {
    assert_says(Server::configured("").run(&["completions", "bash"]).await.1, "--retention-size");
}
