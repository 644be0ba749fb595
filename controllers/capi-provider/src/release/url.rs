//! HTTP URLs, which are printed without their query and never hold a password.

use std::fmt;

use http::Uri;

/// Whom a request goes to, and so whom a credential is for.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(super) struct Origin {
    pub(super) is_secure: bool,
    /// In lower case. An IPv6 address has its brackets.
    pub(super) host: String,
    pub(super) port: u16,
}

#[derive(Clone, PartialEq)]
pub(super) struct Url {
    pub(super) origin: Origin,
    /// Percent-encoded, and starting with `/`.
    pub(super) path: String,
    pub(super) query: Option<String>,
}

impl Url {
    pub(super) fn parse(text: &str) -> Option<Self> {
        Some(Self::parse_with_login(text)?.0)
    }

    /// Also gives the decoded `user:password` that came before the host.
    pub(super) fn parse_with_login(text: &str) -> Option<(Self, Option<Vec<u8>>)> {
        let uri: Uri = text.trim().parse().ok()?;
        let is_secure = match uri.scheme_str()?.to_ascii_lowercase().as_str() {
            "https" => true,
            "http" => false,
            _ => return None,
        };
        let authority = uri.authority()?.as_str();
        let (login, address) = authority.rsplit_once('@').map_or((None, authority), |it| (Some(it.0), it.1));
        let host = uri.host()?;
        // `Uri` pairs up brackets across the login too.
        let bare = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
        if bare.is_empty() || bare.contains(['[', ']']) {
            return None;
        }
        let port = match address.strip_prefix(host)? {
            "" => default_port(is_secure),
            port => port.strip_prefix(':')?.parse().ok()?,
        };
        let origin = Origin { is_secure, host: host.to_ascii_lowercase(), port };
        let login = login.map(|it| decode(&if it.contains(':') { it.to_owned() } else { format!("{it}:") }));
        Some((Self { origin, path: uri.path().to_owned(), query: uri.query().map(str::to_owned) }, login))
    }

    /// `path` is encoded, and has no leading `/`.
    pub(super) fn child(&self, path: &str) -> Self {
        Self { path: format!("{}/{path}", self.path.trim_end_matches('/')), ..self.clone() }
    }

    /// Adds to the query.
    pub(super) fn with(self, parameters: &[(&str, &str)]) -> Self {
        let before = self.query.as_ref().map(|query| format!("{query}&")).unwrap_or_default();
        Self { query: Some(before + &form(parameters)), ..self }
    }

    /// Resolves a `Location` or `Link`, which may be relative.
    pub(super) fn follow(&self, reference: &str) -> Option<Self> {
        let has_scheme = reference.split(['/', '?', '#']).next().is_some_and(|start| start.contains(':'));
        let base = match reference.as_bytes() {
            _ if has_scheme => String::new(),
            [b'/', b'/', ..] => format!("{}:", self.origin.scheme()),
            [b'/', ..] => self.origin.to_string(),
            [b'?', ..] => self.to_string(),
            _ => format!("{}{}/", self.origin, self.path.rsplit_once('/')?.0),
        };
        let url = Self::parse(&(base + reference))?;
        let mut segments = Vec::new();
        for segment in url.path.split('/').skip(1) {
            match segment {
                "." => {}
                ".." => drop(segments.pop()),
                _ => segments.push(segment),
            }
        }
        Some(Self { path: format!("/{}", segments.join("/")), ..url })
    }

    /// With the query, which may be a credential. Not for messages.
    pub(super) fn expose(&self) -> String {
        self.query.as_ref().map_or_else(|| self.to_string(), |query| format!("{self}?{query}"))
    }
}

impl Origin {
    fn scheme(&self) -> &'static str {
        if self.is_secure { "https" } else { "http" }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.scheme(), self.host)?;
        if self.port == default_port(self.is_secure) { Ok(()) } else { write!(f, ":{}", self.port) }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.origin, self.path)
    }
}

fn default_port(is_secure: bool) -> u16 {
    if is_secure { 443 } else { 80 }
}

/// Makes `text` one segment of a path, or one value of a query.
pub(super) fn encode(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    text.bytes().map(|it| if is_plain(it) { char::from(it).into() } else { format!("%{it:02X}") }).collect()
}

pub(super) fn decode(text: &str) -> Vec<u8> {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or(""));
    for piece in pieces {
        let digits = piece.get(..2).filter(|digits| digits.bytes().all(|it| it.is_ascii_hexdigit()));
        let byte = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(byte.unwrap_or(b'%'));
        bytes.extend(piece.bytes().skip(if byte.is_some() { 2 } else { 0 }));
    }
    bytes
}

pub(super) fn form(parameters: &[(&str, &str)]) -> String {
    parameters.iter().map(|(name, value)| format!("{name}={}", encode(value))).collect::<Vec<_>>().join("&")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_login_is_set_apart_and_the_query_is_not_printed() {
        let (url, login) = Url::parse_with_login("https://me:p%40ss%@Files.test:443/a?sig=1#top").unwrap();
        assert_eq!(url.to_string(), "https://files.test/a");
        assert_eq!(url.expose(), "https://files.test/a?sig=1");
        assert_eq!(login.unwrap(), b"me:p@ss%");
        assert_eq!(Url::parse("http://[::1]:81").unwrap().to_string(), "http://[::1]:81/");
    }

    #[test]
    fn only_http_urls_with_a_host_are_read() {
        for text in ["", "/a/b", "a.test/b", "file:///etc/x", "ftp://a.test/", "https://me:pass/word@a.test/"]
        {
            assert!(Url::parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn a_bracket_in_the_login_does_not_excuse_one_in_the_host() {
        for text in ["http://[::@0]/", "http://[@a.test]/", "http://a[b]/", "http://[]/"] {
            assert!(Url::parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn references_are_resolved_against_the_request() {
        let base = Url::parse("https://a.test/x/y/z?q=1").unwrap();
        for (reference, expected) in [
            ("http://me:pw@b.test:81/p?s=1", "http://b.test:81/p?s=1"),
            ("//b.test/p", "https://b.test/p"),
            ("/p/?next=https://c.test", "https://a.test/p/?next=https://c.test"),
            ("?page=2", "https://a.test/x/y/z?page=2"),
            ("p", "https://a.test/x/y/p"),
            ("./../../../p", "https://a.test/p"),
        ] {
            assert_eq!(base.follow(reference).unwrap().expose(), expected);
        }
        assert!(base.follow("file:///etc/passwd").is_none());
    }
}
