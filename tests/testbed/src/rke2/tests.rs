//! Other tests rely on the simulation to notice a controller's mistakes.

use std::net::TcpStream;
use std::sync::Arc;

use anyhow::Result;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::json;
use tokio_tungstenite::tungstenite::{self, ClientRequestBuilder};

use super::history::Recorder;
use super::{Event, Pool, Site};

static POOL: Pool = Pool::new(1);

/// The first message of a port-forward to a Node's etcd Pod.
fn greeting(site: &Site, node: &str) -> Result<Vec<u8>> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(site.authorities().server.pem().as_bytes())?)?;
    let admin = site.authorities().client.issue_client("admin", Some("system:masters"))?;
    let config = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_client_auth_cert(
            vec![CertificateDer::from_pem_slice(admin.certificate.as_bytes())?],
            PrivateKeyDer::from_pem_slice(admin.key.as_bytes())?,
        )?;
    let tls = ClientConnection::new(Arc::new(config), "127.0.0.1".try_into()?)?;
    let stream = StreamOwned::new(tls, TcpStream::connect(site.endpoint())?);
    let path = format!("api/v1/namespaces/kube-system/pods/etcd-{node}/portforward?ports=2379");
    let request = ClientRequestBuilder::new(format!("wss://{}/{path}", site.endpoint()).parse()?);
    let (mut socket, _) = tungstenite::client(request.with_sub_protocol("v4.channel.k8s.io"), stream)?;
    Ok(socket.read()?.into_data().into())
}

#[test]
fn a_site_records_the_removal_of_a_leader_and_the_loss_of_quorum() -> Result<()> {
    let recorder = Recorder::default();
    let mut site = POOL.lease_for(recorder.clone())?;
    for (machine, node) in [("a", "cp-1"), ("b", "cp-2"), ("c", "cp-3")] {
        site.boot_server(machine, node)?;
    }
    assert_eq!(greeting(&site, "cp-2")?, [0, 0x4b, 0x09]);
    site.stop_member("a")?;
    site.write()?;
    site.restart_member("a")?;
    site.move_leader("b")?;
    assert!(recorder.history().events.is_empty());

    let asks = json!({"metadata": {"annotations": {"etcd.rke2.cattle.io/remove": "true"}}});
    site.nodes().patch("cp-2", &asks)?;
    site.answer_removals()?;
    site.write()?;
    site.kill_host("c")?;
    assert!(site.write().is_err());
    let events: Vec<_> = recorder.history().events.into_iter().map(|(_, event)| event).collect();
    let removal =
        [Event::LeaderRemoved, Event::MemberRemoved, Event::RemovalAnswered].map(|it| it("b".into()));
    assert_eq!(events, [&removal[..], &[Event::QuorumLost]].concat());

    drop(site);
    let next = POOL.lease()?;
    crate::eventually("the last cluster's Nodes are gone", || {
        next.nodes().list().is_ok_and(|it| it.is_empty())
    });
    Ok(())
}
