//! Harnesses for `fuzz/`.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use fleetwright_runtime::{
    cluster::Namespaces,
    fuzzing::{Harness, parts, utf8},
    token::SHORTEST_LIFETIME,
};

use super::{kubeconfig::Kubeconfig, order::Order, token::belongs_to};

pub(crate) const HARNESSES: &[Harness] = &[KUBECONFIGS, ORDERS, TOKENS];

const ORDERS: Harness = Harness {
    name: "token-annotations",
    seeds: &[br#"robot@@a@@1h@@{"a.example/b":"c"}@@2030-01-01T00:00:00Z"#],
    check: |input| {
        let values: [&str; 5] = parts(input)?;
        let keys = ["name", "namespace", "token-expiration-duration", "labels", "token-renew-timestamp"]
            .map(|key| format!("serviceaccount.resources.gardener.cloud/{key}"));
        let annotations = keys.into_iter().zip(values.map(str::to_owned)).collect();
        let order = Order::read(&annotations, &Namespaces::only(["a"])).ok()?;
        assert_eq!((order.account.namespace(), order.account.name()), ("a", values[0]));
        assert!(order.lifetime >= SHORTEST_LIFETIME && !values[0].contains(['/', ':', '%']));
        Some(())
    },
};

const KUBECONFIGS: Harness = Harness {
    name: "edited-kubeconfigs",
    seeds: &[
        b"current-context: a\ncontexts: [{name: a, context: {user: u}}]\nusers:\n- name: u\nx: ['on', 1.5]@@t",
        br#"{"contexts":[{}],"users":[{"user":{"token":"old"}}]}@@0x1"#,
    ],
    check: |input| {
        let [text, token] = parts(input)?;
        let mut kubeconfig = Kubeconfig::read(text.as_bytes()).ok()?;
        kubeconfig.set_token(token).ok()?;
        let written = kubeconfig.text();
        let read = Kubeconfig::read(written.as_bytes());
        assert!(read.is_ok_and(|read| read.token() == Ok(token)), "{written}");
        Some(())
    },
};

const TOKENS: Harness = Harness {
    name: "tokens",
    seeds: &[br#"{"kubernetes.io":{"serviceaccount":{"uid":"7"}}}"#],
    check: |input| {
        // As a token, and as the claims of one.
        let text = utf8(input)?;
        assert!(!belongs_to(text, "7") || text.contains('.'));
        let is_ours = belongs_to(&format!("e30.{}.", BASE64_URL_SAFE_NO_PAD.encode(text)), "7");
        assert!(!is_ours || text.contains('7'));
        is_ours.then_some(())
    },
};
