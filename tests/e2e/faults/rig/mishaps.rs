//! What administrators and their tools do to a hub by mistake.

use std::time::Duration;

use anyhow::ensure;
use fleetwright_testbed::{Resource, wait_until};
use serde_json::{Value, json};

use super::replicas::{ENTRANCES, RELEASE};
use super::script::{Blow, Plan, Rights};
use super::snapshot::GARBLED;
use super::world::install_crd;
use super::{Rig, Scenario};
use crate::support::{Manifest, items};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

impl<S: Scenario> Rig<S> {
    /// Kills the manager after these of its next writes, counted from 0, and after no others.
    pub fn kill_after(&mut self, writes: impl IntoIterator<Item = usize>) {
        self.blows += self.world.script.state().dealt.len();
        self.world.script.begin(writes.into_iter().map(|write| (write, Blow::Kill)).collect());
    }

    /// Narrows the release's roles until the manager has been refused a few times.
    pub(super) fn revoke_for_a_while(&mut self, rights: &Rights) {
        let (client, mark) = (self.world.hub.client(), self.world.proxy.mark());
        let mut roles = Vec::new();
        for kind in ["Role", "ClusterRole"] {
            let ours = client.resource(RBAC, kind).labelled(&format!("app.kubernetes.io/instance={RELEASE}"));
            roles.extend(
                ours.list().unwrap().iter().map(|role| role.with(json!({"apiVersion": RBAC, "kind": kind}))),
            );
        }
        assert!(!roles.is_empty(), "the release has no roles");
        let set = |role: &Value, rules: Value| {
            client.resource_of(role).patch(role.name(), &json!({"rules": rules})).unwrap()
        };
        for role in &roles {
            set(role, items(&role["rules"]).iter().filter_map(|rule| without(rule, rights)).collect());
        }
        // A watch that is open needs no permission.
        self.world.proxy.sever(ENTRANCES[0]);
        let refusals = || self.world.proxy.calls(mark).iter().filter(|call| call.code == Some(403)).count();
        let began = refusals();
        // The manager may need none of those rights just now.
        let _ = wait_until("the manager is refused", Duration::from_secs(2), || refusals() > began + 8);
        for role in &roles {
            set(role, role["rules"].clone());
        }
    }

    /// Stores a copy of an object of each kind with every field of the wrong type, and updates around them.
    pub(super) fn run_beside_garbled_objects(&mut self) {
        self.pass_stage(0);
        let keys = Vec::from_iter(S::garbled_crds().iter().filter_map(|crd| self.plant_garbled(crd)));
        self.pass_stage(1);
        self.restart_manager();
        self.until_as_after_stage(1);
        keys.iter().for_each(|key| self.world.hub.unplant(key).unwrap());
        self.pass_stage(2);
    }

    fn plant_garbled(&self, crd: &str) -> Option<String> {
        let (plural, group) = crd.split_once('.').unwrap();
        let stored_as = |address: &String| {
            let path = address.strip_prefix(&format!("hub {group} "))?;
            match path.split('/').collect::<Vec<_>>()[..] {
                ["namespaces", namespace, found, name] if found == plural => {
                    Some((format!("{namespace}/"), name.to_owned()))
                }
                [found, name] if found == plural => Some((String::new(), name.to_owned())),
                _ => None,
            }
        };
        let (namespace, name) = self.present.uids.keys().find_map(stored_as)?;
        let folder = format!("{group}/{plural}/{namespace}");
        let mut object = self.world.hub.stored(&format!("{folder}{name}")).unwrap();
        for part in ["spec", "status"] {
            for value in
                object.get_mut(part).and_then(Value::as_object_mut).into_iter().flat_map(|it| it.values_mut())
            {
                *value = if value.is_string() { json!([7]) } else { json!(GARBLED) };
            }
        }
        let identity = json!({"name": GARBLED, "uid": format!("{GARBLED}-{plural}"), "labels": null, "ownerReferences": null});
        let key = format!("{folder}{GARBLED}");
        self.world.hub.plant(&key, &object.with(json!({"metadata": identity}))).unwrap();
        Some(key)
    }

    /// The CRD vanishes and comes back, and etcd keeps its objects: nobody asked for anything to go.
    pub(super) fn lose_crd(&mut self, crd: &str) {
        self.pass_stage(0);
        let mark = self.world.proxy.mark();
        self.world.hub.unplant(&format!("apiextensions.k8s.io/customresourcedefinitions/{crd}")).unwrap();
        self.until_missed(crd);
        install_crd(self.world.hub, crd);
        self.until_as_after_stage(0);
        assert!(self.deleted(mark).is_empty(), "{}\nthe loss of a CRD caused deletes", self.account(mark));
        self.pass_stage(1);
        self.pass_stage(2);
    }

    /// `kubectl delete crd` deletes its objects, which the manager must let go of.
    pub(super) fn delete_crd(&mut self, crd: &str) {
        self.pass_stage(0);
        let mark = self.world.proxy.mark();
        self.crds().delete(crd).unwrap();
        self.until_missed(crd);
        install_crd(self.world.hub, crd);
        if !S::OUTLIVES_CRDS {
            let empty = self.reference[2].snapshot.clone();
            self.stage(None, Plan::new(), Some(&empty));
        }
        self.pass_stage(0);
        let is_spared = !S::OUTLIVES_CRDS || self.deleted(mark).is_empty();
        assert!(is_spared, "{}\nthe deletion of a CRD caused deletes", self.account(mark));
        self.pass_stage(2);
    }

    fn crds(&self) -> Resource {
        self.world.hub.client().resource("apiextensions.k8s.io/v1", "CustomResourceDefinition")
    }

    fn until_missed(&mut self, crd: &str) {
        // The other actors may need the CRD too, so that their failure must not hold up the wait.
        let patience = self.settings.patience;
        let missed = wait_until("the manager misses the CRD", patience, || {
            let _ = self.scenario.play();
            ensure!(self.crds().find(crd)?.is_none(), "it is still there");
            let (_, report) = self.replicas.running[0].1.probe("/readyz?verbose")?;
            ensure!(report.contains(crd), "{report}");
            Ok(())
        });
        missed.unwrap_or_else(|error| panic!("{}\n{error}", self.account(0)));
    }
}

fn without(rule: &Value, rights: &Rights) -> Option<Value> {
    let (reads, writes) = (["get", "list", "watch"], ["create", "update", "patch", "delete"]);
    let verbs = |kept: &[&str]| {
        let has = |verb: &&&str| items(&rule["verbs"]).iter().any(|it| it == "*" || it == **verb);
        json!({"verbs": Vec::from_iter(kept.iter().filter(has))})
    };
    let rule = rule.with(match rights {
        Rights::Reads => verbs(&writes),
        Rights::Writes => verbs(&reads),
        Rights::Resource(plural) => {
            let stays = |it: &&Value| it.as_str().and_then(|it| it.split('/').next()) != Some(plural);
            json!({"resources": Vec::from_iter(items(&rule["resources"]).iter().filter(stays))})
        }
    });
    Some(rule).filter(|rule| !items(&rule["verbs"]).is_empty() && !items(&rule["resources"]).is_empty())
}
