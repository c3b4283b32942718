//! The [[notify]] tables, `doctor` and `notify test`.

use super::{SECRET, failing, notifying};
use crate::support::*;

#[tokio::test]
async fn a_bad_table_stops_the_start_with_the_table_the_key_and_the_fix() {
    let url = "url = 'http://127.0.0.1:9/hidden'";
    for (keys, fault) in [
        ("url = 'hooks.example/hidden'".into(), "`url` must be one URL that begins with https://"),
        ("url = 'ftp://hidden'".into(), "`url` must be one URL"),
        ("url = 'http://127.0.0.1/hidden path'".into(), "`url` must be one URL"),
        ("url_file = 'https://hidden'".into(), "`url_file` must name a file that can be read"),
        (String::new(), "needs `url` or `url_file`"),
        ("url = 'http://127.0.0.1:9'\nformat = 'ntfy'".into(), "`url` must end in the topic"),
        (format!("{url}\nformat = 'teams'"), "`format` must be one of json, slack, ntfy"),
        (format!("{url}\nfilter = 'status=faild'"), "`filter`: `status` has \"faild\", which is none of"),
        (format!("{url}\nfilter = 'kind=finished'"), "`filter`: `kind` is not a parameter"),
        (format!("{url}\nfilter = 'after=start'"), "`filter`: `after` has no use here"),
        (format!("{url}\nfilter = ''"), "`filter`: it is empty"),
        (format!("{url}\nsecret = 'hidden'"), "`secret` must begin with `whsec_`; make one with"),
        (format!("{url}\nsecret = 'whsec_hidden!'"), "`secret` must be base64"),
        (format!("{url}\nsecret = 'whsec_hiddenAA'"), "`secret` has 6 bytes, and needs at least 24"),
        (format!("{url}\nsecret = ['{SECRET}', '{SECRET}', '{SECRET}']"), "`secret` must have one secret, or two"),
        (format!("{url}\nheaders.A = \"hidden\\nB: 1\""), "`headers`: the value of `a` must be one line"),
        (format!("{url}\nheaders.Webhook-Id = 'hidden'"), "`headers`: jobtide sets `webhook-id` itself"),
        (format!("{url}\nca = '/nowhere'"), "`ca`: cannot read"),
        (format!("{url}\ntimeout = 'soon'"), "`timeout`: "),
        (format!("{url}\nsecrets = 1"), "unknown key `secrets`; the keys are name, url"),
    ] {
        let config = format!("[[notify]]\nname = 'good'\n{url}\n[[notify]]\nname = 'ops'\n{keys}");
        let (code, _, stderr) = outcome(&mut Server::configured(config).command()).await;
        assert_says(&stderr, &format!("[[notify]] number 2 (`ops`): {fault}"));
        assert!(code == 2 && !stderr.contains("hidden"), "{stderr}");
    }
    let twice = format!("[[notify]]\nname = 'ops'\n{url}\n").repeat(2);
    let stderr = outcome(&mut Server::configured(twice).command()).await.2;
    assert_says(stderr, "number 2 (`ops`): `name` is that of number 1 too; give each");
}

#[tokio::test]
async fn doctor_finds_a_filter_that_nothing_passes_and_sends_nothing() {
    let receiver = Receiver::start().await;
    let good = receiver.table("good", &format!("secret = '{SECRET}'"));
    let (code, stdout, _) = Server::configured(&good).run(&["doctor"]).await;
    assert_eq!(code, 0, "{stdout}");
    assert_says(stdout, "filter: passes finished");

    let bad = receiver.table("bad", "format = 'slack'\nfilter = 'type=minion-condition&status=failed'");
    let server = Server::configured(good + &bad);
    std::fs::set_permissions(&server.env[0].1, std::os::unix::fs::PermissionsExt::from_mode(0o644)).unwrap();
    let (code, stdout, _) = server.run(&["doctor", "--json"]).await;
    let findings = json!([{ "status": "ok" }, { "check": "filter", "status": "failed" }, { "check": "links", "status": "warning" }, { "check": "files", "status": "warning" }]);
    assert_has(&stdout.parse().unwrap(), json!({ "targets": [{ "name": "good" }, { "findings": findings }] }));
    assert!(code == 1 && !stdout.contains("hidden") && receiver.when(|_| true).await.is_empty());

    for filter in ["type=finished&status=running", "type=minion-stopped&status=failed", "source=slat"] {
        let table = receiver.table("bad", &format!("filter = '{filter}'"));
        assert_eq!(Server::configured(table).run(&["doctor"]).await.0, 1, "{filter}");
    }
}

#[tokio::test]
async fn a_relative_path_begins_beside_the_configuration_file() {
    let receiver = Receiver::start().await;
    let server = Server::configured("[[notify]]\nname = 'ops'\nurl_file = 'ops.url'");
    std::fs::write(server.dir.path().join("ops.url"), &receiver.url).unwrap();
    assert_eq!(server.run(&["notify", "test", "ops"]).await.0, 0);
}

#[tokio::test]
async fn the_sample_has_the_fields_of_a_real_failure_and_says_whether_it_was_taken() {
    let receiver = Receiver::start().await;
    let server = notifying(&receiver.table("ops", "")).await;
    server.push(failing("real")).await;
    receiver.taken(1).await;
    assert_eq!(server.run(&["notify", "test", "ops"]).await.0, 0);
    let keys = |one: &Received| Vec::from_iter(one.json().as_object().unwrap().keys().cloned());
    let received = receiver.taken(2).await;
    assert_eq!(keys(&received[1]), [keys(&received[0]), vec!["sample".into()]].concat());

    receiver.answer(|_| Reply::Status(403));
    let (code, _, stderr) = server.run(&["notify", "test", "ops"]).await;
    assert!(code == 1 && stderr.contains("403 Forbidden"), "{stderr}");
    let (code, _, stderr) = server.run(&["notify", "test", "opps"]).await;
    assert!(code == 2 && stderr.contains("has ops"), "{stderr}");
}

/// The receiver is another jobtide, as that can serve HTTPS. It refuses the sample, but only after the handshake.
#[tokio::test]
async fn a_private_ca_is_trusted_only_if_it_is_given() {
    let mut receiver = Server::stopped(&[]);
    receiver.url = "http://127.0.0.1:0".into();
    let [cert, key] = ["cert", "key"].map(|name| receiver.dir.path().join(name));
    self_signed("127.0.0.1", &cert, &key);
    receiver.args = vec![format!("--tls-cert={}", cert.display()), format!("--tls-key={}", key.display())];
    receiver.resume().await;
    let (url, ca) = (format!("{}/api/v1/reports", receiver.url), format!("ca = '{}'", cert.display()));
    for (url, ca, error) in [
        (url.clone(), &*ca, "the receiver answered 400"),
        (url.clone(), "", "cannot connect: invalid peer certificate"),
        (url.replace("127.0.0.1", "localhost"), &*ca, "certificate not valid for name in the URL\n"),
    ] {
        let sender = Server::configured(format!("[[notify]]\nname = 'ops'\nurl = '{url}'\n{ca}"));
        assert_says(sender.run(&["notify", "test", "ops"]).await.2, error);
    }
}
