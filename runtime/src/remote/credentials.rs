//! Reads a kubeconfig that is data: it may run no program and read no file.
//!
//! kube would do both while it builds a client. So we hand it a new kubeconfig, into which only the
//! inline fields were copied.

use kube::{
    Config,
    config::{AuthInfo, Cluster, Context, KubeConfigOptions, Kubeconfig, KubeconfigError},
};

use crate::client::{explain_kubeconfig, usable_token};

/// The error says what is wrong, and quotes no credential.
pub(super) async fn read(stored: &[u8]) -> Result<Config, String> {
    let inline = parse(stored)?;
    let config =
        Config::from_custom_kubeconfig(inline, &KubeConfigOptions::default()).await.map_err(explain)?;
    let has_user = config.cluster_url.authority().is_some_and(|it| it.as_str().contains('@'));
    if config.cluster_url.scheme_str() != Some("https") || has_user || config.cluster_url.query().is_some() {
        return Err("its server must be https://HOST[:PORT][/PATH]".to_owned());
    }
    Ok(config)
}

/// Gives a kubeconfig of one cluster and one user.
pub(super) fn parse(stored: &[u8]) -> Result<Kubeconfig, String> {
    let text = str::from_utf8(stored).map_err(|_| "it is not UTF-8 text")?.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Err("it is missing or empty; put a kubeconfig there".to_owned());
    }
    fleetwright_json::check_yaml(text).map_err(|error| explain(KubeconfigError::Parse(error)))?;
    inline(Kubeconfig::from_yaml(text).map_err(explain)?)
}

fn explain(error: KubeconfigError) -> String {
    explain_kubeconfig(&error, &[])
}

