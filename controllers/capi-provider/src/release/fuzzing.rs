//! Harnesses for `fuzz/`. None of them opens a connection.

use fleetwright_runtime::fuzzing::{Harness, parts, utf8};
use http::{HeaderMap, HeaderName};
use jiff::Timestamp;
use semver::Version;

use super::{
    files::Files,
    headers,
    metadata::Metadata,
    oci::Artifact,
    proxy::Proxies,
    source::Source,
    url::{Url, decode, encode},
};
use crate::provider::Type;

pub(crate) const HARNESSES: &[Harness] = &[URLS, SOURCES, HEADERS, NO_PROXY, METADATA];

const URLS: Harness = Harness {
    name: "urls",
    seeds: &[b"https://me:p%40@a.test:81/x/y?q=1#f@@../z?r", b"http://[::1]/@@//b.test/./c"],
    check: |input| {
        let [text, reference] = parts(input)?;
        assert_eq!(decode(&encode(text)), text.as_bytes());
        let url = Url::parse(text)?;
        assert!(Url::parse_with_login(&url.expose()) == Some((url.clone(), None)));
        let next = url.follow(reference)?;
        // A credential is for one origin.
        assert!(next.origin == url.origin || reference.contains(':') || reference.starts_with("//"));
        assert!(next.path.starts_with('/') && !next.path.split('/').any(|segment| segment == ".."));
        Some(())
    },
};

const SOURCES: Harness = Harness {
    name: "release-sources",
    seeds: &[
        b"https://github.com/o/r/releases/download/v1.2.3%2Bk/c.yaml",
        b"https://u:p@a.test/b/latest/c.yaml",
        b"oci://r.test:5000/a/b:v1.0.0_k",
    ],
    check: |input| {
        let text = utf8(input).filter(|text| !text.to_ascii_lowercase().contains("hush"))?;
        let with_password = text.replacen("://", "://u:hush@", 1);
        let shown = Source::of_url(&with_password).map_or_else(|fault| fault.message, |it| it.identity());
        assert!(!shown.contains("u:hush@") || Url::parse(text).is_none() || text.contains('%'));
        let artifact = Artifact::parse(text, Type::CORE, "a").map(Source::Oci);
        let version = Source::of_url(text).or(artifact).ok()?.version();
        assert!(version.is_none() || text.contains(|c: char| c.is_ascii_digit()));
        Some(())
    },
};

const HEADERS: Harness = Harness {
    name: "http-headers",
    seeds: &[br#"retry-after: Wed, 18 May 2033 03:34:00 GMT
date: Wed, 18 May 2033 03:33:00 GMT
ratelimit-remaining: 0
ratelimit-reset: 2000000030
link: <a?p=1>; rel="prev", <b>; rel="next"
www-authenticate: Basic realm="a \"b\"", Bearer realm="c",scope=d"#],
    check: |input| {
        let text = utf8(input)?;
        let fields = text.lines().filter_map(|line| line.split_once(": "));
        let read =
            |(name, value): (&str, &str)| Some((name.parse::<HeaderName>().ok()?, value.parse().ok()?));
        let headers: HeaderMap = fields.filter_map(read).collect();
        let pause = headers::pause(429, &headers, b"", Timestamp::UNIX_EPOCH);
        assert!(pause.is_some_and(|pause| (1..=3600).contains(&pause.as_secs())));
        let next = headers::next_page(&headers).inspect(|next| assert!(text.contains(&format!("{next}>"))));
        let challenge = headers::challenge(&headers, "Bearer")?;
        assert!(challenge.keys().all(|name| !name.contains(|c: char| c == ' ' || c.is_ascii_uppercase())));
        next.map(drop)
    },
};

const NO_PROXY: Harness = Harness {
    name: "no-proxy",
    seeds: &[b"*.a.test:443,192.0.2.0/25@@x.a.test", b"2001:db8::/32@@[2001:db8::1]:81"],
    check: |input| {
        let [exceptions, host] = parts(input)?;
        let origin = Url::parse(&format!("https://{host}"))?.origin;
        let is_direct = |exceptions: &str| {
            let setting = |name: &str| match name {
                "NO_PROXY" => Some(exceptions.to_owned()),
                "HTTPS_PROXY" => Some("proxy.test:1".to_owned()),
                _ => None,
            };
            matches!(Proxies::new(setting).to(&origin), Ok(None))
        };
        assert!(is_direct(&format!("{exceptions},*")));
        assert_eq!(is_direct(exceptions), exceptions.split(',').any(is_direct));
        is_direct(exceptions).then_some(())
    },
};

const METADATA: Harness = Harness {
    name: "release-metadata",
    seeds: &[
        b"\xef\xbb\xbfkind: Metadata\r\nreleaseSeries:\r\n- {major: 1, minor: 2, contract: v1beta2}\r\n",
    ],
    check: |input| {
        let files = Files::new(input.to_vec(), input.to_vec()).ok()?;
        let again = Files::new(files.metadata.clone().into(), files.components.clone().into());
        assert_eq!(again.as_ref(), Ok(&files));
        let metadata = Metadata::parse(&files.metadata).ok()?;
        let (major, minor) = metadata.current_series()?;
        let contract = metadata.contract(&Version::new(major, minor, 0));
        assert!(!contract.is_err_and(|fault| fault.message.contains("in no release series of")));
        Some(())
    },
};
