//! What a first install leaves in the cluster and in the status.

use super::harness::*;

#[test]
fn a_release_is_installed_in_the_namespace_of_its_provider() {
    let hub = Hub::start();
    let sample = hub.sample("core").complete();
    let core = hub.core().install(&sample);
    core.installed(sample.get("Deployment")).assert_exists();
}
