//! Tokens, network policies, garbage and an admission webhook, in one manager.

mod mishaps;
mod objects;

use anyhow::{Result, ensure};
use fastrand::Rng;
use fleetwright_testbed::ControlPlane;
use jiff::Timestamp;
use serde_json::{Value, json};

use self::objects::*;
use super::handling::Handling;
use super::rig::{Anchors, Rig, Scenario, World, withstands_faults};
use crate::extras::network_policy::{self, NETWORKING};
use crate::extras::tokens::{LIFETIME, NAME, PURPOSE, RENEW_AT, TARGET_NAME, identify, key, with_key};
use crate::support::{COLLECTABLE, Manifest, cluster_object};

const UID: &str = "/metadata/uid";
const STATIC_TOKEN: &str = "static";

#[test]
fn extras_end_the_same_under_every_fault() {
    withstands_faults::<Extras>();
}

struct Extras {
    hub: &'static ControlPlane,
    anchors: Anchors,
}

impl Extras {
    fn ask_for(&self, spec: &Spec) -> Result<()> {
        let client = self.hub.client();
        client.apply(&source("reporter", spec.is_moved.then_some("moved")))?;
        client.apply(&source("shipper", Some("shipped")))?;

        client.apply(&account("legacy", false))?;
        client.apply(&account("robot", !spec.is_void))?;
        for (name, is_mounted) in [("legacy", true), ("robot", !spec.is_void)] {
            if is_mounted == client.look_up(&pod(name))?.is_null() {
                client.keep_if(is_mounted, &pod(name))?;
            }
            client.apply(&static_token(name))?;
        }

        client.apply(&service(spec.edition))?;
        client.keep_if(spec.has_ingress, &ingress())?;
        self.invite(spec.is_invited)?;

        client.apply(&holder(spec.edition))?;
        client.apply(&steady_secret())?;
        // A write tells a collection that is under way that the object is back in use.
        client.apply(&settings(spec.edition).annotated("asked", &Timestamp::now().to_string()))?;
        Ok(())
    }

    fn ask_for_nothing(&self) -> Result<()> {
        let secrets =
            ["reporter", "shipper", "moved", "shipped", "legacy", "robot"].map(|it| core("Secret", it));
        let accounts = ["reporter", "shipper", "legacy", "robot"].map(|name| core("ServiceAccount", name));
        let rest = [pod("legacy"), pod("robot"), service(0), ingress(), holder(0)];
        secrets.iter().chain(&accounts).chain(&rest).try_for_each(|it| self.hub.client().remove(it))?;
        self.invite(false)
    }

    fn invite(&self, is_invited: bool) -> Result<()> {
        let labels = json!({"metadata": {"labels": {"invited": is_invited.then_some("yes")}}});
        self.hub.client().resource("v1", "Namespace").patch(EDGE, &labels)?;
        Ok(())
    }

    fn token(&self, secret: &str) -> Result<String> {
        Ok(key(&self.hub.client().look_up(&core("Secret", secret))?, "token"))
    }

    /// The token in `secret`, if the API server takes it for the present `account`.
    fn working_token(&self, secret: &str, account: &str) -> Result<String> {
        let token = self.token(secret)?;
        ensure!(!token.is_empty(), "Secret {secret} has no token");
        let user = identify(&self.hub.admin().with_token(&token))?;
        let account = self.hub.client().look_up(&core("ServiceAccount", account))?;
        ensure!(user["uid"] == account["metadata"]["uid"], "the token in {secret} is that of {user}");
        Ok(token)
    }

    fn ensure_tokens(&self, spec: &Spec) -> Result<()> {
        self.working_token(if spec.is_moved { "moved" } else { "reporter" }, "reporter")?;
        self.working_token("shipped", "shipper")?;
        ensure!(self.token("reporter")?.is_empty() == spec.is_moved, "the source has kept its token");
        for name in ["reporter", "shipper", "legacy", "robot"] {
            let secret = self.hub.client().look_up(&core("Secret", name))?;
            let is_waiting = secret.annotation(NAME).is_some() && secret.annotation(RENEW_AT).is_none();
            ensure!(secret.label(PURPOSE).is_some() && !is_waiting, "Secret {name} has not been seen to");
        }
        let tokens = [self.token("legacy")?, self.token("robot")?];
        ensure!(tokens == [STATIC_TOKEN, if spec.is_void { "\0\0\0" } else { STATIC_TOKEN }], "{tokens:?}");
        Ok(())
    }
}

impl Scenario for Extras {
    type Spec = Spec;

