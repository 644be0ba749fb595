//! When a token is replaced, and when it is left alone.

use std::time::Duration;

use fleetwright_testbed::eventually;

use super::*;

#[test]
fn a_restart_requests_no_token_and_writes_nothing_but_a_removed_token_is_refilled() {
    let mut site = Extras::new(&[REQUESTOR]).run();
    let (plain, (sent, _)) = (source(&site), source_with_target(&site));
    let config =
        with_key(&source(&site), "kubeconfig", &site.cluster.admin().with_token("x").kubeconfig_text());
    let began = site.mark();
    for source in [&plain, &sent, &config] {
        until_scheduled(&site.create(&source.annotated(INJECT_CA, "true").annotated(LABELS, r#"{"a":"b"}"#)));
    }
    site.until_idle(REQUESTOR);
    let requested = site.writes(began).iter().filter(|write| write.contains("/token?")).count();
    assert_eq!(requested, 3);

    let mark = site.mark();
    site.restart();
    site.until_idle(REQUESTOR);
    assert_eq!(site.writes(mark), [""; 0]);
    assert_eq!(site.requests(mark).iter().filter(|request| request.resource == "tokenreviews").count(), 3);

    site.live(&plain).edit(json!({"data": {"token": null}}));
    assert_authenticates(&site, &until_token(&site.live(&plain)), &account_of(&site, &plain));
}

#[test]
fn a_token_is_renewed_when_its_time_comes() {
    let (site, source) = (shared(), source(shared()));
    let live = site.create(&source);
    let (first, soon) = (until_token(&live), Timestamp::now() + Duration::from_secs(2));
    live.annotate(RENEW_AT, soon.to_string());
    assert_authenticates(site, &until_new_token(&live, &first), &account_of(site, &source));
    assert!(renew_at(&live.get()) >= soon + Duration::from_secs(34_559));
}

#[test]
fn an_unreadable_time_of_renewal_is_due() {
    let (site, source) = (shared(), source(shared()));
    let live = site.create(&source);
    let first = until_token(&live);
    live.annotate(RENEW_AT, "tomorrow");
    assert_authenticates(site, &until_new_token(&live, &first), &account_of(site, &source));
    assert!(renew_at(&live.get()) > Timestamp::now());
    live.until_warning(RENEW_AT);
}

#[test]
fn a_deleted_or_emptied_target_secret_is_filled_again_at_once() {
    let site = shared();
    let (source, target) = source_with_target(site);
    until_scheduled(&site.create(&source));
    target.delete();
    until_token(&target);
    target.edit(json!({"data": {"token": null, "other": "a2VwdA=="}}));
    assert_authenticates(site, &until_token(&target), &account_of(site, &source));
    assert_eq!(key(&target.get(), "other"), "kept");
}

#[test]
fn a_deleted_account_is_made_anew_and_gets_a_new_token_at_once() {
    let (site, source) = (shared(), source(shared()));
    let (live, account) = (site.create(&source), site.live(&account_of(site, &source)));
    let first = until_token(&live);
    // The server now remembers that token as good, and a review would pass it.
    assert_authenticates(site, &first, &account.get());
    account.delete();
    assert_authenticates(site, &until_new_token(&live, &first), &account.get());
}

#[test]
fn an_account_deleted_after_its_source_stays_deleted_although_the_watch_on_sources_is_behind() {
    let mut site = Extras::new(&[REQUESTOR]);
    let line = site.connect_through_a_line("--kubeconfig");
    let site = site.run();
    let source = source(&site);
    let (live, account) = (site.create(&source), site.live(&account_of(&site, &source)));
    until_scheduled(&live);
    site.until_idle(REQUESTOR);
    let retries = || site.metric("workqueue_retries_total", REQUESTOR);
    let before = retries();

    line.proxy.lag("secrets");
    live.delete();
    account.delete();

    eventually("it has doubted twice", || retries() >= before + 2.0);
    assert!(!account.exists());
    line.proxy.restore();
}

#[test]
fn a_move_to_a_target_that_was_cut_short_still_takes_the_token_out_of_the_source() {
    let (site, name) = (shared(), unique_name());
    let live = site.create(&source(site));
    let target = site.create(&with_key(&site.secret(&name), "token", &until_token(&live)));

    live.edit(json!({"metadata": {"annotations": {TARGET_NAME: name, TARGET_NAMESPACE: site.namespace}}}));

    live.until("has no token", |it| key(it, "token").is_empty());
    assert_authenticates(site, &until_token(&target), &account_of(site, &live.get()));
}

#[test]
fn naming_another_account_gives_a_token_for_that_one() {
    let (site, other) = (shared(), unique_name());
    let live = site.create(&source(site));
    let first = until_token(&live);
    let account = site.create(&site.object("v1", "ServiceAccount", &other));
    live.annotate(NAME, other);
    assert_authenticates(site, &until_new_token(&live, &first), &account.get());
}

#[test]
fn a_token_that_the_server_rejects_is_renewed_early() {
    let (site, source) = (shared(), source(shared()));
    let live = site.create(&source);
    // Its claims are right, as those of a token whose signing key was retired.
    let unsigned = format!("{}.AAAA", until_token(&live).rsplit_once('.').unwrap().0);
    live.edit(with_key(&json!({}), "token", &unsigned));
    assert_authenticates(site, &until_new_token(&live, &unsigned), &account_of(site, &source));
}

#[test]
fn the_ca_is_injected_when_asked_for_and_put_right_when_it_differs() {
    let site = shared();
    let (live, authority) = (site.create(&source(site)), site.cluster.authority().pem());
    assert_eq!(key(&until_scheduled(&live), "bundle.crt"), "");
    live.annotate(INJECT_CA, "true");
    live.until("has the CA", |it| key(it, "bundle.crt") == authority);
    live.edit(with_key(&json!({}), "bundle.crt", "an older CA"));
    live.until("has the CA again", |it| key(it, "bundle.crt") == authority);
}
