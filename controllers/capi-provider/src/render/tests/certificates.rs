use super::*;
use crate::render::trust;

const RELEASE: &str = "
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: issuer}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: one, namespace: old}
spec: {secretName: one-tls, dnsNames: [admit.old.svc, admit.old.svc.old.local], ipAddresses: [127.0.0.1]}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: two, namespace: old}
spec: {secretName: two-tls, commonName: convert}
---
{apiVersion: v1, kind: Secret, metadata: {name: one-tls}}
---
{apiVersion: v1, kind: Service, metadata: {name: admit}}
---
{apiVersion: v1, kind: Service, metadata: {name: convert}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: hooks, annotations: {cert-manager.io/inject-ca-from: old/one}}
webhooks:
- clientConfig: {caBundle: Cg==, service: {name: admit, namespace: old}}
- clientConfig: {url: 'https://127.0.0.1'}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: crd, annotations: {cert-manager.io/inject-ca-from: old/two}}
spec: {conversion: {webhook: {clientConfig: {service: {name: convert, namespace: old}}}}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: api, annotations: {cert-manager.io/inject-ca-from: old/foreign}}
spec: {service: {name: api, namespace: old}}
";

fn rendered(issuer: Issuer) -> Rendered {
    Case { issuer, ..Case::new(json!({})) }.render(&[RELEASE]).unwrap()
}

fn annotations(rendered: &Rendered, key: &str) -> Value {
    rendered.objects.iter().map(|it| it["metadata"]["annotations"][key].clone()).collect()
}

#[test]
fn for_cert_manager_everything_stays_and_points_at_the_new_namespace() {
    let rendered = rendered(Issuer::CertManager);
    assert_eq!(
        annotations(&rendered, "cert-manager.io/inject-ca-from"),
        json!([null, null, null, null, null, null, "new/one", "new/two", "new/foreign"])
    );
    assert_eq!(
        rendered.objects[6]["webhooks"],
        json!([
            {"clientConfig": {"service": {"name": "admit", "namespace": "new"}}},
            {"clientConfig": {"url": "https://127.0.0.1"}},
        ])
    );
    assert_eq!(rendered.certificates[0].names, ["admit.new.svc", "admit.new.svc.old.local", "127.0.0.1"]);
    assert_eq!(rendered.certificates[1].names, ["convert"]);
}

#[test]
fn for_rancher_each_service_names_its_own_secret() {
    let rendered = rendered(Issuer::Rancher);
    let (secret, source) = ("need-a-cert.cattle.io/secret-name", "cert-manager.io/inject-ca-from");
    assert_eq!(annotations(&rendered, secret), json!(["one-tls", "two-tls", null, null, null]));
    assert_eq!(annotations(&rendered, source), json!([null, null, null, null, "new/foreign"]));
}

#[test]
fn the_builtin_issuer_learns_who_must_trust_which_certificate() {
    let Rendered { mut objects, certificates } = rendered(Issuer::Builtin);
    let users: Vec<_> = certificates.iter().map(|it| (it.secret.as_str(), it.trusted_by.clone())).collect();
    assert_eq!(users, [("one-tls", vec![2]), ("two-tls", vec![3])]);
    objects.iter_mut().for_each(|object| trust(object, "ca"));
    let bundles: Vec<_> =
        objects.iter().map(|it| it.to_string().matches(r#""caBundle":"Y2E=""#).count()).collect();
    assert_eq!(bundles, [0, 0, 2, 1, 1]);
}

#[test]
fn certificates_that_cannot_be_issued_or_found_are_refused() {
    let case = Case::new(json!({}));
    case.fails(&[&RELEASE.replace("two-tls", "null")], "ComponentsCustomizationError", "no spec.secretName");
    case.fails(&[&RELEASE.replace("old/one", "one")], "ComponentsFetchError", "<namespace>/<name>");
}
