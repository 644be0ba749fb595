//! Finds the credentials that the operator gave this process.

use std::{
    env,
    path::{Path, PathBuf},
};

use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};
use secrecy::{ExposeSecret, SecretString};

use crate::text::root_cause;

/// Why no client could be made.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    /// Nothing says which cluster to use.
    #[error(
        "no kubeconfig found; pass --kubeconfig, set KUBECONFIG, create ~/.kube/config, \
         or run in a pod that has a ServiceAccount token"
    )]
    Missing,
    /// A kubeconfig file is absent or broken.
    #[error("cannot use kubeconfig {path:?}: {cause}")]
    File {
        /// The file, or the list of files.
        path: PathBuf,
        /// What is wrong and how to fix it.
        cause: String,
    },
    /// The pod's ServiceAccount is not mounted.
    #[error("cannot use the pod's ServiceAccount: {0}; mount its token, or pass --kubeconfig")]
    InCluster(String),
    /// The certificates, token or proxy are unusable.
    #[error("cannot set up a connection to {server}: {cause}; check its user and cluster in the kubeconfig")]
    Client {
        /// The server's URL.
        server: String,
        /// What is wrong.
        cause: String,
    },
}

/// Tries `path`, `$KUBECONFIG`, `~/.kube/config` and the pod's ServiceAccount. The first that is
/// named or present decides: falling through from a broken one could reach the wrong cluster.
pub(crate) async fn load_config(path: Option<&Path>, context: Option<&str>) -> Result<Config, ConfigError> {
    let listed = env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
    let in_home = env::home_dir().map(|home| home.join(".kube/config")).filter(|file| file.exists());
    let (source, read) = match (path, listed, in_home) {
        (Some(path), ..) => (path.to_owned(), Kubeconfig::read_from(path)),
        (_, Some(list), _) => (PathBuf::from(&list), read_merged(env::split_paths(&list).collect())),
        (_, _, Some(file)) => (file.clone(), Kubeconfig::read_from(file)),
        _ if context.is_none() && env::var_os("KUBERNETES_SERVICE_HOST").is_some() => {
            return Config::incluster().map_err(|error| ConfigError::InCluster(root_cause(&error)));
        }
        _ => return Err(ConfigError::Missing),
    };
    let failed = |error, contexts: &[String]| ConfigError::File {
        path: source.clone(),
        cause: explain(&error, contexts),
    };
    let kubeconfig = read.map_err(|error| failed(error, &[]))?;
    let contexts: Vec<String> = kubeconfig.contexts.iter().map(|context| context.name.clone()).collect();
    let options = KubeConfigOptions { context: context.map(str::to_owned), ..KubeConfigOptions::default() };
    let config = Config::from_custom_kubeconfig(kubeconfig, &options).await;
    let mut config = config.map_err(|error| failed(error, &contexts))?;
    config.auth_info.token = usable_token(config.auth_info.token.as_ref())
        .map_err(|cause| ConfigError::File { path: source.clone(), cause: cause.to_owned() })?;
    Ok(config)
}

/// A template that inserts a token's file leaves its line break, on which kube would panic.
pub(crate) fn usable_token(token: Option<&SecretString>) -> Result<Option<SecretString>, &'static str> {
    let token = token.map(|token| token.expose_secret().trim()).filter(|token| !token.is_empty());
    if token.is_some_and(|token| !token.bytes().all(|byte| byte.is_ascii_graphic())) {
        return Err("its token holds a space, a line break or a character that is not ASCII");
    }
    Ok(token.map(Into::into))
}

/// Like kubectl, skips the files that do not exist, unless none does.
fn read_merged(mut files: Vec<PathBuf>) -> Result<Kubeconfig, KubeconfigError> {
    if files.iter().any(|file| file.exists()) {
        files.retain(|file| file.exists());
    }
    files.iter().try_fold(Kubeconfig::default(), |merged, file| merged.merge(Kubeconfig::read_from(file)?))
}

pub(crate) fn explain(error: &KubeconfigError, contexts: &[String]) -> String {
    match error {
        KubeconfigError::ReadConfig(cause, _) => format!("{cause}; check the path"),
        // The parser's own message quotes the file, credentials included.
        KubeconfigError::Parse(cause) => {
            let place = cause.location().map(|at| format!(" at line {}", at.line())).unwrap_or_default();
            format!("it is malformed{place}; check it with `kubectl config view`")
        }
        KubeconfigError::CurrentContextNotSet | KubeconfigError::LoadContext(_) if contexts.is_empty() => {
            "it has no contexts; check it with `kubectl config view`".to_owned()
        }
        KubeconfigError::CurrentContextNotSet => {
            format!("it has no current context; pass --context with one of {contexts:?}")
        }
        KubeconfigError::LoadContext(name) => {
            format!("it has no context {name:?}; pass --context with one of {contexts:?}")
        }
        other => format!("{other}; check it with `kubectl config view`"),
    }
}