    const CONTROLLERS: &[&str] = &[
        "token-requestor",
        "token-invalidator",
        "network-policy",
        "garbage-collector",
        "projected-token-mount",
    ];
    const CRDS: &[&str] = &[];
    const KUBE_CONTROLLERS: &[&str] = &[];
    /// A bundle of CAs is as long as its history.
    const VARYING: &[&str] = &[r"(-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\n)+"];

    fn set_up(world: &mut World) -> Self {
        [HOME, EDGE].into_iter().for_each(|name| world.hub.create_namespace(name).unwrap());
        world.values = world.values.with(json!({"controllers": {
            "garbage-collector": {"syncPeriod": "500ms", "minimumAge": "0s"},
            "network-policy": {"ingressControllerSelector": {"namespace": EDGE, "podSelector": {}}},
        }}));
        Self { hub: world.hub, anchors: Anchors::default() }
    }

    fn specs(&self) -> [Spec; 2] {
        [
            Spec { is_moved: false, is_void: false, is_invited: true, has_ingress: false, edition: 1 },
            Spec { is_moved: true, is_void: true, is_invited: false, has_ingress: true, edition: 2 },
        ]
    }

    fn random_spec(&self, random: &mut Rng) -> Spec {
        let [is_moved, is_void, is_invited, has_ingress] = [(); 4].map(|()| random.bool());
        Spec { is_moved, is_void, is_invited, has_ingress, edition: random.u8(1..4) }
    }

    fn ask(&self, goal: Option<&Spec>) -> Result<()> {
        goal.map_or_else(|| self.ask_for_nothing(), |spec| self.ask_for(spec))
    }

    fn spoil(&self, random: &mut Rng) -> Result<()> {
        let mistakes = [
            source("reporter", None).annotated(LIFETIME, "soon"),
            source("shipper", Some("Not_A_Name")),
            service(1).annotated(&network_policy::key("namespace-selectors"), "[{"),
            service(1).annotated(&network_policy::key("from-world-to-ports"), r#"[{"port": 70000}]"#),
        ];
        self.hub.client().keep_if(true, &mistakes[random.usize(..mistakes.len())])
    }

    fn reached(&self, goal: Option<&Spec>) -> Result<()> {
        let client = self.hub.client();
        let policies = client.resource(NETWORKING, "NetworkPolicy").list()?;
        let pairs = goal.map_or(0, |spec| 1 + usize::from(spec.is_invited) + usize::from(spec.has_ingress));
        ensure!(policies.len() == 2 * pairs, "{:?}", Vec::from_iter(policies.iter().map(Manifest::name)));

        let wanted = goal.map(|spec| [settings(spec.edition), steady_secret()]);
        for (index, kind) in ["ConfigMap", "Secret"].into_iter().enumerate() {
            let found = client.resource("v1", kind).labelled(COLLECTABLE).list()?;
            let names = Vec::from_iter(found.iter().map(Manifest::name));
            ensure!(names == wanted.as_ref().map(|it| it[index].name()).as_slice(), "{kind}s {names:?}");
        }
        goal.map_or(Ok(()), |spec| self.ensure_tokens(spec))
    }

    fn play(&self) -> Result<()> {
        let client = self.hub.client();
        // Kubernetes' own token controller gives up if the webhook is down for some seconds.
        for name in ["legacy", "robot"] {
            let secret = client.look_up(&static_token(name))?;
            if !secret.is_null() && secret["data"]["token"].is_null() {
                client.replace(&with_key(&secret, "token", STATIC_TOKEN))?;
            }
        }
        // The user tidies up, since a target that is no longer named is left in place.
        let source = client.look_up(&core("Secret", "reporter"))?;
        if !source.is_null() && source.annotation(TARGET_NAME).is_none() {
            client.remove(&core("Secret", "moved"))?;
        }
        Ok(())
    }

    fn check(&self) {
        let steady = |owner: &Value, object: &Value, pointer| {
            self.anchors.assert_steady(self.hub.client(), owner, object, pointer);
        };
        let policy =
            cluster_object(NETWORKING, "NetworkPolicy", "ingress-to-web-tcp-8080").in_namespace(HOME);
        steady(&service(0), &policy, UID);
        steady(&holder(0), &steady_secret(), UID);
        steady(&static_token("legacy"), &static_token("legacy"), "/data/token");
    }

    fn own_mishaps(rig: &mut Rig<Self>) {
        rig.pass_stage(0);
        mishaps::token_falls_due(rig);
        mishaps::certificates_fall_due(rig);
        mishaps::certificate_is_lost(rig);
        rig.kill_after([]);
        rig.pass_stage(2);
    }
}
