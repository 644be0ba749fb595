//! An add-on's clusters, and what their agents and the placement controller do. Clusters go by short
//! names, such as `c1`.

use fleetwright_testbed::Resource;
use fleetwright_testbed::fleet::{self, CLUSTER_API, DecisionGroup, WORK_API};

use super::*;

/// Setting up.
impl Addon {
    /// The full name of a cluster and of its namespace.
    pub fn cluster(&self, cluster: &str) -> String {
        format!("{}-{cluster}", self.name)
    }

    pub fn add_clusters(&self, clusters: &[&str]) {
        for cluster in clusters {
            fleet::create_cluster(hub().client(), &self.cluster(cluster)).unwrap();
        }
    }

    /// Makes a Placement, new or not, select `clusters` as one group.
    pub fn place(&self, placement: &str, clusters: &[&str]) {
        self.place_groups(placement, &[("", clusters)]);
    }

    pub fn place_groups(&self, placement: &str, groups: &[(&str, &[&str])]) {
        hub().client().apply(&self.placement(placement)).unwrap();
        let group = |(name, clusters): &(&str, &[&str])| DecisionGroup {
            name: (*name).into(),
            clusters: clusters.iter().map(|cluster| self.cluster(cluster)).collect(),
        };
        let groups: Vec<_> = groups.iter().map(group).collect();
        fleet::decide(hub().client(), &self.name, placement, &groups).unwrap();
    }

    /// Creates the clusters, Placement `all` for them, `template`, and config `default` with `VALUE` `v1`
    /// and `config` merged into its spec.
    pub fn prepare(&self, clusters: &[&str], template: &Value, config: Value) {
        self.add_clusters(clusters);
        self.place("all", clusters);
        create(template);
        create(&self.config("default", "v1").with_spec(config));
    }

    /// [`Self::prepare`], and the ClusterManagementAddOn. Waits for nothing.
    pub fn offer(&self, clusters: &[&str], template: &Value, config: Value) {
        self.prepare(clusters, template, config);
        create(&self.definition());
    }

    /// Offers the [`usual_manifests`], and plays the agents until the rollout has completed.
    #[track_caller]
    pub fn install(&self, clusters: &[&str]) {
        self.offer(clusters, &self.template(&usual_manifests()), json!({}));
        for cluster in clusters {
            self.complete(cluster);
        }
        self.until_progress("all", COMPLETED, "");
    }

    /// Sets the rollout strategy of Placement `all`, and waits until the manager knows it.
    #[track_caller]
    pub fn roll_by(&self, strategy: Value) {
        self.set_placements(&[self.placement_entry("all").with(json!({"rolloutStrategy": strategy}))]);
        self.settle();
    }

    pub fn set_placements(&self, entries: &[Value]) {
        self.management().edit(json!({"spec": {"installStrategy": {"placements": entries}}}));
    }

    /// Edits `VALUE` in config `default`.
    pub fn change_to(&self, value: &str) {
        live(&self.config("default", value)).edit(json!({"spec": setting(value)}));
    }
}

/// Objects on the hub.
impl Addon {
    /// The ClusterManagementAddOn.
    pub fn management(&self) -> Live {
        live(&self.definition())
    }

    /// The ManagedClusterAddOn.
    pub fn on(&self, cluster: &str) -> Live {
        live(&self.by_hand(cluster))
    }

    pub fn managed_cluster(&self, cluster: &str) -> Live {
        live(&cluster_object(CLUSTER_API, "ManagedCluster", &self.cluster(cluster)))
    }

    /// The first deploy work.
    pub fn work(&self, cluster: &str) -> Live {
        self.work_named(cluster, "deploy-0")
    }

    /// The work `addon-<name>-<suffix>`.
    pub fn work_named(&self, cluster: &str, suffix: &str) -> Live {
        let name = format!("addon-{}-{suffix}", self.name);
        live(&cluster_object(WORK_API, "ManifestWork", &name).in_namespace(&self.cluster(cluster)))
    }

    /// The add-on's works in a cluster's namespace.
    pub fn works(&self, cluster: &str) -> Resource {
        self.all_works().within(&self.cluster(cluster))
    }

    pub fn all_works(&self) -> Resource {
        let label = format!("open-cluster-management.io/addon-name={}", self.name);
        hub().client().resource(WORK_API, "ManifestWork").labelled(&label)
    }

    /// Waits until a placement's entry in `installProgressions` shows `state` with a message that contains
    /// `text`, and returns the entry.
    #[track_caller]
    pub fn until_progress(&self, placement: &str, state: State, text: &str) -> Value {
        let entry = |management: &Value| {
            let all = items(&management["status"]["installProgressions"]);
            all.iter().find(|entry| entry["name"] == placement).cloned().unwrap_or_default()
        };
        entry(&self.management().until(&format!("shows {state:?} {text:?} for {placement}"), |management| {
            let entry = json!({"status": entry(management)});
            shows(&entry, state) && message(&entry, state).contains(text)
        }))
    }

    #[track_caller]
    pub fn until_value(&self, cluster: &str, value: &str) -> Value {
        self.work(cluster).until(&format!("on {cluster} holds {value:?}"), |work| value_in(work) == value)
    }
}

/// The work agents.
impl Addon {
    /// Waits for the cluster's works, reports on them as they are now, and returns them.
    #[track_caller]
    pub fn report(&self, cluster: &str, report: Report) -> Vec<Value> {
        let works = eventually(&format!("{cluster} has a work"), || {
            Some(self.works(cluster).list().unwrap()).filter(|works| !works.is_empty())
        });
        works.iter().map(|work| report.send(hub().client(), work).unwrap()).collect()
    }

    /// Reports healthy works until the ManagedClusterAddOn has completed with their configs, and returns it.
    #[track_caller]
    pub fn complete(&self, cluster: &str) -> Value {
        self.work(cluster).until_present();
        eventually(&format!("{cluster} has completed"), || {
            let hashes = hashes_in(&self.report(cluster, Report::Healthy)[0]);
            let add_on = self.on(cluster).get();
            let is_applied = |reference: &Value| {
                let mut delivered = hashes.as_object().unwrap().values();
                delivered.any(|hash| *hash == reference["lastAppliedConfig"]["specHash"])
            };
            let applied = items(&add_on["status"]["configReferences"]).iter().all(is_applied);
            if applied && shows(&add_on, COMPLETED) { Ok(add_on) } else { Err(add_on["status"].clone()) }
        })
    }

    /// Waits until `value` reaches the cluster, and completes it there.
    #[track_caller]
    pub fn finish(&self, cluster: &str, value: &str) -> Value {
        self.until_value(cluster, value);
        self.complete(cluster)
    }
}
