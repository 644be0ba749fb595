//! Where releases come from: ConfigMaps, GitHub, GitLab and plain URLs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use fleetwright_testbed::{Answer, GitHub};

use super::harness::*;
use super::publishing::*;

const INCOMPATIBLE: State = not_installed("CAPIVersionIncompatibility");

/// The manager is sent to the stand-in, whatever the URL says.
fn github(is_private: bool) -> (Internet, GitHub, Hub) {
    let internet = Internet::new();
    let github = GitHub::start(&internet.authority, is_private).unwrap();
    let hub = internet.hub().flags(github.flags()).run();
    (internet, github, hub)
}

fn latest() -> Value {
    json!({"url": format!("https://github.com/{}/releases/latest/components.yaml", GitHub::REPOSITORY)})
}

#[test]
fn a_selector_may_match_many_versions_and_without_one_in_the_spec_the_highest_installs() {
    let hub = Hub::start();
    let core = hub.core().spec(json!({"version": null}));
    core.offer(&marked(&hub, "v1.9.0", "lower"));
    core.offer(&marked(&hub, "v1.10.1", "higher"));
    let core = core.create();
    assert_eq!(core.until_running("higher")["spec"]["version"], "v1.10.1");

    core.reconfigure(json!({"version": "v1.10.0"}));
    core.until_told(FETCH_ERROR, "they hold v1.10.1, v1.9.0");

    // Its version is its name, and it was written on Windows.
    let named = marked(&hub, "v1.10.0", "named");
    let [components, metadata] =
        files(&named).map(|(_, text)| format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let naming = json!({"metadata": {"name": "v1.10.0", "labels": {VERSION_LABEL: null}}});
    hub.create(&core.config_map("v1.10.0", &components, &metadata).with(naming));
    core.until_running("named");
}

#[test]
fn a_version_in_no_series_or_of_an_old_contract_is_incompatible() {
    let hub = Hub::start();
    let (core, sample) = (hub.core(), marked(&hub, FIRST_VERSION, "mended"));
    let offer =
        hub.create(&core.config_map(FIRST_VERSION, &sample.components(), &sample.at("v1.1.0").metadata()));
    let core = core.create();
    assert_mentions(&core.until_failure(INCOMPATIBLE), &["v1.0.0", "no release series"]);

    offer.edit(json!({"data": {"metadata": sample.of_contract("v1alpha4").metadata()}}));
    core.until_told(INCOMPATIBLE, "v1alpha4");
    assert!(!core.installed(sample.get("Deployment")).exists());

    offer.edit(json!({"data": {"metadata": sample.metadata()}}));
    assert_eq!(core.until_running("mended")["status"]["contract"], "v1beta2");
}

#[test]
fn latest_is_the_newest_stable_release_that_has_metadata_and_is_resolved_once() {
    let (_internet, github, mut hub) = github(false);
    // The right one is on the last page.
    for tag in ["v1.10.0", "v1.9.5", "v2.0.0-rc.1"] {
        github.publish(tag, &files(&marked(&hub, tag, tag)));
    }
    github.publish("nightly", &[]);
    github.publish("v1.11.0", &files(&marked(&hub, "v1.11.0", "incomplete"))[..1]);
    let core = hub.core().fetching(latest()).spec(json!({"version": null})).create();
    assert_eq!(core.until_running("v1.10.0")["spec"]["version"], "v1.10.0");

    github.publish("v1.12.0", &files(&marked(&hub, "v1.12.0", "later")));
    let visits = || [&github.site, &github.api, &github.store].map(|server| server.visits().len());
    let before = visits();
    hub.assert_silent_after_restart();
    assert_eq!(visits(), before);
}

#[test]
fn latest_stays_in_the_newest_series_of_the_current_contract() {
    let (_internet, github, hub) = github(false);
    let metadata =
        "releaseSeries:\n- {major: 2, minor: 0, contract: v1}\n- {major: 1, minor: 4, contract: v1beta2}";
    for tag in ["v1.4.1", "v1.4.2", "v2.0.0"] {
        let components = marked(&hub, tag, tag).components();
        github.publish(tag, &[("components.yaml", components), ("metadata.yaml", metadata.into())]);
    }
    let core = hub.core().fetching(latest()).spec(json!({"version": null})).create();
    assert_eq!(core.until_running("v1.4.2")["spec"]["version"], "v1.4.2");
}

#[test]
fn a_private_release_comes_through_the_api_which_alone_sees_the_token() {
    let (_internet, github, hub) = github(true);
    github.publish(FIRST_VERSION, &files(&marked(&hub, FIRST_VERSION, "private")));
    let secret = hub.create(&hub.secret("cluster-api", json!({})));
    let core = hub.core().fetching(latest()).create();
    assert_mentions(&core.until_failure(FETCH_ERROR), &["no release v1.0.0", "github-token"]);

    secret.edit(json!({"stringData": {"github-token": "ghp_expired"}}));
    core.until_failure(refused("InvalidGithubTokenError"));
    core.until_phase("Failed");

    secret.edit(json!({"stringData": {"github-token": format!("{}\n", GitHub::TOKEN)}}));
    core.until_running("private");
    assert_eq!([logins(&github.site), logins(&github.store)], [[""], [""]]);
    core.assert_keeps_quiet_about(&hub, &["ghp_", "signature"]);
}

#[test]
fn a_page_on_another_host_is_read_without_the_token() {
    let (internet, github, hub) = github(false);
    let elsewhere = internet.server();
    github.publish("v1.2.0", &files(&marked(&hub, "v1.2.0", "paged")));
    let release = json!({"tag_name": "v1.2.0", "assets": [{"id": 1, "name": "metadata.yaml", "size": 1}]});
    elsewhere.put("/more", Answer::json(200, &json!([release])));
    let link = format!("<{}>; rel=\"next\"", elsewhere.url("/more"));
    github.api.put("/repos/", Answer::json(200, &json!([])).header("link", &link));
    hub.create(&hub.secret("cluster-api", json!({"github-token": GitHub::TOKEN})));

    hub.core().fetching(latest()).spec(json!({"version": null})).create().until_running("paged");
    assert_eq!(logins(&github.api), [format!("Bearer {}", GitHub::TOKEN)]);
    assert_eq!(logins(&elsewhere), [""]);
}

#[test]
fn a_rate_limit_is_sat_out_whatever_wakes_the_provider_and_then_the_download_goes_on() {
    let (internet, github, hub) = github(false);
    let reset = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + 3000;
    let spent = Answer::json(403, &json!({"message": "API rate limit exceeded"}))
        .header("x-ratelimit-remaining", "0")
        .header("x-ratelimit-reset", &reset.to_string());
    github.api.put("/", spent);
    let core = hub.core().fetching(latest()).spec(json!({"version": null})).create();
    assert_mentions(&core.until_failure(FETCH_ERROR), &["rate limit"]);
    core.reconfigure(json!({"variables": {"UNRELATED": "1"}}));
    hub.settle();
    assert_eq!(github.api.visits().len(), 1);

    let (server, sample, is_first) =
        (internet.server(), marked(&hub, FIRST_VERSION, "waited"), AtomicBool::new(true));
    let path = publish(&server, "", &sample);
    server.route(&path, move |_| match is_first.swap(false, Ordering::Relaxed) {
        true => Answer::empty(429).header("retry-after", "1"),
        false => Answer::ok(sample.components()),
    });
    core.reconfigure(json!({"fetchConfig": {"url": server.url(&path)}}));
    core.until_running("waited");
}

#[test]
fn gitlab_is_reached_through_the_proxy_and_its_token_goes_to_no_other_host() {
    let internet = Internet::new();
    // It answers for every host itself.
    let proxy = internet.server();
    let hub = (internet.hub().env("NO_PROXY", "127.0.0.1"))
        .env("HTTPS_PROXY", &format!("http://gate:open%20sesame@{}", proxy.address()))
        .run();
    let package = "/api/v4/projects/group%2Fproject/packages/generic/provider";
    publish(&proxy, "/bucket", &marked(&hub, "v1.1.0", "gitlab"));
    proxy.route(package, move |visit| match visit.header("authorization") {
        "Bearer glpat-secret" => {
            Answer::redirect(&format!("https://objects.example.test/bucket{}", &visit.path[package.len()..]))
        }
        _ => Answer::json(401, &json!({"message": "401 Unauthorized"})),
    });
    let secret = hub.create(&hub.secret("cluster-api", json!({"github-token": "ghp_other"})));
    let url = format!("https://gitlab.example.test{package}/v1.0.0/components.yaml");
    let core = hub.core().fetching(json!({"url": url})).spec(json!({"version": "v1.1.0"})).create();
    assert_mentions(&core.until_failure(FETCH_ERROR), &["401", "gitlab-access-token"]);

    secret.edit(json!({"stringData": {"gitlab-access-token": "glpat-secret"}}));
    core.until_running("gitlab");
    assert_eq!(logins(&proxy), ["", "Bearer glpat-secret"]);
    for visit in proxy.visits() {
        let tunnel = visit.tunnel.as_ref().unwrap();
        assert_eq!(tunnel.header("proxy-authorization"), format!("Basic {}", encoded("gate:open sesame")));
        assert!(
            tunnel.path == "gitlab.example.test:443" || visit.header("authorization").is_empty(),
            "{visit:?}"
        );
    }
    core.assert_keeps_quiet_about(&hub, &["glpat", "sesame"]);
}

#[test]
fn a_url_is_taken_as_written_and_its_login_and_query_stay_private() {
    let internet = Internet::new();
    let (server, hub) = (internet.server(), internet.hub().env("FOLDER", "expanded").run());
    let url = format!("https://me:hush%2Fword@{}/$FOLDER/v1.0.0/components.yaml?key=hush", server.address());
    publish(&server, "/expanded", &marked(&hub, FIRST_VERSION, "expanded"));
    let tokens = json!({"github-token": "a", "gitlab-access-token": "b", "FOLDER": "expanded"});
    hub.create(&hub.secret("cluster-api", tokens));
    let core = hub.core().fetching(json!({"url": url})).create();
    assert_mentions(&core.until_failure(FETCH_ERROR), &[&server.url("/$FOLDER/v1.0.0/metadata.yaml"), "404"]);

    let plain = internet.server();
    server.put("/", Answer::redirect(&format!("http://{}/?key=hush", plain.address())));
    core.until_told(FETCH_ERROR, "which is not HTTPS");
    assert!(plain.visits().is_empty());

    publish(&server, "/$FOLDER", &marked(&hub, FIRST_VERSION, "literal"));
    core.until_running("literal");
    assert!(
        server.visits().iter().all(|visit| has_login(visit, "me", "hush/word") && visit.query == "key=hush")
    );
    core.assert_keeps_quiet_about(&hub, &["hush"]);
}

#[test]
fn a_private_ca_is_trusted_only_once_it_is_given() {
    let internet = Internet::new();
    let (server, mut hub) = (internet.server(), Hub::start());
    let url = server.url(&publish(&server, "", &marked(&hub, FIRST_VERSION, "trusted")));
    let core = hub.core().fetching(json!({"url": url})).create();
    assert_mentions(&core.until_failure(FETCH_ERROR), &["unknown CA", "--capi-provider-ca-file"]);
    assert!(server.visits().is_empty());

    hub.restart_with(&[&internet.trust()]);
    core.until_running("trusted");
}
