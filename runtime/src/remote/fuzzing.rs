//! A harness for `fuzz/`. It opens no connection.

use http::HeaderValue;
use secrecy::ExposeSecret;

use super::credentials;
use crate::fuzzing::Harness;

pub(crate) const KUBECONFIGS: Harness = Harness {
    name: "remote-kubeconfigs",
    seeds: &[b"contexts: [{name: a, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: 'https://127.0.0.1:1', certificate-authority: ''}}]
users:
- {name: u, user: {token: t, tokenFile: '', client-key: ''}}
- {name: v, user: {exec: {command: a}, auth-provider: {name: b}}}"],
    check: |input| {
        let kubeconfig = credentials::parse(input).ok()?;
        assert_eq!([kubeconfig.clusters.len(), kubeconfig.auth_infos.len()], [1, 1]);
        let cluster = kubeconfig.clusters[0].cluster.as_ref()?;
        let user = kubeconfig.auth_infos[0].auth_info.as_ref()?;
        let files =
            [&cluster.certificate_authority, &user.token_file, &user.client_certificate, &user.client_key];
        assert!(user.exec.is_none() && user.auth_provider.is_none() && files == [&None; 4]);
        assert!(user.token.iter().all(|token| HeaderValue::from_str(token.expose_secret()).is_ok()));
        Some(())
    },
};
