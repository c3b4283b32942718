//! The demo's jobs. Each step is a real shell command, run in its worker's temporary directory.

pub const WORKERS: &[&str] = &["web1", "web2", "web3", "db1", "cache1"];

/// It receives jobs like the others, and never answers.
pub const SILENT_WORKER: &str = "cache1";

/// A shell function for the scripts. It takes `$PACE` seconds, and redraws one line meanwhile.
pub const PROGRESS_BAR: &str = r#"bar() {
    for n in 1 2 3 4 5 6 7 8 9 10; do printf '\r%s %3d%%' "$1" $((n * 10)); sleep "0.$PACE"; done
    printf ' \033[32mdone\033[0m\n'
}
"#;

pub struct Sample {
    pub fun: &'static str,
    pub tgt: &'static str,
    pub minions: &'static [&'static str],
    pub steps: &'static [SampleStep],
}

pub struct SampleStep {
    pub id: &'static str,
    /// Gets the worker's name as `$MINION`, its seconds per slow step as `$PACE`, and the jid as `$JID`.
    pub script: &'static str,
    pub changes: bool,
}

const fn check(id: &'static str, script: &'static str) -> SampleStep {
    SampleStep { id, script, changes: false }
}

const fn change(id: &'static str, script: &'static str) -> SampleStep {
    SampleStep { id, script, changes: true }
}

pub fn pace(worker: &str) -> &'static str {
    match worker {
        "web3" => "4",
        "web2" => "2",
        _ => "1",
    }
}

pub const SAMPLES: &[Sample] = &[
    Sample {
        fun: "demo.check",
        tgt: "web*",
        minions: &["web1", "web2", "web3"],
        steps: &[check("kernel", "uname -sr"), check("writable", "touch probe && rm probe && echo yes")],
    },
    Sample {
        fun: "demo.backup",
        tgt: "db1,cache1",
        minions: &["db1", "cache1"],
        steps: &[change("dump", "sleep 2; ls -l > dump.txt; echo dumped"), check("verify", "sleep 2; cksum dump.txt")],
    },
    Sample {
        fun: "demo.deploy",
        tgt: "*",
        minions: WORKERS,
        steps: &[
            change("fetch", r#"bar downloading; echo "$JID" > release.new; echo fetched"#),
            check("verify", r#"sleep "$PACE"; cksum release.new"#),
            change(
                "migrate",
                r#"bar migrating; if [ "$MINION" = db1 ]; then echo "schema is locked" >&2; exit 3; fi; echo migrated"#,
            ),
            change("switch", r#"sleep "$PACE"; mv release.new release; echo switched"#),
            check("health-check", r#"sleep "$PACE"; test -s release && echo healthy"#),
        ],
    },
];
