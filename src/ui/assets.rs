//! The files of `static/`, embedded in the binary.

use xxhash_rust::const_xxh3::xxh3_64;

pub struct Asset {
    name: &'static str,
    pub content_type: &'static str,
    pub body: &'static [u8],
    hash: u64,
}

macro_rules! asset {
    ($name:literal, $content_type:literal) => {{
        let body = include_bytes!(concat!("../../static/", $name));
        Asset { name: $name, content_type: $content_type, body, hash: xxh3_64(body) }
    }};
}

static ASSETS: &[Asset] = &[
    asset!("style.css", "text/css; charset=utf-8"),
    asset!("live.js", "text/javascript; charset=utf-8"),
    asset!("icon.svg", "image/svg+xml"),
];

pub fn find(name: &str) -> Option<&'static Asset> {
    ASSETS.iter().find(|asset| asset.name == name)
}

/// The URL changes with the content, so browsers may cache an asset for ever.
pub(super) fn url(name: &str) -> String {
    format!("/static/{name}?{:x}", find(name).map_or(0, |asset| asset.hash))
}
