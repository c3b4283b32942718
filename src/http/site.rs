//! The names under which this server is reached, the proxies before it, and the other sites that may call it.

use std::net::{IpAddr, SocketAddr};

use axum::http::uri::Authority;
use axum::http::{HeaderMap, Uri};
use ipnet::IpNet;
use reqwest::Url;

#[derive(Clone, Debug, Default)]
pub struct Site {
    pub public_url: Option<Url>,
    /// As browsers spell them.
    pub allowed_origins: Vec<String>,
    /// Without ports.
    pub allowed_hosts: Vec<String>,
    pub trusted_proxies: Vec<IpNet>,
}

/// An address, or a network such as `10.0.0.0/8`.
pub fn parse_network(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(|address| address.to_canonical().into()));
    network.map_err(|_| "expected an IP address or a network, such as 127.0.0.1 or 10.0.0.0/8")
}

impl Site {
    /// Each proxy adds to the end of `X-Forwarded-For`. What stands before the last untrusted address may be made up.
    pub fn client_behind(&self, connected: IpAddr, headers: &HeaderMap) -> IpAddr {
        let is_trusted = |address: IpAddr| self.trusted_proxies.iter().any(|net| net.contains(&address.to_canonical()));
        let lines = headers.get_all("x-forwarded-for").into_iter().rev();
        let mut entries = lines.flat_map(|line| line.as_bytes().rsplit(|&byte| byte == b','));
        let parse = |entry: &[u8]| {
            let text = str::from_utf8(entry).ok()?.trim();
            text.parse().ok().or_else(|| text.parse().ok().map(|with_port: SocketAddr| with_port.ip()))
        };
        let mut client = connected;
        while is_trusted(client)
            && let Some(address) = entries.next().and_then(parse)
        {
            client = address;
        }
        client
    }

    /// The path that every link starts with: empty, or such as `/jobtide`.
    pub fn root(&self) -> &str {
        self.public_url.as_ref().map_or("", |url| url.path().trim_end_matches('/'))
    }

    /// The same, but never empty.
    pub fn root_path(&self) -> &str {
        if self.root().is_empty() { "/" } else { self.root() }
    }

    pub fn is_https(&self) -> bool {
        self.public_url.as_ref().is_some_and(|url| url.scheme() == "https")
    }

    /// Other names are refused: a web site could point its own name at this server to read it (DNS rebinding).
    pub(super) fn answers_to(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host().trim_end_matches('.');
        let public = self.public_url.as_ref().and_then(Url::host_str);
        let mut names = self.allowed_hosts.iter().map(String::as_str).chain(public).chain(["localhost"]);
        name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() || names.any(|known| known.eq_ignore_ascii_case(name))
    }

    pub(super) fn is_own(&self, origin: &str, host: Option<&str>) -> bool {
        origin.split_once("://").zip(host).is_some_and(|((_, from), to)| from.eq_ignore_ascii_case(to))
            || self.public_url.as_ref().is_some_and(|url| url.origin().ascii_serialization() == origin)
    }

    /// The URI as routes know it, if that differs. A proxy may strip the root or leave it.
    pub(super) fn routed(&self, uri: &Uri) -> Option<Uri> {
        let below = uri.path().strip_prefix(self.root()).filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let path = match below.unwrap_or(uri.path()) {
            "" | "/" => "/",
            // People type a trailing slash, and salt-api takes its routes with one too.
            path => path.strip_suffix('/').unwrap_or(path),
        };
        if path == uri.path() {
            return None;
        }
        uri.query().map_or_else(|| path.into(), |query| format!("{path}?{query}")).parse().ok()
    }
}

pub fn parse_public_url(text: &str) -> Result<Url, String> {
    let url = with_scheme(text)?;
    let path = url.path().trim_end_matches('/');
    let first = path.split('/').nth(1).unwrap_or_default();
    if path.contains("//") || !path.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.~".contains(c)) {
        return Err("its path may hold only letters, digits, `-`, `_`, `.` and `~`".into());
    }
    if !first.is_empty() && super::routes::all().iter().any(|route| route.path.split('/').nth(1) == Some(first)) {
        return Err(format!("its path must not start with /{first}, which is one of jobtide's own routes"));
    }
    Ok(url)
}

pub fn parse_origin(text: &str) -> Result<String, String> {
    let url = Some(with_scheme(text)?).filter(|url| url.path() == "/" && !text.contains('*'));
    url.map(|url| url.origin().ascii_serialization()).ok_or_else(|| "must be one site, with no path or wildcard".into())
}

pub fn parse_host(text: &str) -> Result<String, String> {
    let host = crate::system::net::parse_url(text).ok().and_then(|url| url.host_str().map(String::from));
    host.filter(|host| !host.contains('*')).ok_or_else(|| "must be one name, such as jobs.example.org".into())
}

fn with_scheme(text: &str) -> Result<Url, String> {
    let url = crate::system::net::parse_url(text).ok().filter(|url| text.contains("://") && url.username().is_empty());
    url.ok_or_else(|| "expected a URL such as https://jobs.example.org".into())
}
