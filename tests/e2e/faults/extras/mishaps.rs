//! Credentials near their end. Each mishap begins and ends with the first spec in place.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::Value;

use super::Extras;
use super::objects::{core, pod};
use crate::extras::harness::rehearse;
use crate::extras::tokens::{RENEW_AT, key};
use crate::faults::rig::{MANAGER_NAMESPACE, Rig, ageing};
use crate::support::{Live, Manifest, cluster_object, items};

/// In turn, the manager is killed after it has asked for the next, stored it, and noted when that is due.
pub fn token_falls_due(rig: &mut Rig<Extras>) {
    let source = Live::new(rig.world.hub.client(), &core("Secret", "shipper"));
    for write in 0..3 {
        let (old, soon) =
            (rig.scenario.token("shipped").unwrap(), Timestamp::now() + Duration::from_millis(500));
        rig.kill_after([write]);
        source.annotate(RENEW_AT, soon.to_string());
        rig.until("the token is renewed", |rig| {
            let token = rig.scenario.working_token("shipped", "shipper").expect("it works throughout");
            let due: Timestamp = source.get().annotation(RENEW_AT).unwrap_or_default().parse()?;
            ensure!(token != old && due > soon + Duration::from_hours(9), "it is due at {due}");
            Ok(())
        });
        rig.until_as_after_stage(0);
    }
}

/// The webhook's CA is replaced, and then its certificate, while pods are admitted throughout.
pub fn certificates_fall_due(rig: &mut Rig<Extras>) {
    let secret = rig.scenario.certificate();
    let first = secret.get();
    rig.kill_after([]);
    let mut replace = |old: Value, part: &str| {
        secret.edit(old.clone());
        rig.until("it is replaced", |rig| {
            rig.scenario.ensure_admission().expect("pods are admitted throughout");
            ensure!(secret.get()["data"][part] != old["data"][part], "{part} is the old one");
            rig.scenario.ensure_registered()
        });
    };
    replace(ageing::old_authority(&first), "ca.key");
    replace(ageing::old_certificate(&first, &["127.0.0.1".into()]), "tls.crt");

    // The API server keeps its connection, so it takes a new client to see what is served.
    let bundle = key(&secret.get(), "ca.crt");
    let newest = bundle.split_inclusive("-----END CERTIFICATE-----").next().unwrap();
    rig.until("the new certificate is served", |rig| {
        let webhook = rig.scenario.configuration().get()["webhooks"][0].take();
        let address = webhook["clientConfig"]["url"].as_str().and_then(|url| url.split('/').nth(2));
        let caller = rig.world.hub.user("caller", None)?.via(address.context("it has no URL")?.parse()?);
        Ok(caller.trusting(newest.into()).client()?.get_text("/healthz")?)
    });
    rig.until_as_after_stage(0);
}

/// In turn, the manager is killed after it has stored a new one, and after it has registered that.
pub fn certificate_is_lost(rig: &mut Rig<Extras>) {
    for write in 0..2 {
        rig.kill_after([write]);
        rig.scenario.certificate().delete();
        rig.until("pods are admitted again", |rig| {
            ensure!(rig.scenario.certificate().exists(), "there is no certificate");
            rig.scenario.ensure_registered()?;
            rig.scenario.ensure_admission()
        });
        rig.until_as_after_stage(0);
    }
}

impl Extras {
    fn certificate(&self) -> Live {
        let secret = cluster_object("v1", "Secret", "fleetwright-webhook-tls");
        Live::new(self.hub.client(), &secret.in_namespace(MANAGER_NAMESPACE))
    }

    fn configuration(&self) -> Live {
        let (api, name) = ("admissionregistration.k8s.io/v1", format!("fleetwright.{MANAGER_NAMESPACE}"));
        Live::new(self.hub.client(), &cluster_object(api, "MutatingWebhookConfiguration", &name))
    }

    fn ensure_registered(&self) -> Result<()> {
        let (secret, configuration) = (self.certificate().get(), self.configuration().get());
        let is_current = |webhook: &&Value| webhook["clientConfig"]["caBundle"] == secret["data"]["ca.crt"];
        ensure!(items(&configuration["webhooks"]).iter().filter(is_current).count() == 2, "a CA is outdated");
        Ok(())
    }

    fn ensure_admission(&self) -> Result<()> {
        let volumes = rehearse(self.hub, &pod("probe"))?["spec"]["volumes"].take();
        ensure!(items(&volumes).iter().any(|volume| volume["projected"].is_object()), "{volumes}");
        Ok(())
    }
}
