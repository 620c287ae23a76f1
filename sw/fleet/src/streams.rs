//! The fleet's streams and subjects, and the few things that are done with them.

use std::fmt::Display;
use std::time::Duration;

use async_nats::jetstream::context::{PublishError, PublishErrorKind};
use async_nats::jetstream::message::{PublishMessage, StreamMessage};
use async_nats::jetstream::stream::{
    Config, DiscardPolicy, RawMessageError, RawMessageErrorKind, RetentionPolicy, Stream,
};
use async_nats::jetstream::{self, Context, ErrorCode};
use async_nats::{Client, Subscriber};
use ferrogate_daemon::allocation::Name;
use futures_util::future::try_join_all;
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{sleep, timeout};

use crate::error::{Error, Result};
use crate::file_tree::Hash;

/// How long work may wait, and results lie uncollected.
pub(crate) const RETENTION: Duration = Duration::from_secs(30 * 24 * 3600);
/// How long a board may be silent before its tickets go to others.
pub(crate) const LEASE: Duration = Duration::from_secs(3);
/// How long a request may take before it is taken to be lost.
pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_millis(250);
const GIB: i64 = 1 << 30;

/// A connection to the server, and the streams there.
pub(crate) struct Streams {
    pub client: Client,
    /// `BOARD`: the offer of each board that has joined and not left.
    pub boards: KeyedStream,
    /// `ID`: the manifest of each submission that has instances to run.
    pub manifests: KeyedStream,
    /// `ID`: the number of each such instance, until its result is stored.
    pub tickets: KeyedStream,
    /// `HASH`: the pieces of programs and inputs.
    pub files: KeyedStream,
    /// `ID.receipt`, `ID.TICKET.report` and `ID.TICKET.files.HASH`.
    pub results: KeyedStream,
}

impl Streams {
    /// Makes those that the server lacks. Any that it has keep their limits.
    pub async fn open(client: Client) -> Result<Self> {
        let mut context = jetstream::new(client.clone());
        context.set_timeout(REQUEST_TIMEOUT);
        // A full stream refuses what is new, and so loses nothing that it has accepted.
        let base =
            || Config { discard: DiscardPolicy::New, max_age: RETENTION, ..Config::default() };
        let holding = |max_messages| Config { max_messages, ..base() };
        let boards = Config { max_messages_per_subject: 1, ..holding(1 << 10) };
        let tickets = Config { retention: RetentionPolicy::WorkQueue, ..holding(1 << 20) };
        let results = Config { max_bytes: GIB, ..base() };
        // Pieces are shared, so they go when room is needed, and not with age.
        let files = Config { max_age: Duration::ZERO, ..results.clone() };
        let stream = |name, limits| KeyedStream::new(&context, name, limits);
        let streams = Self {
            boards: stream("FERROGATE_BOARDS", boards).await?,
            manifests: stream("FERROGATE_MANIFESTS", holding(1 << 10)).await?,
            tickets: stream("FERROGATE_TICKETS", tickets).await?,
            files: stream("FERROGATE_FILES", files).await?,
            results: stream("FERROGATE_RESULTS", results).await?,
            client,
        };
        streams.create_missing().await.map(|()| streams)
    }

    pub async fn create_missing(&self) -> Result<()> {
        let Self { boards, manifests, tickets, files, results, .. } = self;
        let made = try_join_all(
            [boards, manifests, tickets, files, results].map(KeyedStream::create_missing),
        );
        made.await.map(drop)
    }

    /// Takes a submission off the boards, which end any instances of it. Its results stay.
    pub async fn close(&self, id: &Name) -> Result<()> {
        // Whoever else is closing it may have deleted its consumer, which also expires by itself.
        let _ = self.tickets.stream.delete_consumer(&id.to_string()).await;
        self.tickets.remove(id).await?;
        self.manifests.remove(id).await?;
        self.notify(BOARDS_TOPIC).await;
        self.notify(id).await;
        Ok(())
    }

    /// Tells whoever listens that a stream has changed.
    pub async fn notify(&self, topic: impl Display) {
        // They also look by themselves now and then.
        let _ = self.client.publish(format!("ferrogate.bell.{topic}"), "".into()).await;
    }

    pub async fn subscribe(&self, topic: impl Display) -> Result<Notifications> {
        let subscribed = self.client.subscribe(format!("ferrogate.bell.{topic}")).await;
        subscribed.map(Notifications).map_err(Error::server)
    }
}

/// Is notified when submissions open or close. Each submission's id is the topic of its results.
pub(crate) const BOARDS_TOPIC: &str = "for.boards";

/// Where a living board answers with its status.
pub(crate) fn status_subject(board: &Name) -> String {
    format!("ferrogate.status.{board}")
}

pub(crate) struct Notifications(Subscriber);

impl Notifications {
    /// Whether any arrives within a time, or has since it was last asked.
    pub async fn arrive(&mut self, within: Duration) -> bool {
        let has_arrived = timeout(within, self.0.next()).await.is_ok();
        while let Some(Some(_)) = self.0.next().now_or_never() {}
        has_arrived
    }
}

/// A stream whose messages are found by their keys, which are the ends of their subjects.
pub(crate) struct KeyedStream {
    pub stream: Stream<()>,
    context: Context,
    config: Config,
    name: &'static str,
    prefix: String,
}

