//! The configuration file.

use crate::support::*;

fn configured(content: impl AsRef<[u8]>) -> Server {
    let mut server = Server::stopped(&[]);
    let path = server.dir.path().join("jobtide.toml");
    std::fs::write(&path, content).unwrap();
    server.env.push(("JOBTIDE_CONFIG", path.to_str().unwrap().into()));
    server
}

#[tokio::test]
async fn a_flag_outweighs_a_variable_which_outweighs_the_file() {
    let mut server = configured("\u{feff}# As Notepad saves it\r\njob-timeout = '1m'\r\nlisten = '127.0.0.1:1'\r\n");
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
        ("store = ['a']", "`store` must be text"),
        ("\n[[salt]]\npassword = hunter2", "line 3"),
        ("[[salt]]\nsockett = 'x'", "[[salt]] number 1: unknown key `sockett`"),
        ("[salt]\napi = 'http://127.0.0.1:1'\npassword = 'hunter2'", "`user` and `password` must be set together"),
        ("[[salt]]\nsocket = 'a'\n[[salt]]\nsocket = 'b'", "its own `name`"),
        ("salt_api = 'http://127.0.0.1:1'", "SALTAPI_USER"),
    ] {
        let (code, _, stderr) = outcome(&mut configured(content).command()).await;
        assert_eq!((code, stderr.lines().count(), stderr.contains("hunter2")), (2, 1, false), "{stderr}");
        assert_says(stderr, cause);
    }
}
