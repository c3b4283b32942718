//! Lists of minions to paste into a command.

use crate::job::{Minion, MinionId, MinionStatus, text};

/// A longer list is shown as a link.
const INLINE_BYTES: usize = 8 << 10;

/// How many of the names that fit in no list are shown.
const MAX_APART: usize = 20;

/// Names for `salt -L`, quoted if a shell would read anything into them.
pub fn target_list<'a>(names: impl Iterator<Item = &'a MinionId>) -> String {
    let list = names.map(MinionId::as_str).collect::<Vec<_>>().join(",");
    text::shell_word(&list)
}

/// `salt -L` splits its list at commas and at spaces, and has no way to escape either.
pub fn fits_in_list(name: &MinionId) -> bool {
    !name.as_str().contains(|c: char| c == ',' || c.is_whitespace())
}

/// The minions of one status.
pub struct Targets {
    pub status: MinionStatus,
    pub count: usize,
    /// None if it is too long.
    pub list: Option<String>,
    /// The first of the names that do not fit in the list, and how many there are.
    pub apart: Vec<MinionId>,
    pub count_apart: usize,
}

impl Targets {
    pub fn of(status: MinionStatus, minions: &[(MinionId, Minion)]) -> Option<Self> {
        let names = minions.iter().filter(|(_, minion)| minion.status == status).map(|(id, _)| id);
        let (listed, apart): (Vec<_>, Vec<_>) = names.partition(|name| fits_in_list(name));
        let (count, count_apart) = (listed.len() + apart.len(), apart.len());
        let list = Some(target_list(listed.into_iter())).filter(|list| list.len() <= INLINE_BYTES);
        let apart = apart.into_iter().take(MAX_APART).cloned().collect();
        (count > 0).then_some(Self { status, count, list, apart, count_apart })
    }
}
