//! Starts the metrics and health servers, and what keeps any server's certificate.

use std::{net::TcpListener, path::Path, time::Duration};

use axum::Router;

use super::{Manager, StartError, crashed, namespace_advice};
use crate::{
    Key,
    cluster::Cluster,
    options::Options,
    servers,
    tls::{self, CertificateError, Server, Serving, SharedCertificate},
};

const METRICS_VALIDITY: Duration = Duration::from_hours(365 * 24);

impl Manager {
    /// Serves the certificate in `folder`, or without one the `shared` one.
    pub(super) fn keep_certificate(
        &mut self,
        server: Server,
        folder: Option<&Path>,
        shared: impl FnOnce(Serving) -> SharedCertificate,
    ) -> Result<Serving, StartError> {
        let serving = Serving::new(server);
        if let Some(folder) = folder {
            let follow = tls::follow_files(folder.to_owned(), serving.clone())
                .map_err(|cause| StartError::Certificate(format!("--{server}-cert-path: {cause}")))?;
            self.spawn_endless(follow);
        } else {
            let shared = shared(serving.clone());
            self.servers.spawn(async move {
                let (secret, cause) = (shared.key.clone(), shared.run().await);
                let advice =
                    if let CertificateError::Api(error) = &cause { namespace_advice(error) } else { "" };
                Err(StartError::Certificate(format!(
                    "cannot keep the {server} certificate in Secret {secret}: {cause}{advice}"
                )))
            });
        }
        Ok(serving)
    }

    pub(super) fn serve_plainly(&mut self, name: &'static str, port: TcpListener, routes: Router) {
        self.servers
            .spawn(async move { servers::serve(name, port, routes).await.map_err(crashed("server")) });
    }

    /// `hub` is not fenced, since a standby is scraped too.
    pub(super) fn serve_metrics(
        &mut self,
        port: TcpListener,
        routes: Router,
        options: &Options,
        instance: &Key,
        hub: &Cluster,
    ) -> Result<(), StartError> {
        if !options.metrics_secure {
            self.serve_plainly("metrics", port, routes);
            return Ok(());
        }
        let serving =
            self.keep_certificate(Server::Metrics, options.metrics_cert_path.as_deref(), |serving| {
                SharedCertificate::new(hub, instance, None, METRICS_VALIDITY, serving)
            })?;
        let routes = servers::guarded(routes, hub.rest().clone());
        let server = async { serving.accept(port)?.serve(routes.into_make_service()).await };
        self.servers.spawn(async { server.await.map_err(crashed("metrics server")) });
        Ok(())
    }
}
