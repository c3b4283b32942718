//! Admits senders of reports without a read of the store for each request.
//!
//! A token that was good a moment ago is taken on trust, and the transaction that would store its reports checks it again.
//! So a revocation still counts at once.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Credential, Principal, SIGN_IN_ADVICE, Token};
use crate::journal::SenderCheck;
use crate::store::Snapshot;

const TRUSTED_FOR: Duration = Duration::from_secs(1);
const MAX_TRUSTED: usize = 1000;

/// By their token. None is whoever sends none.
#[derive(Default)]
pub struct Reporters(Mutex<HashMap<Option<Credential>, (Instant, Principal)>>);

impl Reporters {
    pub fn trusted(&self, presented: &Option<Credential>) -> Option<Principal> {
        let trusted = self.0.lock();
        trusted
            .get(presented)
            .filter(|(since, _)| since.elapsed() < TRUSTED_FOR)
            .map(|(_, principal)| principal.clone())
    }

    /// `principal` has just been admitted, by a token or by none.
    pub fn trust(&self, principal: &Principal) {
        let check = Some(check(principal.credential.as_ref().map(Credential::digest)));
        let mut trusted = self.0.lock();
        if trusted.len() >= MAX_TRUSTED {
            trusted.clear();
        }
        trusted.insert(principal.credential.clone(), (Instant::now(), Principal { check, ..principal.clone() }));
    }
}

fn check(digest: Option<String>) -> SenderCheck {
    SenderCheck(Arc::new(move |store: &Snapshot| {
        Ok(match &digest {
            Some(digest) => Token::if_active(store.record(digest.as_str())?).err(),
            None => (!Token::all(store)?.is_empty()).then(|| SIGN_IN_ADVICE.into()),
        })
    }))
}
