//! The webhooks themselves, called as the API server calls them.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

#[test]
fn a_standby_answers_both_versions_of_a_review_and_explains_a_bad_one() {
    let hub = Hub::with_crds(&["bootstrap"]);
    let instance = hub.charted(BOOTSTRAP, json!({}));
    let leader = instance.start(&[]);
    eventually("it leads", || {
        leader.metrics().unwrap().sum("leader_election_master_status", &[]) == Some(1.0)
    });
    let standby = instance.start(&["--webhook-bind-address=127.0.0.1:0"]);
    let ca = BASE64_STANDARD.decode(instance.webhooks()[0]["clientConfig"]["caBundle"].as_str().unwrap());
    let access = hub.plane.user("caller", None).unwrap().via(standby.address("webhook").unwrap());
    let client = access.trusting(String::from_utf8(ca.unwrap()).unwrap()).client().unwrap();
    let path = "/validate-bootstrap-cluster-x-k8s-io-v1beta2-rke2config";
    let post = |body: &Value| client.request("POST", path, "application/json", body);
    let review = |version: &str, object: Value| {
        let request = json!({"uid": "1", "operation": "CREATE", "object": object});
        json!({"apiVersion": format!("admission.k8s.io/{version}"), "kind": "AdmissionReview", "request": request})
    };

    // The second is over the usual limit of 2 MiB for a request.
    for (version, padding) in [("v1beta1", 0), ("v1", 3 << 20)] {
        let request = review(version, faulty_config("default").annotated("padding", &"x".repeat(padding)));
        let answer = post(&request).unwrap();
        assert_eq!(answer["apiVersion"], request["apiVersion"]);
        let cause = &answer["response"]["status"]["details"]["causes"][0];
        assert_eq!(cause["field"], "spec.agentConfig.additionalUserData.config");
    }
    for malformed in [json!("text"), review("v2", config("default")), review("v1", json!(7))] {
        let ApiError { code, message } = post(&malformed).unwrap_err();
        assert!(code == 400 && message.contains("expected an AdmissionReview"), "{code}: {message}");
    }
    let counted = |code| {
        let labels = [("webhook", path), ("code", code)];
        standby.metrics().unwrap().sum("controller_runtime_webhook_requests_total", &labels)
    };
    assert_eq!([counted("200"), counted("400")], [Some(2.0), Some(3.0)]);
}
