//! Pods restart when a Secret that they use changes, and only then.

use super::harness::*;

fn checksum(deployment: &Value) -> Option<&str> {
    deployment["spec"]["template"].annotation(SECRETS_CHECKSUM)
}

#[test]
fn each_change_to_a_secret_of_the_release_rolls_the_pods_that_use_it() {
    let mut hub = Hub::start();
    let secret = release_object("v1", "Secret", "login").with(json!({"stringData": {"token": "${TOKEN}"}}));
    let variable = json!({"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "login", "key": "token"}}});
    let projected = json!({"name": "login", "projected": {"sources": [{"secret": {"name": "login"}}]}});
    let users = [
        deployment("volume")
            .with_pod_spec(json!({"volumes": [{"name": "login", "secret": {"secretName": "login"}}]})),
        deployment("projected").with_pod_spec(json!({"volumes": [projected]})),
        deployment("variable").with_container(json!({"env": [variable]})),
        deployment("all-keys").with_container(json!({"envFrom": [{"secretRef": {"name": "login"}}]})),
    ];
    let sample =
        users.iter().cloned().fold(hub.sample("core").plus(secret.clone()), |it, user| it.plus(user));
    let config = hub.create(&hub.secret("cluster-api", json!({"TOKEN": "first"})));
    let core = hub.core().install(&sample);
    let users = users.map(|user| core.installed(&user));
    assert!(users.iter().all(|user| checksum(&user.get()).is_none()));

    for token in ["second", "third", "first"] {
        let before = users.each_ref().map(Live::get);
        config.edit(json!({"stringData": {"TOKEN": token}}));

        for (user, before) in users.iter().zip(&before) {
            user.until("rolls", |now| checksum(now) != checksum(before));
            assert_eq!(decoded(&core.installed(&secret).get()["data"]["token"]).unwrap(), token);
        }
    }

    hub.assert_silent_after_restart();
    assert_eq!(checksum(&core.installed(sample.get("Deployment")).get()), None);
}

#[test]
fn the_config_secret_rolls_its_users_even_if_it_changed_while_the_manager_was_away() {
    let mut hub = Hub::start();
    let sources =
        json!({"envFrom": [{"secretRef": {"name": "cluster-api"}}, {"secretRef": {"name": "foreign"}}]});
    let sample = hub.sample("core").changing("Deployment", |it| it.with_container(sources));
    let foreign = hub.create(&hub.secret("foreign", json!({"key": "first"})));
    let core = hub.core().install(&sample);
    let live = core.installed(sample.get("Deployment"));

    foreign.edit(json!({"stringData": {"key": "second"}}));
    core.config_secret().label("example.com/team", "blue");
    hub.settle();
    assert_eq!(checksum(&live.get()), None);

    hub.stop();
    core.config_secret().edit(json!({"stringData": {"TOKEN": "new"}}));
    hub.resume();
    let rolled = live.until("rolls", |now| checksum(now).is_some());

    core.reconfigure(json!({"deployment": {"replicas": 2}}));
    let scaled = live.until("is scaled", |now| now["spec"]["replicas"] == 2);
    assert_eq!(scaled["spec"]["template"], rolled["spec"]["template"]);
}
