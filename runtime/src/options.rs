//! The flags of `fleetwright run` that belong to no controller.

use std::{
    net::{SocketAddr, ToSocketAddrs},
    path::PathBuf,
    time::Duration,
};

use clap::{Arg, ArgAction, Args, builder::BoolishValueParser};

use crate::{Key, duration, guards::Guards, names::is_dns_label};

/// How to run the manager.
#[derive(Args, Clone, Debug)]
pub struct Options {
    /// The hub's kubeconfig [default: $KUBECONFIG, ~/.kube/config, the pod's ServiceAccount]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    /// The kubeconfig context to use [default: the current one]
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,

    /// Holds the Lease and the certificates [default: the pod's, else the context's]
    #[arg(long, value_name = "NAME", value_parser = namespace_name)]
    pub namespace: Option<String>,

    /// Names the Lease, the certificates, the webhook Service and the webhook configurations
    #[arg(long, value_name = "NAME", default_value = "fleetwright", value_parser = object_name)]
    pub instance: String,

    /// Serve only the objects in these namespaces [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = listed_namespace)]
    pub watch_namespaces: Vec<String>,

    /// How long one pass over one object may take
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration::parse_positive)]
    pub reconcile_timeout: Duration,

    /// How long running passes may take to finish after SIGTERM
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration::parse)]
    pub shutdown_timeout: Duration,

    /// Where to serve /metrics; 0 is off
    #[arg(long, value_name = "ADDRESS", default_value = ":8080", value_parser = bind_address)]
    pub metrics_bind_address: BindAddress,

    /// Serve /metrics over TLS, and only to bearers of a token that the hub allows to get that path
    #[arg(long, switch(false))]
    pub(crate) metrics_secure: bool,

    /// A folder with tls.crt and tls.key for that, re-read when they change [default: issue, store and renew our own]
    #[arg(long, value_name = "FOLDER")]
    pub(crate) metrics_cert_path: Option<PathBuf>,

    /// Where to serve /healthz and /readyz; 0 is off
    #[arg(long, value_name = "ADDRESS", default_value = ":8081", value_parser = bind_address)]
    pub health_probe_bind_address: BindAddress,

    #[command(flatten)]
    pub(crate) election: ElectionOptions,

    #[command(flatten)]
    pub(crate) webhook: WebhookOptions,

    #[command(flatten)]
    pub(crate) remote: RemoteOptions,

    #[command(flatten)]
    pub(crate) guards: Guards,
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Remote clusters")]
pub(crate) struct RemoteOptions {
    /// How often each is asked whether it is there, and the longest wait after a failure
    #[arg(long = "remote-probe-period", value_name = "DURATION", default_value = "30s", value_parser = duration::parse_positive)]
    pub(crate) probe_period: Duration,

    /// How long one may take over that, or over a first list
    #[arg(long = "remote-timeout", value_name = "DURATION", default_value = "15s", value_parser = duration::parse_positive)]
    pub(crate) timeout: Duration,
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Leader election")]
pub(crate) struct ElectionOptions {
    /// Work only while holding the Lease
    #[arg(id = "leader-elect", long = "leader-elect", switch(true))]
    pub(crate) enabled: bool,

    /// How long a standby waits for a silent leader
    #[arg(long = "leader-elect-lease-duration", value_name = "DURATION", default_value = "15s", value_parser = duration::parse_positive)]
    pub(crate) lease_duration: Duration,

    /// How long the leader goes on without a renewal
    #[arg(long = "leader-elect-renew-deadline", value_name = "DURATION", default_value = "10s", value_parser = duration::parse_positive)]
    pub(crate) renew_deadline: Duration,

    /// The time between renewals
    #[arg(long = "leader-elect-retry-period", value_name = "DURATION", default_value = "2s", value_parser = duration::parse_positive)]
    pub(crate) retry_period: Duration,

    /// The Lease's name [default: the instance]
    #[arg(long = "leader-elect-resource-name", value_name = "NAME", value_parser = object_name)]
    pub(crate) resource_name: Option<String>,
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Webhook server")]
pub(crate) struct WebhookOptions {
    /// Where to serve webhooks, over TLS; 0 is off
    #[arg(long = "webhook-bind-address", value_name = "ADDRESS", default_value = ":9443", value_parser = bind_address)]
    pub(crate) bind_address: BindAddress,

    /// How the API server reaches this process from outside the cluster [default: Service INSTANCE-webhook]
    #[arg(long = "webhook-url", value_name = "URL", value_parser = https_url)]
    pub(crate) url: Option<http::Uri>,

    /// A folder with tls.crt, tls.key and ca.crt, re-read when they change [default: issue, store and renew our own]
    #[arg(long = "webhook-cert-path", value_name = "FOLDER")]
    pub(crate) cert_path: Option<PathBuf>,

    /// The lifetime of the certificates that we issue
    #[arg(long = "webhook-cert-validity", value_name = "DURATION", default_value = "8760h", value_parser = validity)]
    pub(crate) cert_validity: Duration,

    /// Create our webhook configurations, rather than only fill those that the chart made
    #[arg(id = "webhook-create-configurations", long = "webhook-create-configurations", switch(true))]
    pub(crate) create_configurations: bool,

