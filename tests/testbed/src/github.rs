//! One repository's releases, served as GitHub documents: by a site, an API and a file store, each a host of its own.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use serde_json::{Value, json};

use crate::pki::Authority;
use crate::web::{Answer, Visit, WebServer};

/// Far below GitHub's, so that a few releases take several pages.
const PAGE_SIZE: usize = 2;

pub struct GitHub {
    pub site: WebServer,
    pub api: WebServer,
    pub store: WebServer,
    /// Newest first.
    releases: Arc<Mutex<Vec<Value>>>,
    is_private: bool,
}

impl GitHub {
    pub const REPOSITORY: &str = "example/provider";
    /// The only one that is valid.
    pub const TOKEN: &str = "ghp_the-valid-token";

    pub fn start(authority: &Authority, is_private: bool) -> Result<Self> {
        let start = || WebServer::start(authority);
        let github =
            Self { site: start()?, api: start()?, store: start()?, releases: Arc::default(), is_private };
        let (releases, api, store) = (github.releases.clone(), github.api.url(""), github.store.url(""));
        github.api.route("/", move |visit| {
            let releases = releases.lock().unwrap_or_else(PoisonError::into_inner);
            let answer = match visit.header("authorization") {
                "" if is_private => None,
                "" => answer(visit, &releases, &api, &store),
                header if header == format!("Bearer {}", Self::TOKEN) => {
                    answer(visit, &releases, &api, &store)
                }
                _ => Some(Answer::json(401, &json!({"message": "Bad credentials"}))),
            };
            answer.unwrap_or_else(|| Answer::json(404, &json!({"message": "Not Found"})))
        });
        Ok(github)
    }

    /// What makes a manager come here.
    pub fn flags(&self) -> [String; 2] {
        [
            format!("--capi-provider-github-url={}", self.site.url("")),
            format!("--capi-provider-github-api-url={}", self.api.url("")),
        ]
    }

    /// `files` are names and texts.
    pub fn publish(&self, tag: &str, files: &[(&str, String)]) {
        let mut releases = self.releases.lock().unwrap_or_else(PoisonError::into_inner);
        let mut assets = Vec::new();
        for (name, text) in files {
            let id = releases.len() * 100 + assets.len();
            self.store.put(&format!("/{id}/"), Answer::ok(text.as_str()));
            if !self.is_private {
                let path = format!("/{}/releases/download/{tag}/{name}", Self::REPOSITORY);
                self.site.put(&path, to_store(&self.store.url(""), &id.to_string()));
            }
            assets.push(json!({"id": id, "name": name, "size": text.len(), "state": "uploaded"}));
        }
        let release =
            json!({"tag_name": tag, "draft": false, "prerelease": tag.contains('-'), "assets": assets});
        releases.insert(0, release);
    }
}

fn to_store(store: &str, id: &str) -> Answer {
    Answer::redirect(&format!("{store}/{id}/file?signature=signed"))
}

fn answer(visit: &Visit, releases: &[Value], api: &str, store: &str) -> Option<Answer> {
    if visit.path == "/rate_limit" {
        return Some(Answer::json(200, &json!({"resources": {"core": {"limit": 5000, "remaining": 5000}}})));
    }
    let rest = visit.path.strip_prefix(&format!("/repos/{}/releases", GitHub::REPOSITORY))?;
    match rest.split('/').collect::<Vec<_>>()[1..] {
        [] => {
            let page: usize = visit.parameter("page").unwrap_or("1").parse().ok()?;
            let listed = releases.chunks(PAGE_SIZE).nth(page - 1).unwrap_or_default();
            let last = releases.len().div_ceil(PAGE_SIZE);
            let link = |page, relation| format!("<{api}{}?page={page}>; rel=\"{relation}\"", visit.path);
            let links = if page < last {
                [link(page + 1, "next"), link(last, "last")].join(", ")
            } else {
                link(1, "first")
            };
            Some(Answer::json(200, &listed.into()).header("link", &links))
        }
        ["tags", tag] => Some(Answer::json(200, releases.iter().find(|release| release["tag_name"] == tag)?)),
        ["assets", id] if visit.header("accept") == "application/octet-stream" => Some(to_store(store, id)),
        ["assets", id] => Some(Answer::json(200, &json!({"id": id}))),
        _ => None,
    }
}
