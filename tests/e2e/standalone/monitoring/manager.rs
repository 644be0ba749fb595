//! Alerts on bundles, and on the manager itself.

use std::sync::{Mutex, mpsc};
use std::time::Duration;

use fleetwright_testbed::{Authority, Issued, Port, Proxy, Scratch, Verdict};
use serde_json::json;

use super::watcher::{Rendered, Watcher, lacks_prometheus};
use crate::support::{DECODING_FAILED, Site};

/// A site whose metrics stay at one address through restarts.
struct Scraped {
    site: Site,
    port: Port,
    rendered: Rendered,
    release: String,
}

impl Scraped {
    fn start(mut site: Site) -> Self {
        let (port, release) = (Port::claim().unwrap(), site.release_name().to_owned());
        site.add_flag(format!("--metrics-bind-address={}", port.address()));
        site.launch();
        Self { rendered: Rendered::new(&site.namespace, &release, json!({})), site, port, release }
    }

    fn watcher(&self) -> Watcher {
        Watcher::start(&[(&self.rendered, &[self.port.address()])])
    }
}

#[test]
fn a_broken_bundle_fires_its_alert_in_its_own_release_until_it_is_repaired() {
    if lacks_prometheus() {
        return;
    }
    let mut own = Scraped::start(Site::new());
    let other = Scraped::start(own.site.neighbour());
    let map = own.site.config_map("a");
    let bundle = own.site.deploy(&[&map]);
    let watcher =
        Watcher::start(&[(&own.rendered, &[own.port.address()]), (&other.rendered, &[other.port.address()])]);
    watcher.until_quiet(&own.release);

    bundle.write_text("kind: [");
    bundle.until_state(DECODING_FAILED);
    watcher.until_firing(&own.release, &["BundleFailed"]);

    // A new process finds the failure in the status, and has nothing to write.
    own.site.stop();
    watcher.until_alerts(&own.release, "only its absence fires", |it| it.iter().eq(["Down", "ReplicaDown"]));
    watcher.until_quiet(&other.release);
    own.site.resume();
    watcher.until_alerts(&own.release, "only the bundle fires", |it| it.iter().eq(["BundleFailed"]));
    watcher.until_quiet(&other.release);

    bundle.update(&[&map]);
    watcher.until_quiet(&own.release);
}

#[test]
fn passes_that_hang_and_passes_that_fail_fire_their_alerts() {
    if lacks_prometheus() {
        return;
    }
    let scraped = Scraped::start(Site::new().settings(json!({"concurrency": 1})));
    let (site, watcher) = (&scraped.site, scraped.watcher());
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let slow = site.intercept(&["CREATE"], &["services"], move |_| {
        let _ = released.lock().unwrap().recv();
        Verdict::Deny("refused by policy".into())
    });
    // Dropped before the interceptor, which waits for its handler.
    let release = release;

    site.bundle("slow").create(&[&site.service("slow")]);
    slow.first_request_for("slow");
    site.bundle("next").create(&[]);
    watcher.until_firing(&scraped.release, &["QueueStuck"]);

    drop(release);
    watcher.until_firing(&scraped.release, &["ReconcileErrors"]);
}

#[test]
fn a_manager_that_lacks_a_crd_a_fresh_certificate_or_its_api_server_fires_an_alert_for_each() {
    if lacks_prometheus() {
        return;
    }
    let (mut site, folder, authority) = (Site::new(), Scratch::new().unwrap(), Authority::new().unwrap());
    let provide = |issued: Issued| {
        std::fs::write(folder.path().join("tls.crt"), issued.certificate).unwrap();
        std::fs::write(folder.path().join("tls.key"), issued.key).unwrap();
    };
    provide(authority.issue_expiring_client("manager", Duration::from_secs(13 * 86400)).unwrap());
    let network = Proxy::start(site.cluster.admin().server).unwrap();
    let kubeconfig = site.cluster.admin().via(network.address()).kubeconfig().unwrap();
    site.add_flag(format!("--kubeconfig={}", kubeconfig.display()));
    site.add_flag(format!("--webhook-cert-path={}", folder.path().display()));
    site.add_flag("--controllers=managed-resource,cluster-info".into());
    let election = json!({"leaseDuration": "4s", "renewDeadline": "3s", "retryPeriod": "500ms"});
    let scraped = Scraped::start(site.values(json!({"leaderElect": election})));
    let (watcher, release) = (scraped.watcher(), &scraped.release);
    watcher
        .until_alerts(release, "both fire", |it| it.iter().eq(["CertificateExpiring", "ControllerWaiting"]));

    provide(authority.issue_expiring_client("manager", Duration::from_secs(15 * 86400)).unwrap());
    network.cut();

    watcher.until_alerts(release, "the outage fires, and the certificate no longer", |firing| {
        firing.iter().eq(["APIErrors", "ControllerWaiting", "NoLeader"])
    });
}