fn inline(mut kubeconfig: Kubeconfig) -> Result<Kubeconfig, String> {
    let current = kubeconfig.current_context.take().filter(|name| !name.is_empty());
    let is_alone = kubeconfig.contexts.len() == 1;
    let chosen = |name: &String| current.as_ref().map_or(is_alone, |current| current == name);
    let mut context = (kubeconfig.contexts.into_iter().find(|context| chosen(&context.name)))
        .ok_or("its current-context names none of its contexts")?;
    let Context { cluster, user, .. } = context.context.take().unwrap_or_default();
    let mut server = (kubeconfig.clusters.into_iter().find(|it| it.name == cluster))
        .ok_or_else(|| format!("it has no cluster {cluster:?}"))?;
    let mut login = (kubeconfig.auth_infos.into_iter().find(|it| Some(&it.name) == user.as_ref()))
        .ok_or_else(|| format!("it has no user {:?}", user.as_deref().unwrap_or("")))?;
    let (place, auth) =
        (server.cluster.take().unwrap_or_default(), login.auth_info.take().unwrap_or_default());

    let is_set = |path: &Option<String>| path.as_ref().is_some_and(|path| !path.is_empty());
    let forbidden = [
        ("exec", auth.exec.is_some()),
        ("auth-provider", auth.auth_provider.is_some()),
        ("tokenFile", is_set(&auth.token_file)),
        ("client-certificate", is_set(&auth.client_certificate)),
        ("client-key", is_set(&auth.client_key)),
        ("certificate-authority", is_set(&place.certificate_authority)),
    ];
    if let Some((field, _)) = forbidden.iter().find(|(_, is_used)| *is_used) {
        return Err(format!(
            "it has {field}, but may run no program and read no file; give a token, or the fields that end in -data"
        ));
    }
    let token = usable_token(auth.token.as_ref())?;
    if token.is_none() && !is_set(&auth.client_certificate_data) && !is_set(&auth.username) {
        return Err("its user has no token and no client-certificate-data".to_owned());
    }
    server.cluster = Some(Cluster {
        server: place.server,
        certificate_authority_data: place.certificate_authority_data,
        insecure_skip_tls_verify: place.insecure_skip_tls_verify,
        tls_server_name: place.tls_server_name,
        proxy_url: place.proxy_url,
        ..Cluster::default()
    });
    login.auth_info = Some(AuthInfo {
        token,
        username: auth.username,
        password: auth.password,
        client_certificate_data: auth.client_certificate_data,
        client_key_data: auth.client_key_data,
        impersonate: auth.impersonate,
        impersonate_uid: auth.impersonate_uid,
        impersonate_groups: auth.impersonate_groups,
        impersonate_user_extra: auth.impersonate_user_extra,
        ..AuthInfo::default()
    });
    context.context = Some(Context { cluster, user, ..Context::default() });
    Ok(Kubeconfig {
        current_context: Some(context.name.clone()),
        contexts: vec![context],
        clusters: vec![server],
        auth_infos: vec![login],
        ..Kubeconfig::default()
    })
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    const PLAIN: &str = "\
apiVersion: v1
kind: Config
current-context: a
contexts: [{name: a, context: {cluster: c, user: u}}]
clusters:
- name: c
  cluster: {server: 'https://127.0.0.1:1/k8s'}
users:
- name: u
  user: {token: s3cret}
- name: unused
  user: {exec: {command: sh}}
";

    #[tokio::test]
    async fn a_kubeconfig_reads_the_same_however_it_was_saved() {
        for text in [
            PLAIN.to_owned(),
            format!("\u{feff}# saved on Windows\n---\n{PLAIN}").replace('\n', "\r\n"),
            format!("---\n---\n{PLAIN}---\n"),
            PLAIN.replace("current-context: a", "current-context: ''"),
            PLAIN.replace("{token: s3cret}", "\n    token: |\n      s3cret"),
        ] {
            let config = read(text.as_bytes()).await.unwrap_or_else(|why| panic!("{why}: {text}"));
            assert_eq!(config.cluster_url, "https://127.0.0.1:1/k8s");
            assert_eq!(config.auth_info.token.unwrap().expose_secret(), "s3cret");
        }
    }

    #[tokio::test]
    async fn a_proxy_that_cannot_be_used_is_not_quoted() {
        let text = PLAIN.replace("{server", "{proxy-url: 'socks5://me:s3cret@127.0.0.1:1', server");
        let config = read(text.as_bytes()).await.unwrap();
        let why = crate::cluster::Cluster::connect_remote(&config.into(), Default::default())
            .err()
            .unwrap()
            .to_string();
        assert!(why.contains("proxy") && !why.contains("s3cret"), "{why}");
    }

    #[tokio::test]
    async fn what_is_refused_is_named_and_no_credential_is_quoted() {
        for (from, to, named) in [
            ("token: s3cret", "exec: {command: s3cret}", "exec"),
            ("token: s3cret", "auth-provider: {name: gcp, config: {cmd-path: s3cret}}", "auth-provider"),
            ("token: s3cret", "token: s3cret, tokenFile: /t", "tokenFile"),
            ("token: s3cret", "client-certificate: /c", "client-certificate"),
            ("token: s3cret", "client-key: /k", "client-key"),
            ("{server", "{certificate-authority: /ca, server", "certificate-authority"),
            ("https://", "http://", "https://HOST"),
            ("https://", "https://u:s3cret@", "https://HOST"),
            ("token: s3cret", "token: [s3cret", "malformed"),
            ("token: s3cret", "token: \"s3cret\\nmore\"", "line break"),
            ("token: s3cret", "token: ''", "no token"),
            ("token: s3cret", "token: s3cret, a: {$serde_json::private::RawValue: '1'}", "malformed"),
            ("current-context: a", "current-context: b", "current-context"),
            ("user: u}", "user: v}", "no user \"v\""),
            (PLAIN, " \n", "empty"),
        ] {
            let why = read(PLAIN.replace(from, to).as_bytes()).await.err().unwrap();
            assert!(why.contains(named) && !why.contains("s3cret"), "{to}: {why}");
        }
    }
}
