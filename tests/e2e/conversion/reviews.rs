//! The webhook itself, called as the API server calls it.

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::ApiError;

use super::*;

#[test]
fn a_standby_answers_both_versions_of_a_review_and_explains_a_bad_one() {
    let hub = Hub::with_our_crds();
    let instance = hub.instance();
    let leader = instance.start(&[]);
    until(&leader, "running");
    let standby = instance.start(&["--webhook-bind-address=127.0.0.1:0"]);
    let ca = BASE64_STANDARD.decode(address(&hub.converted_crds()[0])["caBundle"].as_str().unwrap()).unwrap();
    let access = hub.plane.user("caller", None).unwrap().via(standby.address("webhook").unwrap());
    let client = access.trusting(String::from_utf8(ca).unwrap()).client().unwrap();
    let post = |body: &Value| client.request("POST", "/convert", "application/json", body);
    let review = |version: &str, desired: &str, objects: Vec<Value>| {
        let request = json!({"uid": "1", "desiredAPIVersion": desired, "objects": objects});
        json!({"apiVersion": format!("apiextensions.k8s.io/{version}"), "kind": "ConversionReview", "request": request})
    };

    // The second is over the usual limit of 2 MiB for a request.
    let padded = old_installation().annotated("padding", &"x".repeat(6000));
    for (version, count) in [("v1beta1", 1), ("v1", 500)] {
        let request = review(version, BETA, vec![padded.clone(); count]);
        let answer = post(&request).unwrap();
        assert_eq!(answer["apiVersion"], request["apiVersion"]);
        let converted = padded.with(json!({"apiVersion": BETA, "spec": {"installNamespace": null}}));
        let objects = vec![converted.annotated(INSTALL_NAMESPACE, "x"); count];
        assert!(
            answer["response"]
                == json!({"uid": "1", "result": {"status": "Success"}, "convertedObjects": objects})
        );
    }

    for (desired, object, why) in [
        ("addon.open-cluster-management.io/v9", old_addon(), "/v9"),
        (BETA, json!({"apiVersion": "v1", "kind": "Pod"}), "\"Pod\""),
        (BETA, json!(7), "no enabled controller"),
    ] {
        let result = &post(&review("v1", desired, vec![object])).unwrap()["response"]["result"];
        assert_eq!(result["status"], "Failure");
        assert_mentions(result["message"].as_str().unwrap(), &[why]);
    }
    for malformed in
        [Value::Null, json!("text"), json!({"kind": "ConversionReview"}), review("v2", BETA, vec![])]
    {
        let ApiError { code, message } = post(&malformed).unwrap_err();
        assert!(code == 400 && message.contains("expected a ConversionReview"), "{code}: {message}");
    }
}
