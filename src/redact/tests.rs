use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::job::{Announcement, MinionId, Output};

fn usual_rules() -> Rules {
    Rules { of_sources: crate::source::list::secret_functions(), ..Rules::default() }
}

fn announce(redactor: &Redactor, fun: &str, args: Value) -> Call {
    let call = Call::new(fun, args.as_array().unwrap(), "*".into(), None);
    let draft = Report::new(Jid::lossy("j"), Change::Announced(Announcement { call, ..Announcement::default() }));
    let Change::Announced(announcement) = redactor.redact(draft).change else { unreachable!() };
    announcement.call
}

fn stored(redactor: &Redactor, value: Value) -> Value {
    let outcome = Outcome { value, ..Outcome::default() };
    let draft = Report::new(Jid::lossy("j"), Change::Returned(MinionId::lossy("a"), outcome.into()));
    let Change::Returned(_, returned) = redactor.redact(draft).change else { unreachable!() };
    serde_json::from_str(Output::unpack(&returned.packed).unwrap().value.get()).unwrap()
}

#[test]
fn keys_are_judged_by_their_words() {
    let rules = usual_rules();
    for key in
        "password DB_PASSWORD dbPassword PGPASSWORD db.pass mysql_pwd password2 password_hash X-Auth-Token secrets \
                AWS_SECRET_ACCESS_KEY api-key apiKey secret_id Authorization credentials db:password"
            .split_whitespace()
    {
        assert!(rules.is_secret(key), "{key}");
    }
    for key in "passed bypass compass pass_rate PWD OLDPWD key sort_key public_key password_file token_ttl tokens_used \
                PasswordAuthentication secretary /etc/passwd cmd_|-set-password_|-x_|-run"
        .split_whitespace()
    {
        assert!(!rules.is_secret(key), "{key}");
    }
}

