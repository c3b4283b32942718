//! What every store must do. `scripts/test-real` runs these on PostgreSQL too, with the journal's and the API's.

use std::collections::BTreeSet;
use std::time::Duration;

use super::tables::Cutoffs;
use super::testing::TestStore;
use super::*;
use crate::access::{Holder, SignIn};
use crate::job::testing::{announced, at, returned};
use crate::job::{Call, EventType, Jid, LauncherId, Machine, MinionId, OutageCause, Report, Source, SourceKind, Time};

const NOW: Time = Time::from_millis(1_000_000);

/// Finished, with one event of `bytes` bytes, and `minions` that have each returned.
fn add_job(store: &dyn Store, jid: &str, call: &Call, minions: &[&str], bytes: usize) -> StoredJob {
    let (report, source) = (Report::new(Jid::lossy(jid), announced("")), SourceKind::Push.into());
    let (mut machine, _) = Machine::begin(&report.jid, &report, &source, Duration::from_secs(9), at(NOW)).unwrap();
    let returns: Vec<_> = minions.iter().flat_map(|name| machine.apply(&returned(name, 0), at(NOW)).returns).collect();
    machine.apply(&report.change, at(NOW));

    let mut write = store.write().unwrap();
    let before = write.head().unwrap();
    let (key, cursor) = (JobKey(before.last_job.0 + 1), Cursor { seq: before.cursor.seq + 1, tag: Tag(u32::MAX) });
    let stored =
        StoredJob { key, job: machine.job, start: before.cursor, finished_seq: Some(cursor.seq), launcher: None };
    // A job's call can be replaced, when its announcement comes late.
    for (call, returns) in [(&Call::default(), &[][..]), (call, &returns)] {
        let minions = machine.minions.iter().collect();
        write
            .save_jobs(&[JobChanges {
                has_new_columns: true,
                stored: stored.clone(),
                call: Some(call),
                minions,
                returns,
            }])
            .unwrap();
    }
    let (kind, json) = (EventType::Finished, "x".repeat(bytes));
    let event = NewEvent { cursor, time: NOW, job: key, source, kind, minion: None, status: None, json };
    write.add_events(&[event]).unwrap();
    write.commit(&Head { cursor, last_job: key, ..before }).unwrap();
    stored
}

#[test]
fn a_snapshot_is_one_instant_and_a_dropped_transaction_leaves_nothing() {
    let store = TestStore::new();
    let snapshot = store.read().unwrap();
    let head = snapshot.head().unwrap();
    let stored = add_job(&*store, "j", &Call::default(), &["a"], 1);
    assert!(snapshot.job(&stored.job.jid).unwrap().is_none() && snapshot.head().unwrap().cursor == head.cursor);

    let (mut write, lease) = (store.write().unwrap(), Lease { holder: crate::job::Node(1), until: NOW });
    write.put("undone", &lease).unwrap();
    assert_eq!(write.record::<Lease>("undone").unwrap(), Some(lease));
    drop(write);
    assert_eq!(store.write().unwrap().record::<Lease>("undone").unwrap(), None);
    assert_eq!(store.read().unwrap().tag(1).unwrap(), Some(Tag(u32::MAX)));
}

