//! Which keys look secret, and which functions deal in secrets.

use std::sync::LazyLock;

use crate::glob::Globs;

/// A word that ends in one of these is secret, as in `dbpassword`.
const ENDINGS: &[&str] =
    &["password", "passwd", "passphrase", "secret", "token", "credential", "apikey", "privatekey", "authorization"];
/// The kinds of `key` that are secret. Most keys, such as `sort_key`, are not.
const KINDS_OF_KEY: &[&str] =
    &["api", "private", "priv", "access", "account", "auth", "signing", "encryption", "license", "master", "shared"];
/// A key that ends in one of these is about a secret, and holds none.
const ABOUT: &[&str] = &[
    "age",
    "authentication",
    "count",
    "days",
    "dir",
    "enabled",
    "endpoint",
    "expire",
    "expires",
    "expiry",
    "file",
    "host",
    "len",
    "length",
    "limit",
    "name",
    "path",
    "policy",
    "required",
    "server",
    "service",
    "size",
    "timeout",
    "ttl",
    "type",
    "uri",
    "url",
    "used",
];
const MAX_KEY_BYTES: usize = 128;

static GIVE_SECRETS: LazyLock<Globs> = LazyLock::new(|| {
    let funs = "pillar.*,sdb.get*,vault.*,cache.pillar,config.items,config.values,key.gen*,auth.mk_token,auth.get_token,\
                nacl.*,gpg.decrypt,gpg.export_key,x509.create_private_key,x509.encode_private_key,ssh.user_keys,\
                ssh.host_keys,shadow.gen_password,random.get_str";
    funs.parse().expect("valid globs")
});

/// These take a secret as a plain argument, after the name of what it is for.
static TAKE_SECRETS: LazyLock<Globs> =
    LazyLock::new(|| "*.*password*,*.*chpass,sdb.set,nacl.*,vault.write*,gpg.encrypt".parse().expect("valid globs"));

/// What the configuration adds to the built-in rules, and exempts from them.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub is_off: bool,
    /// In lower case.
    pub keys: Option<Globs>,
    pub kept_keys: Option<Globs>,
    pub funs: Option<Globs>,
    pub kept_funs: Option<Globs>,
}

fn has(globs: &Option<Globs>, value: &str) -> bool {
    globs.as_ref().is_some_and(|globs| globs.matches(value))
}

/// A runner and an execution function of one name do the same.
fn bare(fun: &str) -> &str {
    fun.trim_start_matches("runner.").trim_start_matches("wheel.")
}

impl Rules {
    pub fn is_secret(&self, key: &str) -> bool {
        let is_listed = |globs: &Option<Globs>| globs.is_some() && has(globs, &key.to_lowercase());
        key.len() <= MAX_KEY_BYTES && (looks_secret(key) || is_listed(&self.keys)) && !is_listed(&self.kept_keys)
    }

    /// Whether its whole return is secret. For a look-up such as `config.get`, that depends on the key that it names.
    pub fn gives_secrets(&self, fun: &str, names_secret: bool) -> bool {
        let is_listed = |globs| has(globs, fun) || has(globs, bare(fun));
        let is_look_up = fun.ends_with(".get") || fun.ends_with(".option");
        !is_listed(&self.kept_funs)
            && (GIVE_SECRETS.matches(bare(fun)) || is_listed(&self.funs) || (is_look_up && names_secret))
    }

    /// It calls the function that one of its first two arguments names.
    pub fn wraps_another(fun: &str) -> bool {
        ["salt.cmd", "salt.execute", "saltutil.runner", "saltutil.wheel", "saltutil.cmd"].contains(&bare(fun))
    }

    pub fn takes_secrets(&self, fun: &str) -> bool {
        TAKE_SECRETS.matches(bare(fun)) && !has(&self.kept_funs, fun)
    }
}

fn looks_secret(key: &str) -> bool {
    // Nearly every key has none of these, and is spared being taken apart.
    let has_stem = |three: &[u8]| {
        let three = [three[0] | 0x20, three[1] | 0x20, three[2] | 0x20];
        matches!(&three, b"pas" | b"sec" | b"tok" | b"cre" | b"key" | b"aut" | b"pwd")
    };
    // A path, a sentence or a Salt state's key may mention a password without being the name of one.
    if !key.as_bytes().windows(3).any(has_stem) || key.contains(['/', '|']) || key.matches(' ').count() > 2 {
        return false;
    }
    let words = words(key);
    let is_secret = |(index, word): (usize, &String)| {
        let (before, is_last) = (index.checked_sub(1).map(|index| words[index].as_str()), index + 1 == words.len());
        match word.strip_suffix('s').filter(|_| !word.ends_with("ss")).unwrap_or(word) {
            "bypass" | "compass" | "askpass" | "nopasswd" => false,
            word if word.ends_with("pass") => is_last,
            // Alone it is the working directory, except as a connection string spells it.
            "pwd" => key == "Pwd" || before.is_some_and(|before| before != "old"),
            "key" => before.is_some_and(|kind| KINDS_OF_KEY.contains(&kind)),
            word => ENDINGS.iter().any(|ending| word.ends_with(ending)),
        }
    };
    words.iter().enumerate().any(is_secret) && words.last().is_none_or(|last| !ABOUT.contains(&last.as_str()))
}

/// In lower case, from `snake_case`, `kebab-case`, `camelCase` and the like.
fn words(key: &str) -> Vec<String> {
    let (mut spaced, mut was_lower) = (String::new(), false);
    for c in key.chars() {
        spaced.extend((was_lower && c.is_uppercase()).then_some(' '));
        spaced.push(if c.is_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
        was_lower = c.is_lowercase();
    }
    spaced.split_whitespace().map(Into::into).collect()
}