#[test]
fn a_labelled_secret_is_masked_in_the_call_and_wherever_it_recurs() {
    for args in [
        json!([{ "pillar": { "db": { "password": "hunter-22" } }, "__kwarg__": true }]),
        json!([{ "secrets": { "db": ["hunter-22"] } }]),
        json!(["password=hunter-22"]),
        json!(["password: |\n  hunter-22\nport: 1"]),
        json!(["local:\n    db_password:\n        hunter-22\n    port:"]),
        json!(["password\t= hunter-22"]),
        json!(["\x1b[0;36mpassword\x1b[0m: \x1b[32mhunter-22\x1b[0m"]),
        json!(["\x1b[01;31m\x1b[Kpassword\x1b[m\x1b[K=hunter-22"]),
        json!(["SSHPASS=hunter-22 ssh x"]),
        json!(["Server=x;Pwd=hunter-22;Port=1"]),
        json!(["$cfg['password'] = 'hunter-22';"]),
        json!(["<password>hunter-22</password>"]),
        json!([{ "name": "DB_PASSWORD", "value": "hunter-22" }]),
        json!(["password: hunter-22 # rotated"]),
        json!([r#"curl -H "X-Api-Key: hunter-22" x"#]),
        json!([r#"pillar={"db_password": "hunter-22", "port": 1}"#]),
        json!(["pillar={'db_password':'hunter-22'}"]),
        json!(["pillar={db_password: hunter-22, port: 1}"]),
        json!(["pillar={secrets: {db: hunter-22}}"]),
        json!([r#"curl -d "{\"token\": \"hunter-22\"}" x"#]),
        json!(["mysql --password=hunter-22 db"]),
        json!(["login --password hunter-22 && go"]),
        json!(["login", "--password", "hunter-22"]),
        json!(["sh -c 'export API_KEY=hunter-22; run'"]),
        json!(["curl -H 'Authorization: Bearer hunter-22' 'https://x/y'"]),
        json!(["curl https://x/?token=hunter-22&page=2"]),
        json!(["psql postgres://me:hunter-22@db/x"]),
        json!(["user: me\n+  password: hunter-22\r\nport: 1"]),
        json!(["-----BEGIN RSA PRIVATE KEY-----\nhunter-22\n-----END RSA PRIVATE KEY-----"]),
    ] {
        let redactor = Redactor::new(usual_rules());
        let call = announce(&redactor, "cmd.run", args.clone());
        assert!(call.altered && !call.arg.get().contains("hunter"), "{args} became {}", call.arg);
        let output = stored(&redactor, json!({ "x_|-hunter-22": ["was hunter-22."] }));
        assert_eq!(output, json!({ "x_|-[redacted]": ["was [redacted]."] }), "{args}");
    }
}

#[test]
fn only_the_secret_is_masked() {
    for (text, expected) in [
        ("a --token x1 -v password='b c' d", "a --token [redacted] -v password='[redacted]' d"),
        (r#"{"pass": 1, "port": 2}"#, r#"{"pass": [redacted], "port": 2}"#),
        ("bad token: expired\nit has expired", "bad token: [redacted]\nit has expired"),
        ("PASS: test_login\n/etc/passwd: OK\nuse_token=true token==x PASSWORD= run", ""),
        ("Unexpected token: ' in line 3\nit's here", "Unexpected token: '[redacted]\nit's here"),
        ("passwd: password updated successfully\nme ALL=NOPASSWD: /bin/ls", ""),
        ("docker login --password-stdin registry; https://example.org:443/a@b", ""),
    ] {
        let expected = if expected.is_empty() { text } else { expected };
        assert_eq!(stored(&Redactor::new(usual_rules()), text.into()), expected);
    }
}

#[test]
fn commands_package_versions_and_user_names_stay_readable() {
    let redactor = Redactor::new(usual_rules());
    let args = json!(["PGPASSWORD=hunter-22 psql -c 'drop table x'", { "secrets": { "user": "postgres" } }]);
    assert!(announce(&redactor, "cmd.run", args).arg.get().contains("=[redacted] psql -c 'drop table x'"));
    let output = json!({ "passwd": { "old": "", "new": "1:4.13+dfsg1-1" }, "home": "/var/lib/postgresql" });
    assert_eq!(stored(&redactor, output.clone()), output);
}

#[test]
fn a_short_value_is_masked_only_at_its_key() {
    let redactor = Redactor::new(usual_rules());
    assert_eq!(announce(&redactor, "f", json!([{ "password": "admin" }])).arg.get(), r#"[{"password":"[redacted]"}]"#);
    assert_eq!(stored(&redactor, "user admin".into()), "user admin");
}

#[test]
fn functions_that_deal_in_secrets_are_known_and_the_lists_can_be_changed() {
    let returns = |rules: &Rules, fun, args| {
        let redactor = Redactor::new(rules.clone());
        announce(&redactor, fun, args);
        stored(&redactor, json!({ "pillar.get": "a", "pin": "set hunter-22" }))
    };
    let (whole, default) = (json!({ "pillar.get": "a", "pin": "set hunter-22" }), usual_rules());
    for fun in ["pillar.items", "runner.sdb.get", "wheel.key.gen_accept"] {
        assert_eq!(returns(&default, fun, json!([])), MASK);
    }
    assert_eq!(returns(&default, "config.get", json!(["db:password"])), MASK);
    assert_eq!(returns(&default, "config.get", json!([{ "key": "db_password", "__kwarg__": true }])), MASK);
    assert_eq!(returns(&default, "runner.salt.execute", json!(["*", "pillar.items"])), MASK);
    let several = returns(&default, "shadow.set_password,x.y", json!([["root", "hunter-22"], []]));
    assert_eq!(several["pin"], "set [redacted]");
    assert_eq!(returns(&default, "config.get", json!(["db:port"])), whole);
    assert_eq!(returns(&default, "pillar.get,x.y", json!([])), json!({ "pillar.get": MASK, "pin": "set hunter-22" }));
    assert_eq!(returns(&default, "shadow.set_password", json!(["root", "hunter-22"]))["pin"], "set [redacted]");

    let globs = |text: &str| text.parse().ok();
    let own = Rules { keys: globs("pi?"), funs: globs("my.*"), kept_funs: globs("pillar.ls"), ..usual_rules() };
    assert_eq!(returns(&own, "my.keys", json!([])), MASK);
    assert_eq!(returns(&own, "pillar.ls", json!([])), json!({ "pillar.get": "a", "pin": MASK }));
    assert_eq!(returns(&Rules { is_off: true, ..own }, "pillar.items", json!([])), whole);
}

proptest! {
    #![proptest_config(crate::job::testing::seeded(2000))]

    #[test]
    fn any_text_can_be_scanned(text in r#"(password|<token>|</|\x1b\[0m|m|\||\t|;|--token|://|-----BEGIN PRIVATE KEY-----|[ =:@'"\\{}\[\],\n>é-]|abcdef){0,12}"#) {
        let found = text::find(&text, &usual_rules());
        prop_assert!(found.iter().all(|one| text.get(one.at.clone()).is_some()));
        prop_assert!(found.windows(2).all(|two| two[0].at.end <= two[1].at.start));
    }
}
