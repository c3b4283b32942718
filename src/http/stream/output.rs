//! A job's output: one minion's as plain text, and all minions' over SSE or WebSocket.

use std::fmt::Write;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use futures_util::stream::{Stream, unfold};
use futures_util::{SinkExt, StreamExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::{Error, Message};

use super::{sse, ws};
use crate::access::CredentialWatch;
use crate::feed::{Control, ControlType, Start, Until};
use crate::http::api::jobs::no_such_minion;
use crate::http::params::{FlagParam, GlobsParam, Ids, Params, Query, StartParam, UntilParam, once};
use crate::http::{Context, Problem, Result};
use crate::input::fields::{field_types, word};
use crate::input::glob::Globs;
use crate::job::{Jid, MinionId, OutputStream, Time, is_false, text};
use crate::query::{OutputFilter, OutputRead, OutputReader};
use crate::store::{Chunk, Cursor};

const EVENT_TYPE: &str = "minion-output";
const GONE: &str = "the job is no longer kept";
const REPLACED: &str = "the store no longer has what was sent so far; it may have been restored";

field_types! {
    StreamParam(OutputStream) = |value| word(once(value)?.into()), { "type": "string" };
    Lines(usize) = |value| once(value)?.trim().parse().map_err(|_| "must be a number of lines, 0 or more".into()),
        { "type": "integer", "minimum": 0 };
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TextParams {
    /// Only this stream: `stdout` or `stderr`
    stream: Option<StreamParam>,
    /// Only this many of the last lines so far
    tail: Option<Lines>,
    /// Stay open until the minion has ended
    follow: Option<FlagParam>,
}

pub async fn text(
    context: Context,
    Ids((jid, minion)): Ids<(Jid, MinionId)>,
    Query(asked): Query<TextParams>,
) -> Result {
    let filter = OutputFilter {
        minion: Some(Globs::literal(minion.as_str())),
        stream: asked.stream.map(|stream| stream.0),
        tail: asked.tail.map(|lines| lines.0),
        follow: asked.follow.is_some_and(|flag| flag.0),
        after: None,
    };
    context.read_job(&jid, move |job| job.row(&minion)?.ok_or_else(|| no_such_minion(&job, &minion))).await?;
    let texts = unfold(Follower::open(&context, &jid, filter).await?, async |mut follower| {
        let text = loop {
            match follower.next().await {
                Ok(OutputRead::Chunks(chunks)) => {
                    break Ok(String::from_iter(chunks.into_iter().map(|chunk| chunk.text)));
                }
                Ok(OutputRead::Quiet) => {}
                Ok(OutputRead::End) => return None,
                // An error cuts the answer off, so that the client does not take it for whole.
                Ok(OutputRead::Gone) => break Err(GONE.to_owned()),
                Ok(OutputRead::Replaced) => break Err(REPLACED.to_owned()),
                Err(reason) => break Err(reason),
            }
        };
        Some((text, follower))
    });
    Ok((sse::unbuffered("text/plain; charset=utf-8"), Body::from_stream(texts)).into_response())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OutputParams {
    /// Minions, as comma-separated globs
    minion: Option<GlobsParam>,
    /// Only this stream: `stdout` or `stderr`
    stream: Option<StreamParam>,
    /// The `id` of one of this stream's messages, or `start`. `Last-Event-ID` overrides it
    after: Option<StartParam>,
    /// Without `after`: only this many of each minion's last lines so far
    tail: Option<Lines>,
    /// `now`, to end with the output so far
    until: Option<UntilParam>,
}

/// A piece of one minion's output.
#[derive(Serialize, JsonSchema)]
pub struct OutputEvent<'a> {
    id: Cursor,
    r#type: &'static str,
    time: Time,
    jid: &'a Jid,
    minion: &'a MinionId,
    stream: OutputStream,
    part: Option<u64>,
    text: &'a str,
    /// The text is jobtide's own, and says what is missing here.
    #[serde(skip_serializing_if = "is_false")]
    mark: bool,
}

pub async fn events(
    context: Context,
    Ids(jid): Ids<Jid>,
    headers: HeaderMap,
    mut params: Params,
    request: Request,
) -> Result {
    let resumed = sse::last_event_id(&headers, &mut params)?;
    let asked: OutputParams = params.parse()?;
    let follow = match asked.until.map(|until| until.0) {
        Some(Until::Cursor(_)) => return Err(Problem::parameter("until", "can only be `now` here")),
        until => until.is_none(),
    };
    let after = match resumed.or(asked.after.map(|start| start.0)) {
        Some(Start::After(cursor)) => Some(cursor),
        _ => None,
    };
    let (minion, stream) = (asked.minion.map(|globs| globs.0), asked.stream.map(|stream| stream.0));
    let filter = OutputFilter { minion, stream, after, tail: asked.tail.map(|lines| lines.0), follow };
    let follower = Follower::open(&context, &jid, filter).await?;
    if headers.contains_key(header::UPGRADE) {
        return ws::accept(&context, request, |mut socket| async move {
            send_all(&mut socket, follower.messages(jid)).await
        });
    }
    if follower.output.is_complete && after.is_some() {
        // The one answer that stops a browser's `EventSource` from reconnecting.
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let frames = follower.messages(jid).map(|messages| {
        let mut frames = String::new();
        for OutputMessage { id, kind, json } in messages {
            // Writing to a `String` cannot fail.
            let _ = write!(frames, "id: {id}\nevent: {kind}\ndata: {json}\n\n");
        }
        frames.into()
    });
    Ok(sse::respond(&context.app, frames))
}

async fn send_all(socket: &mut ws::WebSocket, messages: impl Stream<Item = Vec<OutputMessage>>) -> Result<(), Error> {
    let mut messages = std::pin::pin!(messages);
    let mut code = CloseCode::Away;
    loop {
        // The library answers pings while it reads.
        let next = tokio::select! {
            next = messages.next() => next,
            received = socket.next() => match received.transpose()? {
                Some(Message::Close(_)) | None => return socket.flush().await,
                Some(_) => continue,
            },
        };
        let Some(next) = next else { return ws::close(socket, code, "").await };
        if next.iter().any(|message| message.kind == ControlType::End.as_str()) {
            code = CloseCode::Normal;
        }
        let texts = next.into_iter().map(|message| Ok(Message::text(message.json)));
        socket.send_all(&mut futures_util::stream::iter(texts)).await?;
    }
}

struct OutputMessage {
    id: Cursor,
    kind: &'static str,
    json: String,
}

impl OutputMessage {
    fn of_chunk(jid: &Jid, Chunk { cursor, minion, time, stream, part, text, .. }: &Chunk) -> Self {
        let (mark, stream) = (stream.is_none(), stream.unwrap_or_default());
        let event =
            OutputEvent { id: *cursor, r#type: EVENT_TYPE, time: *time, jid, minion, stream, part: *part, text, mark };
        Self { id: *cursor, kind: EVENT_TYPE, json: text::json_on_one_line(&json!(event).to_string()).into() }
    }
}

/// A reader that stops with its credential, and with the server.
struct Follower {
    output: OutputReader,
    watch: CredentialWatch,
}

impl Follower {
    async fn open(context: &Context, jid: &Jid, filter: OutputFilter) -> Result<Self> {
        let Context { app, principal } = context;
        let reader = app.queries.output(principal.grants(), jid.clone(), filter).await?;
        Ok(Self { output: reader.ok_or_else(|| Problem::no_such_job(jid))?, watch: app.authenticator.watch(principal) })
    }

    /// The error is why it had to stop.
    async fn next(&mut self) -> Result<OutputRead, String> {
        match self.watch.cancellation().run_until_cancelled(self.output.next()).await {
            Some(read) => read.map_err(|error| error.to_string()),
            None => Err(self.watch.reason().into()),
        }
    }

    fn control(&self, kind: ControlType, reason: Option<&str>) -> OutputMessage {
        let control = Control { kind, id: self.output.position, reason: reason.map(Into::into) };
        OutputMessage { id: control.id, kind: kind.as_str(), json: text::json_on_one_line(&control.json()).into() }
    }

    fn messages(self, jid: Jid) -> impl Stream<Item = Vec<OutputMessage>> {
        let mut opening = vec![self.control(ControlType::Ready, None)];
        let reset = "the cursor is not from this job's output, which follows from its start";
        opening.extend(self.output.was_reset.then(|| self.control(ControlType::Reset, Some(reset))));
        let rest = unfold(Some((self, jid)), async |state| {
            let (mut follower, jid) = state?;
            let (kind, reason) = match follower.next().await {
                Ok(OutputRead::Chunks(chunks)) => {
                    let messages = chunks.iter().map(|chunk| OutputMessage::of_chunk(&jid, chunk)).collect();
                    return Some((messages, Some((follower, jid))));
                }
                Ok(OutputRead::Quiet) => (ControlType::Heartbeat, None),
                Ok(OutputRead::End) => (ControlType::End, None),
                Ok(OutputRead::Gone) => (ControlType::StreamError, Some(GONE.to_owned())),
                Ok(OutputRead::Replaced) => (ControlType::StreamError, Some(REPLACED.to_owned())),
                Err(reason) => (ControlType::StreamError, Some(reason)),
            };
            let message = follower.control(kind, reason.as_deref());
            Some((vec![message], (kind == ControlType::Heartbeat).then_some((follower, jid))))
        });
        futures_util::stream::iter([opening]).chain(rest)
    }
}