impl KeyedStream {
    async fn new(context: &Context, name: &'static str, limits: Config) -> Result<Self> {
        let prefix = name.to_lowercase().replace('_', ".") + ".";
        let config = Config { name: name.into(), subjects: vec![format!("{prefix}>")], ..limits };
        let stream = context.get_stream_no_info(name).await.map_err(Error::server)?;
        Ok(Self { stream, context: context.clone(), config, name, prefix })
    }

    async fn create_missing(&self) -> Result<()> {
        self.context.get_or_create_stream(self.config.clone()).await.map(drop).map_err(|cause| {
            let needs = "it needs JetStream (`nats-server -js`), with 2 GiB of storage";
            Error::Server(format!("it has no stream {} ({cause}); {needs}", self.name))
        })
    }

    pub fn subject(&self, key: impl Display) -> String {
        format!("{}{key}", self.prefix)
    }

    /// Stores a value after any others of its key.
    pub async fn add(&self, key: impl Display, value: impl Serialize) -> Result<()> {
        self.publish(key, PublishMessage::build().payload(encode(value)?.into())).await
    }

    /// Stores a message unless its key has one, so that it is safe to repeat.
    pub async fn put_bytes(&self, key: impl Display, bytes: Vec<u8>) -> Result<()> {
        let message = PublishMessage::build().payload(bytes.into());
        self.publish(key, message.expected_last_subject_sequence(0)).await
    }

    /// The same for a value.
    pub async fn put(&self, key: impl Display, value: &impl Serialize) -> Result<()> {
        self.put_bytes(key, encode(value)?).await
    }

    pub async fn get_message(&self, key: impl Display) -> Result<Option<StreamMessage>> {
        found(self.stream.get_last_raw_message_by_subject(&self.subject(key)).await)
    }

    pub async fn get<T: DeserializeOwned>(&self, key: impl Display) -> Result<Option<T>> {
        self.get_message(key).await?.as_ref().map(decode).transpose()
    }

    /// A piece of a file, once the server is there to give it.
    pub async fn piece(&self, key: impl Display, hash: Hash) -> Result<Vec<u8>> {
        let message = retry(async || self.get_message(&key).await).await?;
        hash.check(message.map(|message| message.payload.into()))
    }

    pub async fn has(&self, pattern: impl Display) -> Result<bool> {
        Ok(!self.keys(pattern).await?.is_empty())
    }

    /// The first message that matches a pattern and comes after that position in the stream.
    pub async fn next(&self, pattern: impl Display, after: u64) -> Result<Option<StreamMessage>> {
        found(self.stream.get_first_raw_message_by_subject(self.subject(pattern), after + 1).await)
    }

    pub async fn keys(&self, pattern: impl Display) -> Result<Vec<String>> {
        let subjects = self.stream.info_with_subjects(self.subject(pattern)).await;
        let key = |(subject, _): (String, _)| subject.replacen(&self.prefix, "", 1);
        subjects.map_err(Error::server)?.map_ok(key).try_collect().await.map_err(Error::server)
    }

    /// The values whose keys match a pattern, oldest first.
    pub async fn all<T: DeserializeOwned>(&self, pattern: &str) -> Result<Vec<T>> {
        let (mut values, mut position) = (Vec::new(), 0);
        while let Some(message) = self.next(pattern, position).await? {
            values.push(decode(&message)?);
            position = message.sequence;
        }
        Ok(values)
    }

    pub async fn remove(&self, pattern: impl Display) -> Result<()> {
        self.stream.purge().filter(self.subject(pattern)).await.map(drop).map_err(Error::server)
    }

    async fn publish(&self, key: impl Display, message: PublishMessage) -> Result<()> {
        let stored = async { self.context.send_publish(self.subject(key), message).await?.await };
        let Err(cause) = stored.await else { return Ok(()) };
        match cause.kind() {
            PublishErrorKind::WrongLastSequence => Ok(()),
            PublishErrorKind::MaxPayloadExceeded => Err(Error::Refused(format!(
                "a message is over the server's `max_payload`; raise that, or use fewer files ({cause})"
            ))),
            _ if is_full(&cause) => Err(Error::Full(self.name)),
            _ => Err(Error::server(cause)),
        }
    }
}

fn is_full(error: &PublishError) -> bool {
    let cause = std::error::Error::source(error).and_then(|cause| cause.downcast_ref());
    cause.map(jetstream::Error::error_code) == Some(ErrorCode::STREAM_STORE_FAILED)
}

fn found(
    answer: std::result::Result<StreamMessage, RawMessageError>,
) -> Result<Option<StreamMessage>> {
    match answer {
        Err(cause) if cause.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
        answer => answer.map(Some).map_err(Error::server),
    }
}

fn encode(value: impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(&value).map_err(|cause| Error::Refused(cause.to_string()))
}

pub(crate) fn decode<T: DeserializeOwned>(message: &StreamMessage) -> Result<T> {
    serde_json::from_slice(&message.payload).map_err(|cause| {
        Error::Damaged(format!("the message on {} is not understood: {cause}", message.subject))
    })
}

/// Tries again for as long as the server is away or full.
pub(crate) async fn retry<T>(mut attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let mut has_warned = false;
    loop {
        match attempt().await {
            Err(cause @ Error::Full(_)) if !has_warned => {
                log::warn!("A result must wait, as {cause}");
                has_warned = true;
            }
            Err(Error::Server(_) | Error::Full(_)) => sleep(RETRY).await,
            outcome => return outcome,
        }
    }
}
