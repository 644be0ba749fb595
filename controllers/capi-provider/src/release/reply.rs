//! What a download server has answered. No fault quotes it, since it may echo a credential.

use http::{HeaderMap, StatusCode};
use serde::de::DeserializeOwned;

use super::{failure, headers, url::Url};
use crate::provider::Fault;

const MAX_PAGES: usize = 20;
/// A hundred of GitHub's releases come with their notes and assets.
const MAX_PAGE_BYTES: usize = 32 << 20;

pub(super) struct Reply {
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    pub(super) body: Vec<u8>,
    /// What answered, after redirects.
    pub(super) from: Url,
    pub(super) asked: Url,
}

impl Reply {
    /// Any status but 200 is a fault. `credentials` says where those for this server are set.
    pub(super) fn ok(self, credentials: &str) -> Result<Self, Fault> {
        let advice = match self.status {
            200 => return Ok(self),
            401 | 403 => format!("; check {credentials}"),
            404 => format!("; check the version, the address and, if it is private, {credentials}"),
            _ => String::new(),
        };
        let words = StatusCode::from_u16(self.status).ok().and_then(|status| status.canonical_reason());
        Err(self.fault(&format!(
            "the server answered {} {}{advice}",
            self.status,
            words.unwrap_or("(unknown)")
        )))
    }

    pub(super) fn json<T: DeserializeOwned>(&self) -> Result<T, Fault> {
        serde_json::from_slice(&self.body)
            .map_err(|_| self.fault("the reply is not the JSON that was expected"))
    }

    pub(super) fn fault(&self, cause: &str) -> Fault {
        failure(format!("cannot download {}: {cause}", self.asked))
    }

    /// Where it sends us, unless that is from HTTPS to HTTP.
    pub(super) fn follow(&self, reference: &str) -> Result<Url, Fault> {
        match self.from.follow(reference) {
            Some(url) if url.origin.is_secure || !self.from.origin.is_secure => Ok(url),
            Some(url) => Err(self.fault(&format!("it leads to {}, which is not HTTPS", url.origin))),
            None => Err(self.fault("it leads to something that is not a URL")),
        }
    }
}

/// The first pages of a list. `get` is given each URL and the largest body.
pub(super) fn pages<T: DeserializeOwned>(
    first: Url,
    mut get: impl FnMut(&Url, usize) -> Result<Reply, Fault>,
) -> Result<Vec<T>, Fault> {
    let (mut pages, mut next) = (Vec::new(), Some(first));
    while let Some(url) = next.filter(|_| pages.len() < MAX_PAGES) {
        let reply = get(&url, MAX_PAGE_BYTES)?;
        pages.push(reply.json()?);
        next = headers::next_page(&reply.headers).map(|link| reply.follow(link)).transpose()?;
    }
    Ok(pages)
}
