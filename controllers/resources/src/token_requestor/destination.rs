//! Where in a Secret the token and the CA go.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{
    kubeconfig::Kubeconfig,
    secret::{BUNDLE, Data, KUBECONFIG, TOKEN},
};

pub(super) struct Destination<'a> {
    data: &'a Data,
    kubeconfig: Option<Kubeconfig>,
    /// The CA that it is to hold.
    authority: Option<&'a str>,
}

/// Each error says what is wrong with the kubeconfig.
impl<'a> Destination<'a> {
    pub(super) fn read(data: &'a Data, authority: Option<&'a str>) -> Result<Self, String> {
        let kubeconfig = data.kubeconfig.as_ref().map(|stored| Kubeconfig::read(&stored.0)).transpose()?;
        Ok(Self { data, kubeconfig, authority })
    }

    /// Its token, if it has one and lacks nothing else. If this succeeds, so does [`Self::fill`].
    pub(super) fn content(&self) -> Result<Option<&str>, String> {
        let (token, has_authority) = match &self.kubeconfig {
            Some(config) => (config.token()?, self.authority.map_or(Ok(true), |ca| config.trusts(ca))?),
            None => {
                let token = self.data.token.as_ref().and_then(|token| str::from_utf8(&token.0).ok());
                let is_held =
                    |ca: &str| self.data.bundle.as_ref().is_some_and(|held| held.0 == ca.as_bytes());
                (token.unwrap_or(""), self.authority.is_none_or(is_held))
            }
        };
        Ok((has_authority && !token.is_empty()).then_some(token))
    }

    /// The keys of `data` to write.
    pub(super) fn fill(self, token: &str) -> Result<Value, String> {
        let Some(mut config) = self.kubeconfig else {
            let keys = [(TOKEN, token)].into_iter().chain(self.authority.map(|ca| (BUNDLE, ca)));
            return Ok(keys.map(|(key, text)| (key, BASE64_STANDARD.encode(text))).collect());
        };
        config.set_token(token)?;
        if let Some(authority) = self.authority {
            config.set_authority(authority)?;
        }
        Ok(json!({ KUBECONFIG: BASE64_STANDARD.encode(config.text()) }))
    }
}
