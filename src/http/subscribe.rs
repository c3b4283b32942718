//! What a subscriber asks for: the same keys in a query and in a WebSocket `subscribe`.

use strum::VariantNames;

use super::params::Params;
use super::problem::Problem;
use crate::credential::Launcher;
use crate::feed::{ControlType, Filter, Start};
use crate::job::{EventType, JobStatus, MinionStatus};

pub fn read(mut params: Params, launcher: Option<Launcher>) -> Result<(Start, Filter), Problem> {
    let mut statuses = [MinionStatus::VARIANTS, JobStatus::VARIANTS].concat();
    statuses.sort_unstable();
    statuses.dedup();
    let filter = Filter {
        jid: params.take_globs("jid")?,
        minion: params.take_globs("minion")?,
        kind: params.take_words("type", &[EventType::VARIANTS, ControlType::VARIANTS].concat())?,
        fun: params.take_globs("fun")?,
        user: params.take_globs("user")?,
        source: params.take_globs("source")?,
        status: params.take_words("status", &statuses)?,
        launcher,
    };
    let start = params.take("after")?.unwrap_or_default();
    params.finish()?;
    Ok((start, filter))
}
