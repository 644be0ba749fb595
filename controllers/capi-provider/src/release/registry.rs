//! Reads from an OCI registry, logging in when it asks.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    headers,
    reply::Reply,
    source::secret,
    url::{Url, form},
    web::{Credential, Request, Session},
};
use crate::{config::Variables, provider::Fault};

const CREDENTIALS: &str =
    "OCI_USERNAME and OCI_PASSWORD, OCI_ACCESS_TOKEN or OCI_REFRESH_TOKEN in the config Secret";
const MAX_TOKEN_BYTES: usize = 1 << 20;

pub(super) struct Registry<'a> {
    session: &'a Session<'a>,
    variables: &'a Variables,
    root: &'a Url,
    repository: &'a str,
    /// The one that it last accepted.
    credential: Option<Credential>,
}

/// The two names of one thing.
#[derive(Deserialize)]
struct Grant {
    token: Option<String>,
    access_token: Option<String>,
}

impl<'a> Registry<'a> {
    pub(super) fn new(
        session: &'a Session<'a>,
        variables: &'a Variables,
        root: &'a Url,
        repository: &'a str,
    ) -> Self {
        Self { session, variables, root, repository, credential: None }
    }

    /// `path` is inside the repository.
    pub(super) fn url(&self, path: &str) -> Url {
        self.root.child(&format!("v2/{}/{path}", self.repository))
    }

    pub(super) fn get(&mut self, url: &Url, accept: &str, limit: usize) -> Result<Reply, Fault> {
        let (session, root) = (self.session, self.root);
        let send = |credential: Option<&Credential>| session.get(&Request { url, credential, accept, limit });
        // A host that we were redirected to has no say in where the credentials go.
        let is_challenge = |reply: &Reply| reply.status == 401 && reply.from.origin == root.origin;
        let mut reply = send(self.credential.as_ref())?;
        if let Some(token) = secret(self.variables, "OCI_ACCESS_TOKEN").filter(|_| is_challenge(&reply)) {
            self.credential = Some(Credential::bearer(root, token));
            reply = send(self.credential.as_ref())?;
        }
        if is_challenge(&reply) {
            self.credential = match headers::challenge(&reply.headers, "Bearer") {
                Some(challenge) => Some(Credential::bearer(root, &self.token(&reply, &challenge)?)),
                None => self.login(root),
            };
            if self.credential.is_some() {
                reply = send(self.credential.as_ref())?;
            }
        }
        reply.ok(CREDENTIALS)
    }

    fn login(&self, url: &Url) -> Option<Credential> {
        let [user, password] = ["OCI_USERNAME", "OCI_PASSWORD"].map(|key| secret(self.variables, key));
        let login = format!("{}:{}", user.unwrap_or(""), password.unwrap_or(""));
        user.or(password).map(|_| Credential::basic(url, login.as_bytes()))
    }

    /// Asks the token service that the registry names, which is whom its users' credentials are for.
    fn token(&self, refusal: &Reply, challenge: &BTreeMap<String, String>) -> Result<String, Fault> {
        let realm = challenge.get("realm").and_then(|realm| Url::parse(realm));
        let realm =
            realm.ok_or_else(|| refusal.fault("the registry wants a token, but names no token service"))?;
        if self.root.origin.is_secure && !realm.origin.is_secure {
            return Err(refusal.fault(&format!("its token service {} is not HTTPS", realm.origin)));
        }
        let scope = format!("repository:{}:pull", self.repository);
        let mut parameters = vec![("scope", challenge.get("scope").unwrap_or(&scope).as_str())];
        parameters.extend(challenge.get("service").map(|service| ("service", service.as_str())));
        let request =
            Request { url: &realm, credential: None, accept: "application/json", limit: MAX_TOKEN_BYTES };
        let refresh = |token| {
            let grant =
                [("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", "fleetwright")];
            self.session.post(&request, &form(&[&grant[..], &parameters[..]].concat()))
        };
        let reply = match secret(self.variables, "OCI_REFRESH_TOKEN").map(refresh).transpose()? {
            // These two mean that the service has no OAuth.
            Some(reply) if !matches!(reply.status, 404 | 405) => reply,
            _ => {
                let (url, login) = (realm.clone().with(&parameters), self.login(&realm));
                self.session.get(&Request { url: &url, credential: login.as_ref(), ..request })?
            }
        }
        .ok(CREDENTIALS)?;
        let Grant { token, access_token } = reply.json()?;
        let token = [token, access_token].into_iter().flatten().find(|token| !token.is_empty());
        token.ok_or_else(|| reply.fault("the reply holds no token"))
    }
}
