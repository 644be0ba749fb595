//! What servers say in headers: when to come back, where the next page is, and how to log in.

use std::{collections::BTreeMap, time::Duration};

use http::HeaderMap;
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};

/// What GitHub asks for when it names no time.
const USUAL_PAUSE: i64 = 60;
/// GitHub's window. A server that wants more is asked again.
const LONGEST_PAUSE: i64 = 3600;

pub(super) fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// How long to stay away, if the reply is a rate limit.
pub(super) fn pause(status: u16, headers: &HeaderMap, body: &[u8], now: Timestamp) -> Option<Duration> {
    let date = |text: &str| Some(DateTimeParser::new().parse_timestamp(text).ok()?.as_second());
    // The server's clock sets the end, so it also sets the start.
    let now = text(headers, "date").and_then(date).unwrap_or(now.as_second());
    let asked = text(headers, "retry-after").and_then(|it| it.parse().ok().or_else(|| Some(date(it)? - now)));
    let spent = ["x-ratelimit", "ratelimit"]
        .into_iter()
        .find(|family| text(headers, &format!("{family}-remaining")) == Some("0"));
    let reset = spent.and_then(|family| text(headers, &format!("{family}-reset"))?.parse::<i64>().ok());
    let is_limit = match status {
        429 => true,
        403 => asked.is_some() || spent.is_some() || String::from_utf8_lossy(body).contains("rate limit"),
        503 => asked.is_some(),
        _ => false,
    };
    // GitHub and GitLab give a Unix time, others a number of seconds.
    let reset = reset.map(|reset| if reset > 1_000_000_000 { reset.saturating_sub(now) } else { reset });
    let seconds = asked.or(reset).unwrap_or(USUAL_PAUSE).clamp(1, LONGEST_PAUSE);
    is_limit.then(|| Duration::from_secs(seconds.unsigned_abs()))
}

/// The target of the `Link` whose relation is `next`.
pub(super) fn next_page(headers: &HeaderMap) -> Option<&str> {
    let links = headers.get_all("link").iter().filter_map(|value| value.to_str().ok());
    let is_next = |parameter: &str| {
        let relations = parameter.trim().strip_prefix("rel=").unwrap_or("");
        relations.split(['"', ' ', ',']).any(|relation| relation == "next")
    };
    links
        .flat_map(|links| links.split('<'))
        .filter_map(|link| link.split_once('>'))
        .find_map(|(target, parameters)| parameters.split(';').any(is_next).then_some(target))
}

/// The parameters of the `WWW-Authenticate` challenge of `scheme`, by lower-case name.
pub(super) fn challenge(headers: &HeaderMap, scheme: &str) -> Option<BTreeMap<String, String>> {
    let (mut found, mut is_wanted) = (None, false);
    let values = headers.get_all("www-authenticate").iter().filter_map(|value| value.to_str().ok());
    for item in values.flat_map(list_items) {
        let (before, value) = item.split_once('=').map_or((item.as_str(), None), |it| (it.0, Some(it.1)));
        let mut words = before.split_whitespace();
        let name = value.and_then(|_| words.next_back());
        if let Some(started) = words.next() {
            is_wanted = found.is_none() && started.eq_ignore_ascii_case(scheme);
        }
        if is_wanted {
            let parameter = name.zip(value).map(|it| (it.0.to_ascii_lowercase(), it.1.trim().to_owned()));
            found.get_or_insert_with(BTreeMap::new).extend(parameter);
        }
    }
    found
}

/// Splits at the commas outside quotes, and removes the quoting.
fn list_items(list: &str) -> Vec<String> {
    let (mut items, mut item, mut is_quoted) = (Vec::new(), String::new(), false);
    let mut characters = list.chars();
    while let Some(character) = characters.next() {
        match character {
            '"' => is_quoted = !is_quoted,
            '\\' if is_quoted => item.extend(characters.next()),
            ',' if !is_quoted => items.push(std::mem::take(&mut item)),
            _ => item.push(character),
        }
    }
    items.push(item);
    items
}

#[cfg(test)]
mod tests {
    use http::HeaderName;

    use super::*;

    fn headers(lines: &str) -> HeaderMap {
        let fields = lines.lines().filter_map(|line| line.split_once(": "));
        fields.map(|(name, value)| (name.parse::<HeaderName>().unwrap(), value.parse().unwrap())).collect()
    }

    #[test]
    fn a_rate_limit_lasts_as_long_as_the_server_says() {
        let now: Timestamp = "2033-05-18T03:33:20Z".parse().unwrap();
        for (status, lines, body, seconds) in [
            (429, "", "", Some(60)),
            (429, "retry-after: 7", "", Some(7)),
            (429, "retry-after: -7", "", Some(1)),
            (429, "retry-after: 99999999999", "", Some(3600)),
            (503, "retry-after: Wed, 18 May 2033 03:34:00 GMT", "", Some(40)),
            (429, "ratelimit-remaining: 0\nratelimit-reset: 2000000030", "", Some(30)),
            (429, "ratelimit-remaining: 0\nratelimit-reset: 12", "", Some(12)),
            (403, "x-ratelimit-remaining: 0\nx-ratelimit-reset: 2000000900", "", Some(900)),
            (
                403,
                "x-ratelimit-remaining: 0\nx-ratelimit-reset: 2000000900\ndate: Wed, 18 May 2033 03:43:20 GMT",
                "",
                Some(300),
            ),
            (
                403,
                "x-ratelimit-remaining: 9\nx-ratelimit-reset: 2000000900",
                "a secondary rate limit",
                Some(60),
            ),
            (403, "x-ratelimit-remaining: 9\nx-ratelimit-reset: 2000000900", "Forbidden", None),
            (404, "x-ratelimit-remaining: 0", "", None),
            (503, "", "", None),
        ] {
            let pause = pause(status, &headers(lines), body.as_bytes(), now);
            assert_eq!(pause, seconds.map(Duration::from_secs), "{status} {lines}");
        }
    }

    #[test]
    fn the_next_page_is_found_among_the_links() {
        for (lines, expected) in [
            (r#"link: <a?p=1>; rel="prev", <a?p=3,4>; rel="next", <a?p=9>; rel="last""#, Some("a?p=3,4")),
            ("link: <a>; rel=first\nlink: </b>; title=x; rel=next", Some("/b")),
            (r#"link: <next>; rel="prev""#, None),
        ] {
            assert_eq!(next_page(&headers(lines)), expected, "{lines}");
        }
    }

    #[test]
    fn a_challenge_is_read_apart_from_its_neighbours() {
        let both = headers(
            r#"www-authenticate: Basic realm="a \"b\"", bearer Realm="https://t/?a=1",scope="r:x:pull,push""#,
        );
        let pairs = |scheme| challenge(&both, scheme).map(|it| format!("{it:?}"));
        assert_eq!(pairs("Bearer").unwrap(), r#"{"realm": "https://t/?a=1", "scope": "r:x:pull,push"}"#);
        assert_eq!(pairs("Basic").unwrap(), r#"{"realm": "a \"b\""}"#);
        assert_eq!(pairs("Digest"), None);
        assert_eq!(challenge(&headers("www-authenticate: Basic"), "Basic"), Some(BTreeMap::new()));
    }
}
