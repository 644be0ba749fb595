//! Starts the webhook server, and what makes the API server call it.

use std::{collections::BTreeMap, time::Duration};

use tokio::sync::watch;

use super::{Manager, Member, StartError, crashed};
use crate::{
    Key,
    admission::{self, Offer, Phase, Registrar, configuration_key},
    client::load_config,
    cluster::Cluster,
    conversion::{self, CrdPointer},
    options::{Options, WebhookOptions},
    tls::{Server, Serving, SharedCertificate},
    webhook::{
        self,
        pointing::{Address, Pointing, keep_pointed},
    },
};

const DELAY_IN_A_POD: Duration = Duration::from_secs(5);

type States = Vec<watch::Receiver<Pointing>>;

impl Manager {
    pub(super) fn serve_webhooks(
        &mut self,
        port: std::net::TcpListener,
        members: &[Member],
        options: &Options,
        instance: &Key,
        cluster: &Cluster,
    ) -> Result<Serving, StartError> {
        let WebhookOptions { cert_path, url, cert_validity, .. } = &options.webhook;
        let serving = self.keep_certificate(Server::Webhook, cert_path.as_deref(), |serving| {
            SharedCertificate::new(cluster, instance, url.as_ref(), *cert_validity, serving)
        })?;
        let in_a_pod = std::env::var_os("KUBERNETES_SERVICE_HOST").is_some();
        let delay =
            options.webhook.shutdown_delay.unwrap_or(if in_a_pod { DELAY_IN_A_POD } else { Duration::ZERO });
        let routes = conversion::routes(members.iter().map(|member| member.definition), &self.installed)
            .merge(admission::routes(members.iter().flat_map(|member| &member.webhooks), &self.hub.work));
        let server = webhook::serve(port, routes, serving.clone(), self.hub.stop.clone(), delay);
        self.lingering.spawn(async { server.await.map_err(crashed("webhook server")) });
        Ok(serving)
    }

    pub(super) fn point_crds(
        &mut self,
        members: &mut [Member],
        serving: Option<&Serving>,
        address: &Address,
        hub: &Cluster,
    ) -> States {
        let mut states = States::new();
        for member in members {
            let crds = conversion::converted_crds(member.definition);
            let crds: Vec<_> = crds.into_iter().filter_map(|crd| crd.metadata.name).collect();
            if crds.is_empty() {
                continue;
            }
            let Some(serving) = serving else {
                member.pointings.push(without_a_server("converts its CRDs"));
                continue;
            };
            let (report, state) = watch::channel(Pointing::Pending);
            let pointer = CrdPointer::new(hub, crds, member.take_over, address.clone());
            self.spawn_endless(keep_pointed(pointer, serving.clone(), self.hub.role.clone(), report));
            member.pointings.push(state.clone());
            states.push(state);
        }
        states
    }

    /// Each cluster that calls us has one configuration for each phase.
    pub(super) async fn register_webhooks(
        &mut self,
        members: &mut [Member],
        serving: Option<&Serving>,
        address: &Address,
        hub: &Cluster,
        options: &Options,
    ) -> Result<States, StartError> {
        let mut configurations = BTreeMap::new();
        for Member { webhooks, crds, take_over, pointings, .. } in members {
            if serving.is_none() && !webhooks.is_empty() {
                pointings.push(without_a_server("serves its admission webhooks"));
                continue;
            }
            for webhook in &*webhooks {
                let (offers, report) = configurations
                    .entry((webhook.kubeconfig.clone(), webhook.phase))
                    .or_insert_with(|| (Vec::new(), watch::Sender::new(Pointing::Pending)));
                offers.push(Offer::new(webhook, &self.hub.namespaces, crds.clone(), *take_over));
                pointings.push(report.subscribe());
            }
        }
        let creates = options.webhook.create_configurations;
        let mut clusters = Vec::from_iter(creates.then(|| (None, hub.clone())));
        clusters
            .extend(self.hub.others.lock().iter().map(|(path, other)| (Some(path.clone()), other.clone())));
        for (kubeconfig, cluster) in clusters {
            for phase in [Phase::Mutating, Phase::Validating] {
                if !configurations.contains_key(&(kubeconfig.clone(), phase)) {
                    let (key, role) =
                        (configuration_key(&address.instance, kubeconfig.is_none()), self.hub.role.clone());
                    self.spawn_endless(admission::withdraw(cluster.clone(), phase, key, role));
                }
            }
        }
        let mut states = States::new();
        let Some(serving) = serving else { return Ok(states) };
        for ((kubeconfig, phase), (offers, report)) in configurations {
            let key = configuration_key(&address.instance, kubeconfig.is_none());
            let (cluster, creates) = match kubeconfig {
                None => (hub.clone(), creates),
                Some(path) if address.url.is_none() => {
                    let why =
                        format!("the cluster of {path:?} can call our webhooks only with --webhook-url");
                    return Err(StartError::Flag(why));
                }
                // The chart makes nothing there.
                Some(path) => (Cluster::connect(&load_config(Some(&path), None).await?, None)?, true),
            };
            let registrar =
                Registrar::new(cluster, phase, address.clone(), key, creates, offers, self.installed.clone());
            states.push(report.subscribe());
            self.spawn_endless(keep_pointed(registrar, serving.clone(), self.hub.role.clone(), report));
        }
        Ok(states)
    }

    pub(super) fn spawn_endless(&mut self, task: impl Future<Output = ()> + Send + 'static) {
        self.servers.spawn(async {
            task.await;
            Ok(())
        });
    }
}

fn without_a_server(job: &str) -> watch::Receiver<Pointing> {
    let what = format!("the webhook server, which {job}; set --webhook-bind-address to other than 0");
    watch::channel(Pointing::Blocked(what)).1
}
