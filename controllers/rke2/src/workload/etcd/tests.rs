use fleetwright_runtime::client::ApiError;

use super::*;
use crate::workload::Member;

/// Nothing is dialled.
const KUBECONFIG: &str = "
clusters: [{name: it, cluster: {server: 'http://127.0.0.1:1'}}]
contexts: [{name: it, context: {cluster: it}}]
current-context: it
";

/// As for a pass that wakes from a freeze before the timer that would cancel it.
#[tokio::test]
async fn without_the_lease_no_member_is_removed_and_no_leader_moved() {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, KUBECONFIG).unwrap();
    let (fenced, _) = Cluster::read_only(Some(file.path()), None).await.unwrap();
    let mut client = Client::new(fenced, EtcdAuthority::for_test().into(), GRACE, Arc::default()).unwrap();
    let members = [1, 2].map(|id| Member { id, node: format!("node-{id}"), ..Member::default() });
    client.found = Etcd { members: members.into(), leader: Some(1) };

    let refused = Err(ApiError::NotLeader.to_string());
    assert_eq!(client.remove_member(2).await, refused);
    assert_eq!(client.move_leader(2).await, refused);
}