#[test]
fn any_text_comes_back_the_same_and_is_found_and_names_sort_by_their_bytes() {
    let (store, odd) = (TestStore::new(), "nul\0 'é\\ %_ \"$1\"");
    let call = Call { tgt_type: Some(odd.into()), ..Call::new(odd, &[odd.into()], odd.into(), Some(odd.into())) };
    let stored = add_job(&*store, "j", &call, &["b", "é", "A", "a-c", "ab", "a.c", "]"], 1);
    add_job(&*store, "other", &Call::default(), &["z"], 1);
    let read = store.read().unwrap();
    assert_eq!(format!("{:?}", read.call(stored.key).unwrap()), format!("{call:?}"));
    assert_eq!(read.roster(stored.key).unwrap(), ["A", "]", "a-c", "a.c", "ab", "b", "é"].map(MinionId::lossy));

    let found = |query: JobFilter| read.jobs(&JobFilter { limit: 9, ..query }).unwrap().len();
    assert_eq!(found(JobFilter { fun: "nul\0*".parse().ok(), user: "*é*".parse().ok(), ..JobFilter::default() }), 1);
    for (word, count) in [("'É\\", 1), ("%_", 1), ("%x", 0), ("l\0", 0), ("\"$1\"", 1)] {
        assert_eq!(found(JobFilter { words: vec![word.into()], ..JobFilter::default() }), count, "{word:?}");
    }
    let found_by = |glob: &str| found(JobFilter { minion: Some(glob.parse().unwrap()), ..JobFilter::default() });
    assert_eq!(["?", "a\\.?,z"].map(found_by), [2; 2]);
    assert_eq!(["a.?", "[à-ë]", "[!A-z]", "[\\]]"].map(found_by), [1; 4]);
    assert_eq!(["b.*", "\0*,\0", "(a|z)*", "\\w*"].map(found_by), [0; 4]);
}

#[test]
fn events_come_in_order_within_their_limits() {
    let store = TestStore::new();
    let keys = ["a", "b", "c"].map(|jid| add_job(&*store, jid, &Call::default(), &[], 100).key);
    let seqs = |job, max_events, max_bytes| {
        let (events, more) =
            store.read().unwrap().events(&EventRange { after: 0, job, max_events, max_bytes }).unwrap();
        (events.iter().map(|event| event.cursor.seq).collect::<Vec<_>>(), more)
    };
    assert_eq!(seqs(None, 3, 300), (vec![1, 2, 3], false));
    assert_eq!(seqs(None, 2, 999), (vec![1, 2], true));
    assert_eq!(seqs(None, 9, 101), (vec![1, 2], true));
    assert_eq!(seqs(Some(keys[1]), 9, 1), (vec![2], false));
    assert_eq!(seqs(Some(JobKey::NONE), 9, 1), (vec![], false));
}

#[test]
fn pruning_takes_a_job_with_all_that_hangs_on_it_and_the_size_falls_back() {
    let store = TestStore::new();
    let empty = store.read().unwrap().size().unwrap().used;
    let stored = add_job(&*store, "j", &Call::new("f", &[], "t".repeat(90_000), None), &["a", "b", "c"], 90_000);
    let mut write = store.write().unwrap();
    assert!(write.size().unwrap().used > empty + 180_000);
    let source = Source::from(SourceKind::Salt);
    let later = NOW + Duration::from_secs(1);
    for jid in ["j", "never-published"] {
        write.put(jid, &Launch::unsent(Jid::lossy(jid), LauncherId("t".into()), NOW)).unwrap();
    }
    write.put("d", &SignIn { digest: "d".into(), expires_at: NOW, holder: Holder::Token("t".into()) }).unwrap();
    let gap = Gap { since: NOW, until: Some(NOW), reason: OutageCause::NotRunning, recovered: false };
    write.add_gap(&source, &gap).unwrap();
    let launches_and_gaps_after_tidying = |write: &mut Transaction| {
        write.tidy(Cutoffs { retention: later, lapsed: later }).unwrap();
        (write.records::<Jid, Launch>().unwrap().len(), write.gaps(&source, Time::default(), None, 1).unwrap().len())
    };
    assert_eq!(launches_and_gaps_after_tidying(&mut write), (1, 1));
    assert!(write.record::<Launch>("j").unwrap().is_some() && write.record::<SignIn>("d").unwrap().is_none());

    assert_eq!((write.prune_events(0, NOW, 9).unwrap(), write.discard_jobs(0, 9).unwrap()), (None, false));
    assert_eq!((write.prune_events(0, later, 9).unwrap().unwrap().seq, write.discard_jobs(1, 9).unwrap()), (1, true));
    assert_eq!(std::iter::from_fn(|| write.sweep(2).unwrap().then_some(())).count(), 3);
    assert_eq!(launches_and_gaps_after_tidying(&mut write), (0, 0));
    assert!(write.roster(stored.key).unwrap().is_empty());
    assert!(write.return_roles(stored.key, &MinionId::lossy("c")).unwrap().is_empty());
    // SQLite's search index keeps a page or two.
    assert!((empty..empty + 20_000).contains(&write.size().unwrap().used));
}

