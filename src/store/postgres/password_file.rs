//! libpq's password file, with lines of `host:port:database:user:password`.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tokio_postgres::Config;
use tokio_postgres::config::Host;

use crate::system::variable;

/// One port stands for all hosts.
pub fn port_of(config: &Config, host: usize) -> u16 {
    let ports = config.get_ports();
    ports.get(host).or(ports.first()).copied().unwrap_or(5432)
}

/// The password of the first line that matches. Like libpq, it ignores a file that others may use.
pub fn look_up(file: &Path, config: &Config) -> Option<String> {
    std::fs::metadata(file).ok().filter(|file| file.is_file() && file.permissions().mode() & 0o077 == 0)?;
    find(&String::from_utf8_lossy(&std::fs::read(file).ok()?), config)
}

/// The driver sends one password to whichever host answers. So with several hosts, all must have the same.
pub fn find(text: &str, config: &Config) -> Option<String> {
    let mut passwords = (0..config.get_hosts().len()).map(|host| find_for_host(text, config, host));
    let first = passwords.next()?;
    passwords.all(|password| password == first).then_some(first)?
}

fn find_for_host(text: &str, config: &Config, host: usize) -> Option<String> {
    let user = config.get_user().map(String::from).or_else(|| variable("USER")).unwrap_or_default();
    let (port, database) = (port_of(config, host).to_string(), config.get_dbname().unwrap_or(&user));
    text.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let [for_host, for_port, for_database, for_user, password, ..] = &fields(line)[..] else { return None };
        let fits = |field: &str, value: &str| field == "*" || field == value;
        let is_for_host = match &config.get_hosts()[host] {
            Host::Tcp(name) => fits(for_host, name),
            Host::Unix(dir) => fits(for_host, "localhost") || dir == Path::new(for_host),
        };
        let is_match = is_for_host && fits(for_port, &port) && fits(for_database, database) && fits(for_user, &user);
        is_match.then(|| password.clone())
    })
}

/// A backslash escapes a colon, or itself.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut chars) = (Vec::new(), String::new(), line.chars());
    while let Some(next) = chars.next() {
        match next {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(chars.next().unwrap_or('\\')),
            other => field.push(other),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_that_matches_gives_the_password() {
        let text = "# db:*:*:*:comment\r\nshort:line\r\ndb:6432:*:ann:pooled\r\ndb:*:jobs:ann:a\\:b\\\\c\r\n\
                    localhost:5432:*:*:local\r\n\\:\\:1:*:*:*:ipv6\r\n*:*:*:bob:any";
        for (url, password) in [
            ("postgres://ann@db:6432/jobs", Some("pooled")),
            ("postgres://ann@db/jobs", Some(r"a:b\c")),
            ("postgres://ann@db/other", None),
            ("postgres://ann@%2Frun/jobs", Some("local")),
            ("postgres://ann@[::1]/jobs", Some("ipv6")),
            ("postgres://bob@far,near/jobs", Some("any")),
            ("postgres://ann@db:6432,db/jobs", None),
        ] {
            assert_eq!(find(text, &url.parse().unwrap()).as_deref(), password, "{url}");
        }
    }
}
