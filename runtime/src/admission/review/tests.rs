use super::*;

fn review(version: &str, object: Value) -> Value {
    let kind = json!({ "group": "example.com", "version": "v1", "kind": "Toy" });
    let request = json!({ "uid": "7", "operation": "CREATE", "kind": kind, "name": "top", "object": object });
    json!({ "apiVersion": format!("admission.k8s.io/{version}"), "kind": "AdmissionReview", "request": request })
}

fn webhook(phase: Phase, handler: fn(Request) -> Answer) -> Webhook {
    Webhook::new(phase, "toy.example.com", "/toy", Vec::new(), move |request| {
        std::future::ready(handler(request))
    })
}

async fn post(webhook: &Webhook, body: impl ToString) -> Result<Value, Refusal> {
    let state = State((Arc::new(webhook.clone()), Handle::current()));
    let response = serve(state, body.to_string().into()).await?;
    Ok(serde_json::from_slice(&axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap())
        .unwrap())
}

#[tokio::test]
async fn a_changed_object_becomes_a_patch_of_only_the_differences_and_an_unchanged_one_none() {
    let webhook = webhook(Phase::Mutating, |Request { mut object, .. }| {
        object["spec"]["a/b"] = json!(1);
        object["spec"]["list"] = json!(["first", "second"]);
        Answer::change(object)
    });
    for (version, padding) in [("v1", 0), ("v1beta1", SMALL_BODY)] {
        let mut object = json!({ "spec": { "list": ["first"], "unknown": [1.5, "x".repeat(padding)] } });
        let mut answer = post(&webhook, review(version, object.clone())).await.unwrap();

        assert_eq!(answer["apiVersion"], format!("admission.k8s.io/{version}"));
        assert_eq!(answer["response"]["patchType"], "JSONPatch");
        let ByteString(patch) = serde_json::from_value(answer["response"]["patch"].take()).unwrap();
        let patch: json_patch::Patch = serde_json::from_slice(&patch).unwrap();
        let mut paths: Vec<_> = patch.iter().map(|step| step.path().as_str()).collect();
        paths.sort_unstable();
        assert_eq!(paths, ["/spec/a~1b", "/spec/list/1"]);

        json_patch::patch(&mut object, &patch).unwrap();
        let again = post(&webhook, review(version, object)).await.unwrap();
        assert_eq!(again["response"], json!({ "uid": "7", "allowed": true }));
    }
}

#[tokio::test]
async fn the_handler_sees_the_whole_request_and_may_deny_it() {
    let webhook = webhook(Phase::Validating, |request| {
        let Request { operation, namespace, subresource, dry_run, object, old_object } = request;
        Answer::deny(format!(
            "{operation:?} {namespace} {subresource} {dry_run} {object} {}",
            json!(old_object)
        ))
    });
    let mut review = review("v1", Value::Null);
    let more = json!({
        "operation": "DELETE", "namespace": "n", "subResource": "s", "dryRun": true, "oldObject": { "a": 1 },
    });
    json_patch::merge(&mut review["request"], &more);

    let status = json!({ "code": 403, "reason": "Forbidden", "message": r#"Delete n s true null {"a":1}"# });
    let answer = post(&webhook, review).await.unwrap();
    assert_eq!(answer["response"], json!({ "uid": "7", "allowed": false, "status": status }));
}

#[tokio::test]
async fn causes_make_an_invalid_status_and_warnings_stay_one_line() {
    let webhook = webhook(Phase::Validating, |_| {
        let cause = Cause { field: "spec.size".into(), message: "is too large".into() };
        Answer::unless(vec![cause]).warn(["two\nlines\u{1b}".to_owned()])
    });
    let response = &post(&webhook, review("v1", json!({}))).await.unwrap()["response"];

    let cause = json!({ "reason": "FieldValueInvalid", "field": "spec.size", "message": "is too large" });
    let status = json!({
        "code": 422,
        "reason": "Invalid",
        "message": "Toy \"top\" is invalid: spec.size: is too large",
        "details": { "group": "example.com", "kind": "Toy", "name": "top", "causes": [cause] },
    });
    assert_eq!((&response["allowed"], &response["status"]), (&json!(false), &status));
    let warning = response["warnings"][0].as_str().unwrap();
    assert!(warning.contains("lines") && !warning.contains(char::is_control), "{warning:?}");
}

#[tokio::test]
async fn a_malformed_or_oversized_review_is_refused_with_the_reason() {
    let webhook = webhook(Phase::Validating, |_| Answer::allow());
    let deep = format!("{{\"a\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    for (body, code, why) in [
        (String::new(), 400, "expected an AdmissionReview"),
        (
            json!({ "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview" }).to_string(),
            400,
            "request",
        ),
        (review("v2", json!({})).to_string(), 400, "admission.k8s.io/v2"),
        (review("v1", json!("text")).to_string(), 400, "no object"),
        (review("v1", json!("deep")).to_string().replace("\"deep\"", &deep), 400, "recursion"),
        (" ".repeat((8 << 20) + 1), 413, "over 8 MiB"),
    ] {
        let (answered, message) = post(&webhook, body).await.unwrap_err();
        assert!(answered == code && message.contains(why), "{answered}: {message}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_panics_hangs_or_oversteps_fails_only_its_request() {
    let picky = webhook(Phase::Validating, |request| {
        assert!(request.object["fine"] == true);
        Answer::allow()
    });
    let hung = Webhook::new(Phase::Mutating, "", "/", Vec::new(), |_| std::future::pending());
    let changing = webhook(Phase::Validating, |_| Answer::change(json!({})));
    for (webhook, code) in [(&picky, 500), (&hung, 504), (&changing, 500)] {
        assert_eq!(post(webhook, review("v1", json!({}))).await.unwrap_err().0, code);
    }
    assert_eq!(
        post(&picky, review("v1", json!({ "fine": true }))).await.unwrap()["response"]["allowed"],
        true
    );
}

#[tokio::test]
async fn an_object_with_the_reserved_key_is_refused_unread() {
    let webhook = webhook(Phase::Mutating, |_| Answer::allow());
    let object = json!({ "metadata": { "annotations": { fleetwright_json::RESERVED_KEY: "{}" } } });
    let (code, why) = post(&webhook, review("v1", object)).await.unwrap_err();
    assert!(code == StatusCode::BAD_REQUEST && why.contains("is reserved"), "{code} {why}");
}
