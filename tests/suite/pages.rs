//! The pages as the server renders them. `real::browser` sees them live.

use crate::support::*;

fn attribute<'a>(html: &'a str, name: &str) -> &'a str {
    html.split_once(&format!("{name}=\"")).unwrap().1.split_once('"').unwrap().0
}

#[tokio::test]
async fn case_22_a_page_carries_the_cursor_from_which_its_stream_misses_nothing() {
    let server = Server::start(&[]).await;
    server.push([published("j", &["a"]), progress("j", "a", 1, 3)]).await;
    let page = server.page("/jobs/j").await.text;
    assert_says(&page, "1/3 step-1");
    server.push([returned("j", "a", 0)]).await;

    let query = format!("{}&after={}", attribute(&page, "data-filter"), attribute(&page, "data-cursor"));
    let events = server.ws(&query).await.through("finished").await;
    assert_eq!(briefs(&events), ["ready", "minion-returned a", "finished"]);
    assert_eq!(attribute(&server.page("/jobs/j").await.text, "data-cursor"), events[2]["id"]);
}

#[tokio::test]
async fn text_from_jobs_stays_text() {
    let server = Server::start(&[]).await;
    let (name, noisy) = ("\"><script>x</script>", "\u{1b}[31m<script>x</script>");
    let step = json!({ "id": noisy, "status": "failed", "comment": noisy, "changes": { noisy: noisy } });
    server
        .push([
            with(
                published(name, &[name, "b"]),
                json!({ "fun": noisy, "arg": [noisy], "tgt": noisy, "user": noisy, "parent": "<script>" }),
            ),
            with(progress(name, "b", 1, 2), json!({ "step": noisy })),
            with(returned(name, name, 1), json!({ "return": noisy, "steps": [step] })),
        ])
        .await;
    let id = "%22%3E%3Cscript%3Ex%3C%2Fscript%3E";
    for path in [
        "/".into(),
        format!("/?q={id}"),
        format!("/jobs/{id}"),
        format!("/jobs/{id}/minions/{id}"),
        format!("/jobs/no{id}"),
    ] {
        let page = server.page(&path).await;
        assert!(
            page.text.contains("script&#62;x") && !page.text.contains("<script>") && !page.text.contains('\u{1b}'),
            "{path}"
        );
        assert_says(page.headers["content-security-policy"].to_str().unwrap(), "default-src 'none'");
    }
}

#[tokio::test]
async fn an_empty_list_says_how_to_begin_and_an_error_is_a_page() {
    let server = Server::start(&[]).await;
    let list = server.page("/?q=&status=").await.text;
    assert_says(&list, "--salt-socket");
    assert_eq!(server.get(attribute(&list, "src")).await.headers["content-type"], "text/javascript; charset=utf-8");
    let missing = server.page("/jobs/nope").await;
    assert_eq!((missing.status, missing.headers["content-type"].to_str().unwrap()), (404, "text/html; charset=utf-8"));
}
