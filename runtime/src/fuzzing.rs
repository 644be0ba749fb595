//! What a fuzzing harness is, and those of this crate. See `fuzz/`.

use std::{future::ready, sync::LazyLock, time::Duration};

use axum::body::{Body, to_bytes};
use futures::FutureExt;
use http::Request;
use k8s_openapi::ByteString;
use serde_json::{Value, json};
use tokio::{io::AsyncReadExt, runtime::Runtime};
use tower::ServiceExt;

use crate::{
    admission::{self, Answer, Phase, Webhook},
    client::Forwarded,
    conversion, duration, options, pem, plan, remote,
};

/// One parser, and what must hold for any input.
pub struct Harness {
    /// As `scripts/fuzz` takes it.
    pub name: &'static str,
    /// Inputs that are not refused.
    pub seeds: &'static [&'static [u8]],
    /// Panics on a finding. `None` if the input is refused.
    pub check: fn(&[u8]) -> Option<()>,
}

/// The input as text.
pub fn utf8(input: &[u8]) -> Option<&str> {
    str::from_utf8(input).ok()
}

/// Several texts in one input, with `@@` between them.
pub fn parts<const N: usize>(input: &[u8]) -> Option<[&str; N]> {
    utf8(input)?.splitn(N, "@@").collect::<Vec<_>>().try_into().ok()
}

/// Those of this crate.
pub const HARNESSES: &[Harness] = &[
    DURATIONS,
    FLAGS,
    PEM,
    PORT_FORWARD,
    ADMISSION_REVIEWS,
    CONVERSION_REVIEWS,
    plan::fuzzing::ADDRESSES,
    plan::fuzzing::FIELD_SELECTORS,
    remote::fuzzing::KUBECONFIGS,
];

const DURATIONS: Harness = Harness {
    name: "durations",
    seeds: &[b"1h30m", b"-0", b"1.5s250ms"],
    check: |input| {
        let read = duration::parse(utf8(input)?).ok()?;
        let seconds = read.as_secs();
        assert_eq!(duration::parse(&format!("{seconds}s")), Ok(Duration::from_secs(seconds)));
        assert_eq!(duration::parse_positive(utf8(input)?).is_ok(), !read.is_zero());
        Some(())
    },
};

const FLAGS: Harness = Harness {
    name: "flags",
    seeds: &[b"https://hub.example:6443/a@@fleet/a.b"],
    check: |input| {
        let [url, key] = parts(input)?;
        let url = options::https_url(url).ok().inspect(|url| {
            assert_eq!(options::https_url(&url.to_string()).as_ref(), Ok(url));
        });
        let key = options::object_key(key).ok()?;
        assert_eq!(options::object_key(&key.to_string()), Ok(key));
        url.map(drop)
    },
};

const PEM: Harness = Harness {
    name: "pem",
    // The least that parses as a certificate.
    seeds: &[b"\x30\x4b\x30\x3f\x02\x01\x01\x30\x05\x06\x03\x2b\x65\x70\x30\x00\
        \x30\x1e\x17\x0d300101000000Z\x17\x0d310101000000Z\x30\x00\
        \x30\x0f\x30\x05\x06\x03\x2b\x65\x70\x03\x06\x00abcde\x30\x05\x06\x03\x2b\x65\x70\x03\x01\x00"],
    check: |input| {
        // As a file, and as the content of one.
        let found = [pem::certificates(input), pem::certificates(pem::bundle(&[input]).as_bytes())].concat();
        assert_eq!(pem::certificates(pem::bundle(&found).replace('\n', "\r\n").as_bytes()), found);
        found.first().map(drop)
    },
};

const PORT_FORWARD: Harness = Harness {
    name: "port-forward",
    seeds: &[b"\x82\x03\0\x4b\x09\x82\x03\x01\x4b\x09\x89\0\x02\x02\0a\x80\x01b\x88\0"],
    check: |input| {
        let read_by = |size: usize| {
            let reading = async {
                let mut forwarded = Forwarded::over(tokio::io::join(input, tokio::io::sink())).await;
                let (mut data, mut buffer) = (Vec::new(), vec![0; size]);
                while let Ok(length @ 1..) = forwarded.read(&mut buffer).await {
                    data.extend_from_slice(&buffer[..length]);
                }
                data
            };
            reading.now_or_never()
        };
        let data = read_by(1);
        assert!(data.as_ref().is_some_and(|data| data.len() <= input.len()));
        assert_eq!(data, read_by(4096));
        data?.first().map(drop)
    },
};

const ADMISSION_REVIEWS: Harness = Harness {
    name: "admission-reviews",
    seeds: &[br#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"1",
        "operation":"UPDATE","object":{"a/b":[1,2],"c":{"~":null}},"oldObject":{"a/b":[2],"d":"e"}}}"#],
    check: |input| {
        let answer: Value = serde_json::from_slice(&undone(input)?).ok()?;
        let (response, mut review) = (&answer["response"], serde_json::from_slice::<Value>(input).ok()?);
        let request = review.get_mut("request")?;
        assert_eq!(&response["uid"], request.get("uid")?);
        let ByteString(patch) = serde_json::from_value(response["patch"].clone()).ok()?;
        let patch: json_patch::Patch = serde_json::from_slice(&patch).ok()?;
        assert!(json_patch::patch(&mut request["object"], &patch).is_ok());
        assert_eq!(request["object"], request["oldObject"]);
        Some(())
    },
};

/// The answer of a webhook that puts the old object back.
fn undone(review: &[u8]) -> Option<axum::body::Bytes> {
    static RUNTIME: LazyLock<Option<Runtime>> =
        LazyLock::new(|| tokio::runtime::Builder::new_current_thread().enable_time().build().ok());
    let runtime = RUNTIME.as_ref()?;
    let undo = |asked: admission::Request| ready(asked.old_object.map_or_else(Answer::allow, Answer::change));
    let webhook = Webhook::new(Phase::Mutating, "undo.example.com", "/", Vec::new(), undo);
    let routes = admission::routes([&webhook].into_iter(), runtime.handle());
    let request = Request::post("/").body(Body::from(review.to_vec())).ok()?;
    let response = runtime.block_on(routes.oneshot(request)).ok()?;
    assert!(!response.status().is_server_error());
    runtime.block_on(to_bytes(response.into_body(), usize::MAX)).ok()
}

const CONVERSION_REVIEWS: Harness = Harness {
    name: "conversion-reviews",
    seeds: &[br#"{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview",
        "request":{"uid":"1","desiredAPIVersion":"a/v2","objects":[{"apiVersion":"a/v1","kind":"A"}]}}"#],
    check: |input| {
        let answer: Value = serde_json::from_slice(&conversion::answer_with_no_kinds(input)?).ok()?;
        let review: Value = fleetwright_json::from_slice(input).ok()?;
        let (request, response) = (&review["request"], &answer["response"]);
        assert_eq!((&response["uid"], &response["convertedObjects"]), (request.get("uid")?, &json!([])));
        assert_eq!(response["result"]["status"] == "Success", request["objects"].get(0).is_none());
        Some(())
    },
};
