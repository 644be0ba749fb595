//! `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, as Kubernetes' own programs read them.
//!
//! ureq would use one proxy for both schemes, and knows neither subdomains nor networks in `NO_PROXY`.

use std::net::IpAddr;

use ipnet::IpNet;
use ureq::{Proxy, ProxyProtocol};

use super::url::Origin;

pub(super) struct Proxies {
    https: Setting,
    http: Setting,
    exceptions: String,
}

/// The error names a variable that cannot be used. It fails only the downloads that need it.
type Setting = Result<Option<Proxy>, &'static str>;

impl Proxies {
    pub(super) fn new(environment: impl Fn(&str) -> Option<String>) -> Self {
        let read = |name: &str| {
            let spellings = [name.to_owned(), name.to_ascii_lowercase()];
            spellings.iter().filter_map(|name| environment(name)).find(|value| !value.trim().is_empty())
        };
        let is_http = |proxy: &Proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
        let proxy =
            |name| read(name).map(|url| Proxy::new(url.trim()).ok().filter(is_http).ok_or(name)).transpose();
        let exceptions = read("NO_PROXY").unwrap_or_default().to_ascii_lowercase();
        Self { https: proxy("HTTPS_PROXY"), http: proxy("HTTP_PROXY"), exceptions }
    }

    pub(super) fn to(&self, origin: &Origin) -> Setting {
        let is_local = origin.host == "localhost" || address(&origin.host).is_some_and(|it| it.is_loopback());
        if is_local || self.exceptions.split(',').any(|exception| covers(exception.trim(), origin)) {
            return Ok(None);
        }
        if origin.is_secure { self.https.clone() } else { self.http.clone() }
    }
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_start_matches('[').trim_end_matches(']').parse().ok()
}

fn covers(exception: &str, origin: &Origin) -> bool {
    if let Some((network, length)) = exception.split_once('/') {
        let network = address(network).zip(length.parse().ok()).and_then(|it| IpNet::new(it.0, it.1).ok());
        return network.zip(address(&origin.host)).is_some_and(|(network, host)| network.contains(&host));
    }
    let host = match exception.rsplit_once(':').filter(|_| address(exception).is_none()) {
        Some((host, port)) if port.parse() == Ok(origin.port) => host,
        Some(_) => return false,
        None => exception,
    };
    match (address(host), host.trim_start_matches('*')) {
        (Some(exact), _) => address(&origin.host) == Some(exact),
        (_, "") => host == "*",
        (_, suffix) if suffix.starts_with('.') => origin.host.ends_with(suffix),
        (_, domain) => origin.host.strip_suffix(domain).is_some_and(|it| it.is_empty() || it.ends_with('.')),
    }
}

#[cfg(test)]
mod tests {
    use super::{super::url::Url, *};

    fn proxy(environment: &[(&str, &str)], url: &str) -> Result<Option<String>, &'static str> {
        let read = |name: &str| environment.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
        Ok(Proxies::new(read).to(&Url::parse(url).unwrap().origin)?.map(|proxy| proxy.host().to_owned()))
    }

    #[test]
    fn each_scheme_has_its_own_proxy() {
        let both = [("HTTPS_PROXY", ""), ("https_proxy", "secure:1"), ("HTTP_PROXY", "http://u:p@plain:2")];
        assert_eq!(proxy(&both, "https://a.test"), Ok(Some("secure".into())));
        assert_eq!(proxy(&both, "http://a.test"), Ok(Some("plain".into())));
        assert_eq!(proxy(&both[2..], "https://a.test"), Ok(None));
        assert_eq!(proxy(&[("HTTPS_PROXY", "socks5://a:1")], "https://a.test"), Err("HTTPS_PROXY"));
    }

    #[test]
    fn exceptions_cover_domains_ports_and_networks() {
        for (exceptions, host, is_direct) in [
            ("", "a.test", false),
            ("", "localhost", true),
            ("", "[::1]", true),
            ("*", "a.test", true),
            ("b.test, A.test", "a.test", true),
            ("a.test", "x.a.test", true),
            ("a.test", "xa.test", false),
            (".a.test", "a.test", false),
            ("*.a.test", "x.a.test", true),
            ("a.test:443", "a.test", true),
            ("a.test:443", "a.test:8443", false),
            ("192.0.2.0/25", "192.0.2.127", true),
            ("192.0.2.0/25", "192.0.2.128", false),
            ("192.0.2.0/33", "192.0.2.0", false),
            ("::/0", "192.0.2.1", false),
            ("192.0.2.1", "192.0.2.1:5000", true),
            ("2001:db8::/32", "[2001:db8::1]", true),
            ("2001:db8::1", "[2001:db8:0::1]", true),
            ("[2001:db8::1]:1", "[2001:db8::1]", false),
        ] {
            let chosen =
                proxy(&[("HTTPS_PROXY", "p:1"), ("NO_PROXY", exceptions)], &format!("https://{host}"));
            assert_eq!(chosen.unwrap().is_none(), is_direct, "{exceptions} {host}");
        }
    }
}