#[test]
fn a_postgres_url_is_never_shown_with_its_password() {
    for url in [
        "postgres://me:s3c?ret@db/x?sslmode=require",
        "postgres://me:s3c@ret@db/x",
        "postgres://db/x?password=s3cret",
        "postgres://me:s3cret@db:port/x",
        "mysql://me:s3cret@db",
        "host=db password=s3cret",
    ] {
        let shown = Location::parse(url.into())
            .map_or_else(|error| format!("{error:#}"), |location| format!("{location} {location:?}"));
        assert!(!shown.contains("s3c") && !shown.contains("ret@"), "{shown}");
    }
}

#[test]
fn a_postgres_url_is_shown_in_one_form_without_its_password() {
    for url in [
        "postgres://me:se?cret@db/jobs",
        "postgres://db/jobs?user=me&password=se@cret",
        "postgresql://me@db/jobs?application_name=a@b&password=secret",
    ] {
        assert_eq!(Location::parse(url.into()).unwrap().to_string(), "postgres://me@db:5432/jobs");
    }
    assert!(Location::parse("postgres:/me:secret@db/jobs".into()).is_err(), "it must not become a directory");
}

#[test]
fn the_registry_has_every_table_and_column_of_the_schema() {
    let store = TestStore::new();
    let sql = if store.shared().is_some() {
        "SELECT table_name::text, column_name::text FROM information_schema.columns WHERE table_schema = 'jobtide'"
    } else {
        "SELECT t.name, c.name FROM sqlite_schema AS t, pragma_table_info(t.name) AS c WHERE t.type = 'table'"
    };
    let mut found: Vec<(String, String)> =
        store.read().unwrap().db.all(sql, &[], |row| Ok((row.get(0)?, row.get(1)?))).unwrap();
    found.retain(|(table, _)| table != "head" && !table.starts_with("trigrams"));
    let columns = |table: &&'static Table| {
        table.key.iter().chain(table.values).map(|column| (table.name.into(), column.replace('"', "")))
    };
    assert_eq!(BTreeSet::from_iter(found), tables::ALL.iter().flat_map(columns).collect());
}

/// Returns once it runs. It would take hours, on either database.
async fn begin_endless_read(reader: &Reader) -> tokio::task::JoinHandle<Result<i64>> {
    const ENDLESS: &str = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT i FROM n WHERE i = 0";
    let (reader, (began, mut has_begun)) = (reader.clone(), tokio::sync::mpsc::channel(1));
    let read = move |store: &Snapshot| {
        let _ = began.try_send(());
        store.db.one(ENDLESS, &[], |row| row.get(0))
    };
    let task = tokio::spawn(async move { reader.read_for_request(read).await });
    has_begun.recv().await;
    task
}

#[tokio::test]
async fn long_reads_keep_no_short_one_waiting_and_end_with_their_requests() {
    let store = tokio::task::spawn_blocking(TestStore::new).await.unwrap();
    let reader = store.reader();
    let test = async {
        let mut requests = Vec::new();
        for _ in 0..10 {
            requests.push(begin_endless_read(&reader).await);
        }
        reader.read_for_request(|store| store.head()).await.unwrap();
        assert!(requests.iter().all(|request| !request.is_finished()));
        requests.iter().for_each(tokio::task::JoinHandle::abort);
        // This needs a turn for long reads, which is free only once those queries have really stopped.
        let long = |store: &Snapshot| {
            std::thread::sleep(Duration::from_millis(100));
            store.head()
        };
        reader.read_for_request(long).await.unwrap();
    };
    tokio::time::timeout(Duration::from_secs(90), test).await.expect("a read is stuck");
    tokio::task::spawn_blocking(move || drop((reader, store))).await.unwrap();
}
