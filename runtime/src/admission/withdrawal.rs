//! Removes an instance's webhook configurations once it has stopped for good.

use std::{path::PathBuf, time::Duration};

use clap::Args;

use super::{Phase, configuration::Configuration, configuration_key};
use crate::{
    Key,
    client::{ApiError, ConfigError, load_config},
    cluster::Cluster,
    duration,
    options::{namespace_name, object_name},
};

/// The flags of `fleetwright withdraw`.
#[derive(Args)]
pub struct Withdrawal {
    /// The cluster that calls the webhooks: the hub, or a separate target [default: $KUBECONFIG, ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig context to use [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,

    /// The manager's namespace on the hub [default: the context's]
    #[arg(long, value_name = "NAME", value_parser = namespace_name)]
    namespace: Option<String>,

    /// The manager's --instance
    #[arg(long, value_name = "NAME", default_value = "fleetwright", value_parser = object_name)]
    instance: String,

    /// Look once more after this long, since a manager that is still stopping registers them again
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    again_after: Option<Duration>,
}

/// Why some may be left.
#[derive(Debug, thiserror::Error)]
pub enum WithdrawalError {
    /// The kubeconfig.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The cluster.
    #[error("cannot withdraw {0}: {1}")]
    Api(String, ApiError),
}

impl Withdrawal {
    /// Gives the kind and name of each that it withdrew.
    pub async fn run(&self) -> Result<Vec<String>, WithdrawalError> {
        let config = load_config(self.kubeconfig.as_deref(), self.context.as_deref()).await?;
        let instance = Key::new(self.namespace.as_ref().unwrap_or(&config.default_namespace), &self.instance);
        let cluster = Cluster::connect(&config, None)?;
        let mut withdrawn = Vec::new();
        clear_all(&cluster, &instance, &mut withdrawn).await?;
        if let Some(delay) = self.again_after {
            tokio::time::sleep(delay).await;
            clear_all(&cluster, &instance, &mut withdrawn).await?;
        }
        Ok(withdrawn)
    }
}

async fn clear_all(
    cluster: &Cluster,
    instance: &Key,
    withdrawn: &mut Vec<String>,
) -> Result<(), WithdrawalError> {
    let mut unseen = None;
    for (phase, is_hub) in
        [Phase::Mutating, Phase::Validating].map(|phase| [(phase, true), (phase, false)]).concat()
    {
        let key = configuration_key(instance, is_hub);
        let subject = format!("{} {}", phase.resource().kind(), key.name());
        match cluster.rest().get(&phase.resource(), &key).await {
            Ok(live) => {
                let Some(live) = live.as_ref().and_then(Configuration::read) else { continue };
                match live.clear(cluster.rest(), phase, &key).await {
                    Ok(true) => withdrawn.push(subject),
                    Ok(false) => {}
                    Err(error) => return Err(WithdrawalError::Api(subject, error)),
                }
            }
            // A user with least rights may read only the one that the manager made.
            Err(error) if error.code() == Some(403) => {
                if (phase, is_hub) == (Phase::Mutating, false) {
                    unseen = Some(WithdrawalError::Api(subject, error));
                }
            }
            Err(error) => return Err(WithdrawalError::Api(subject, error)),
        }
    }
    // That is the one in a separate target. With nothing else found, this may be such a cluster.
    unseen.filter(|_| withdrawn.is_empty()).map_or(Ok(()), Err)
}