    /// How long webhooks are still served after SIGTERM [default: 5s in a pod, else 0s]
    #[arg(long = "webhook-shutdown-delay", value_name = "DURATION", value_parser = duration::parse)]
    pub(crate) shutdown_delay: Option<Duration>,
}

impl ElectionOptions {
    /// Without these margins two replicas could lead at once.
    pub(crate) fn check(&self) -> Result<(), String> {
        let Self { lease_duration, renew_deadline, retry_period, .. } = *self;
        if lease_duration <= renew_deadline {
            return Err(format!(
                "--leader-elect-lease-duration ({lease_duration:?}) must be longer than \
                 --leader-elect-renew-deadline ({renew_deadline:?})"
            ));
        }
        if renew_deadline <= retry_period.mul_f64(1.2) {
            return Err(format!(
                "--leader-elect-renew-deadline ({renew_deadline:?}) must be over 1.2 times \
                 --leader-elect-retry-period ({retry_period:?})"
            ));
        }
        Ok(())
    }
}

/// For `#[arg(switch(default))]`.
pub trait Switch {
    /// Makes a flag read as `--flag`, `--flag=false` or a variable, as in other Kubernetes components.
    fn switch(self, default: bool) -> Self;
}

impl Switch for Arg {
    fn switch(self, default: bool) -> Self {
        self.value_name("BOOL")
            .default_value(default.to_string())
            .num_args(0..=1)
            .default_missing_value("true")
            .action(ArgAction::Set)
            .value_parser(BoolishValueParser::new())
            .hide_possible_values(true)
    }
}

/// Where a server listens.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum BindAddress {
    /// Nowhere.
    Off,
    /// On this port of every address, IPv4 and IPv6.
    Port(u16),
    /// On one address.
    Socket(SocketAddr),
}

fn bind_address(text: &str) -> Result<BindAddress, String> {
    let address = match text.strip_prefix(':') {
        _ if text == "0" => Some(BindAddress::Off),
        Some(port) => port.parse().ok().map(BindAddress::Port),
        None => text.to_socket_addrs().ok().and_then(|mut found| found.next()).map(BindAddress::Socket),
    };
    address.ok_or_else(|| "expected :PORT, HOST:PORT, or 0 for off".to_owned())
}

/// The value of `--webhook-url`.
pub fn https_url(text: &str) -> Result<http::Uri, String> {
    let is_usable = |url: &http::Uri| {
        let plain = url.authority().is_some_and(|authority| !authority.as_str().contains('@'));
        plain && url.scheme_str() == Some("https") && url.query().is_none()
    };
    text.parse().ok().filter(is_usable).ok_or_else(|| "expected https://HOST[:PORT]".to_owned())
}

/// The value of a flag that gives a certificate's lifetime.
pub fn validity(text: &str) -> Result<Duration, String> {
    let validity = duration::parse(text).map_err(|error| error.to_string())?;
    let allowed = Duration::from_secs(3)..=Duration::from_secs(87_600 * 3600);
    Some(validity)
        .filter(|validity| allowed.contains(validity))
        .ok_or_else(|| "must be from 3s to 87600h".to_owned())
}

/// Reads the name of a namespace.
pub fn namespace_name(text: &str) -> Result<String, String> {
    let rule = "expected a namespace: up to 63 lower-case letters, digits and '-'";
    Some(text.to_owned()).filter(|text| is_dns_label(text)).ok_or_else(|| rule.to_owned())
}

/// One item of a comma-separated list of namespaces, which people write with spaces or leave empty.
pub fn listed_namespace(text: &str) -> Result<String, String> {
    if text.trim().is_empty() { Ok(String::new()) } else { namespace_name(text.trim()) }
}

/// One item of a guard's list. An empty one, as from an unset variable, must not turn the guard off.
pub fn allowed_namespace(text: &str) -> Result<String, String> {
    if text.trim().is_empty() {
        return Err("a name is empty; to allow every namespace, leave the flag out".to_owned());
    }
    namespace_name(text.trim())
}

pub(crate) fn object_name(text: &str) -> Result<String, String> {
    let rule = "expected a name of lower-case letters, digits, '-' and '.'";
    Some(text.to_owned())
        .filter(|text| text.len() <= 200 && text.split('.').all(is_dns_label))
        .ok_or_else(|| rule.to_owned())
}

/// The value of a flag that names an object as `NAMESPACE/NAME`, or as `NAME` with an empty namespace.
pub fn object_key(text: &str) -> Result<Key, String> {
    Ok(match text.trim().split_once('/') {
        Some((namespace, name)) => Key::new(&namespace_name(namespace)?, &object_name(name)?),
        None => Key::new("", &object_name(text.trim())?),
    })
}

/// The value of a `--<controller>-concurrency` flag.
pub fn concurrency(text: &str) -> Result<usize, String> {
    text.parse()
        .ok()
        .filter(|n| (1..=1000).contains(n))
        .ok_or_else(|| "expected a number from 1 to 1000".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bind_addresses_read_as_in_other_controllers() {
        assert_eq!(bind_address("0"), Ok(BindAddress::Off));
        assert_eq!(bind_address(":8080"), Ok(BindAddress::Port(8080)));
        assert_eq!(bind_address("[::1]:80"), Ok(BindAddress::Socket("[::1]:80".parse().unwrap())));
        for text in ["", "8080", ":", ":99999", "127.0.0.1"] {
            assert!(bind_address(text).is_err(), "{text}");
        }
    }
}
