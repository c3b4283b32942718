//! salt-api's routes that are only passed on, and signing in with Salt's `pam` eauth.

use reqwest::{Method, RequestBuilder};

use super::lab::Lab;
use crate::support::*;

/// Without an account, and it requires sign-in.
async fn server_of(lab: &Lab) -> Server {
    Server::start(&["--salt-socket", &lab.settings["SALT_SOCK_DIR"], "--salt-api", &lab.settings["SALT_API_URL"]]).await
}

fn holding(server: &Server, token: &str, method: Method, path: &str) -> RequestBuilder {
    server.request(method, path).header("x-auth-token", token)
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_pam_password_is_checked_on_the_page_and_at_login() {
    let lab = Lab::ready().await;
    let server = server_of(&lab).await;
    let (user, right) = (lab.settings["SALT_PAM_USER"].as_str(), lab.settings["SALT_PAM_PASSWORD"].as_str());
    let send = |path, user_field, password| {
        Answer::to(server.request(Method::POST, path).form(&[
            (user_field, user),
            ("password", password),
            ("eauth", "pam"),
        ]))
    };
    // The password of the lab's other eauth.
    let wrong = lab.settings["SALT_API_PASSWORD"].as_str();
    let (page, refused_page, login, refused_login) = tokio::join!(
        send("/sign-in", "user", right),
        send("/sign-in", "user", wrong),
        send("/salt/login", "username", right),
        send("/salt/login", "username", wrong),
    );
    assert_eq!([page.status, refused_page.status, login.status, refused_login.status], [303, 401, 200, 401]);
    assert_says(refused_page.text, "refused the password");
    let shown = Answer::to(server.request(Method::GET, "/sign-in").header("cookie", page.cookie())).await;
    assert_says(shown.text, &format!("signed in as <strong>{user}</strong>"));

    let ping = json!([{ "client": "local", "tgt": "web1", "fun": "test.ping" }]);
    let call = holding(&server, text(&login.json()["return"][0]["token"]), Method::POST, "/salt/wait/").json(&ping);
    assert_eq!(Answer::to(call).await.expect(200), json!({ "return": [{ "web1": true }] }));
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn a_hook_fires_an_event_that_any_salt_token_reads_without_jobtides_credentials() {
    let lab = Lab::ready().await;
    let server = server_of(&lab).await;
    let (sender, reader) = (lab.login(&server, "lab").await, lab.login(&server, "pinger").await);
    let ours = server.new_token("admin", "read,run", &[]).await;
    let mut stream =
        soon("a stream", holding(&server, &reader, Method::GET, "/salt/wait/events").send()).await.unwrap();
    assert_eq!(stream.headers()["content-type"], "text/event-stream;charset=utf-8");

    let hook = holding(&server, &sender, Method::POST, "/salt/hook/ci/done").header("x-hub-signature", "sha1=00");
    let fired = Answer::to(hook.bearer_auth(&ours).json(&json!({ "password": "in-clear" }))).await;
    assert_eq!(fired.expect(200), json!({ "success": true }));
    let mut read = Vec::new();
    let event = until("the hook's event", async || {
        read.extend(soon("an event", stream.chunk()).await.unwrap().unwrap());
        let read = String::from_utf8_lossy(&read);
        let (data, _) = read.split_once("tag: salt/netapi/hook/ci/done\ndata: ")?.1.split_once("\n\n")?;
        serde_json::from_str::<Value>(data).ok()
    });
    let headers = json!({ "X-Hub-Signature": "sha1=00", "Authorization": null });
    assert_has(&event.await["data"], json!({ "post": { "password": "in-clear" }, "headers": headers }));
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn salt_decides_who_may_use_the_routes_that_are_passed_on() {
    let lab = Lab::ready().await;
    let server = server_of(&lab).await;
    let ours = server.new_token("admin", "read,push,run", &[]).await;
    for (method, path) in
        [(Method::POST, "hook"), (Method::GET, "keys"), (Method::GET, "events"), (Method::GET, "stats")]
    {
        let request = server.request(method, &format!("/salt/{path}")).bearer_auth(&ours);
        assert_eq!(Answer::to(request).await.status, 401, "{path}");
    }
    let (admin, pinger) = (lab.login(&server, "lab").await, lab.login(&server, "pinger").await);
    let get = |token, path| Answer::to(holding(&server, token, Method::GET, path));
    assert_eq!(get(&pinger, "/salt/keys").await.status, 401);
    assert!(get(&admin, "/salt/keys/web1").await.expect(200)["return"]["minions"]["web1"].is_string());
    assert!(get(&pinger, "/salt/stats").await.expect(200).is_object());
}

#[tokio::test]
#[ignore = "needs Salt: run scripts/test-real"]
async fn new_keys_come_as_a_tar_file_for_the_right_password_and_guesses_are_throttled() {
    let lab = Lab::ready().await;
    let server = server_of(&lab).await;
    let ask = async |password: &str| {
        let form = [("mid", "spare"), ("username", "lab"), ("password", password), ("eauth", "sharedsecret")];
        Answer::to(server.request(Method::POST, "/salt/keys").form(&form)).await
    };
    let made = ask(&lab.settings["SALT_API_PASSWORD"]).await;
    // Other tests would wait for this minion.
    assert_eq!(outcome(&mut lab.command("salt-key", &["-y", "-d", "spare"])).await.0, 0);
    assert_eq!(made.headers["content-disposition"], r#"attachment; filename="saltkeys-spare.tar""#);
    assert_says(&made.text, "PRIVATE KEY");

    let guesses = futures_util::future::join_all((0..12).map(|_| ask("guess"))).await;
    let statuses: std::collections::BTreeSet<_> = guesses.iter().map(|answer| answer.status).collect();
    assert_eq!(statuses, [429, 500].into());
}
