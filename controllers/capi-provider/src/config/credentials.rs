//! Turns a Rancher cloud credential into the variables that a provider reads.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use fleetwright_apply::json::{annotation, text};
use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, Resource},
    verdict::Verdict,
};
use serde_json::Value;

use super::{
    secret,
    variables::{Wish, Wishes},
};
use crate::{
    inputs::Scope,
    provider::{Fault, Provider},
};

pub(super) const SOURCE_MISSING: &str = "RancherCredentialSourceMissing";
const CONDITION: &str = "RancherCredentialsSecretMapped";
pub(crate) const RANCHER_NAMESPACE: &str = "cattle-global-data";

struct Cloud {
    provider: &'static str,
    /// As Rancher annotates its credentials.
    driver: &'static str,
    /// What comes before a field's name in its key. The first is the usual one.
    prefixes: &'static [&'static str],
    variables: &'static [(&'static str, Recipe)],
}

enum Recipe {
    Plain(&'static str),
    Base64(&'static str),
    /// An AWS credentials file, in base64.
    AwsProfile,
}

use Recipe::{AwsProfile, Base64, Plain};

const CLOUDS: [Cloud; 5] = [
    Cloud {
        provider: "aws",
        driver: "aws",
        prefixes: &["amazonec2credentialConfig-"],
        variables: &[
            ("AWS_ACCESS_KEY_ID", Plain("accessKey")),
            ("AWS_SECRET_ACCESS_KEY", Plain("secretKey")),
            ("AWS_REGION", Plain("defaultRegion")),
            ("AWS_B64ENCODED_CREDENTIALS", AwsProfile),
        ],
    },
    Cloud {
        provider: "azure",
        driver: "azure",
        prefixes: &["azurecredentialConfig-"],
        variables: &[
            ("AZURE_SUBSCRIPTION_ID", Plain("subscriptionId")),
            ("AZURE_SUBSCRIPTION_ID_B64", Base64("subscriptionId")),
            ("AZURE_CLIENT_ID", Plain("clientId")),
            ("AZURE_CLIENT_ID_B64", Base64("clientId")),
            ("AZURE_CLIENT_SECRET", Plain("clientSecret")),
            ("AZURE_CLIENT_SECRET_B64", Base64("clientSecret")),
            ("AZURE_TENANT_ID", Plain("tenantId")),
            ("AZURE_TENANT_ID_B64", Base64("tenantId")),
        ],
    },
    Cloud {
        provider: "digitalocean",
        driver: "digitalocean",
        prefixes: &["digitaloceancredentialConfig-"],
        variables: &[
            ("DIGITALOCEAN_ACCESS_TOKEN", Plain("accessToken")),
            ("DO_B64ENCODED_CREDENTIALS", Base64("accessToken")),
        ],
    },
    Cloud {
        provider: "gcp",
        driver: "gcp",
        prefixes: &["googlecredentialConfig-"],
        variables: &[("GCP_B64ENCODED_CREDENTIALS", Base64("authEncodedJson"))],
    },
    Cloud {
        provider: "vsphere",
        driver: "vmwarevsphere",
        // Older Turtles read the second, so Secrets were written to suit it.
        prefixes: &["vmwarevspherecredentialConfig-", "vmwarevsphere-"],
        variables: &[("VSPHERE_USERNAME", Plain("username")), ("VSPHERE_PASSWORD", Plain("password"))],
    },
];

/// Adds the provider's credentials to `wishes`, and says how that went.
pub(super) async fn map(
    scope: &Scope<'_>,
    provider: &Provider,
    wishes: &mut Wishes,
) -> Result<Verdict, Fault> {
    let [display_name, reference] = ["rancherCloudCredential", "rancherCloudCredentialNamespaceName"]
        .map(|field| text(&provider.spec()["credentials"][field]));
    let named = if reference.is_empty() { display_name } else { reference };
    let Some(cloud) = Cloud::of(provider.name()).filter(|_| !named.is_empty()) else {
        return Ok(Verdict::remove(CONDITION));
    };
    let source = find(scope, cloud, display_name, reference).await.map_err(|error| {
        Fault::of_request(
            "RancherCredentialSourceUnreadable",
            &format!("read the Rancher credential {named}"),
            &error,
        )
    })?;
    if let Some(source) = source {
        return Ok(cloud.translate(&secret::data(&source), wishes));
    }
    cloud.hold(wishes);
    let advice = if reference.is_empty() {
        format!("no Secret in {RANCHER_NAMESPACE} has that display name and the driver {}", cloud.driver)
    } else {
        "create it, or correct spec.credentials".to_owned()
    };
    let message = format!("Rancher Credentials secret named {named} was not located; {advice}");
    Ok(Verdict::new(CONDITION, "False", SOURCE_MISSING, message))
}

async fn find(
    scope: &Scope<'_>,
    cloud: &Cloud,
    display_name: &str,
    reference: &str,
) -> Result<Option<Value>, ApiError> {
    let secrets = Resource::secrets();
    let key = if reference.is_empty() {
        let all = scope.inputs.metadata(&secrets, RANCHER_NAMESPACE, Query::all()).await?;
        cloud.choose(&all, display_name).map(|name| Key::new(RANCHER_NAMESPACE, name))
    } else {
        let parts =
            reference.split_once(':').filter(|(namespace, name)| !namespace.is_empty() && !name.is_empty());
        parts.map(|(namespace, name)| Key::new(namespace, name))
    };
    match key {
        Some(key) => scope.inputs.object(&secrets, &key).await,
        None => Ok(None),
    }
}

impl Cloud {
    fn of(provider: &str) -> Option<&'static Self> {
        CLOUDS.iter().find(|cloud| cloud.provider == provider)
    }

    /// Display names need not be unique. The oldest wins, so that a new namesake changes nothing.
    fn choose<'a>(&self, secrets: &'a [Value], display_name: &str) -> Option<&'a str> {
        let matching = secrets.iter().filter(|secret| {
            annotation(secret, "field.cattle.io/name") == display_name
                && annotation(secret, "provisioning.cattle.io/driver") == self.driver
        });
        let ages = matching
            .map(|secret| ["creationTimestamp", "name"].map(|field| text(&secret["metadata"][field])));
        ages.min().map(|[_, name]| name)
    }

    /// Without a source, all that was mapped stays.
    fn hold(&self, wishes: &mut Wishes) {
        for (name, _) in self.variables {
            let from_spec = match wishes.remove(*name) {
                Some(Wish::Set(value)) => Some(value),
                _ => None,
            };
            wishes.insert((*name).to_owned(), Wish::Keep(from_spec));
        }
    }

    fn translate(&self, source: &BTreeMap<String, Vec<u8>>, wishes: &mut Wishes) -> Verdict {
        let mut missing = BTreeSet::new();
        let mut read = |field: &str| {
            let mut keys = self.prefixes.iter().map(|prefix| format!("{prefix}{field}"));
            let value = keys.clone().find_map(|key| source.get(&key));
            missing.extend(keys.next().filter(|_| value.is_none()));
            value.map(Vec::as_slice)
        };
        let encode = |value: &[u8]| BASE64_STANDARD.encode(value).into_bytes();
        for (name, recipe) in self.variables {
            let value = match recipe {
                Plain(field) => read(field).map(<[u8]>::to_vec),
                Base64(field) => read(field).map(encode),
                AwsProfile => match ["accessKey", "secretKey", "defaultRegion"].map(&mut read) {
                    [Some(id), Some(key), Some(region)] => Some(encode(&aws_profile(id, key, region))),
                    _ => None,
                },
            };
            let name = (*name).to_owned();
            if let Some(value) = value {
                wishes.insert(name, Wish::Set(value));
            } else {
                // Empty counts as set, so a release that needs the variable still installs.
                wishes.entry(name).or_insert(Wish::Keep(Some(Vec::new())));
            }
        }
        if missing.is_empty() {
            return Verdict::new(
                CONDITION,
                "True",
                "CredentialsMapped",
                "The credentials are in the config Secret",
            );
        }
        let message = format!("Credential keys missing: {}", Vec::from_iter(missing).join(", "));
        Verdict::new(CONDITION, "False", "RancherCredentialKeyMissing", message)
    }
}

fn aws_profile(id: &[u8], key: &[u8], region: &[u8]) -> Vec<u8> {
    [b"[default]\naws_access_key_id = ", id, b"\naws_secret_access_key = ", key, b"\nregion = ", region]
        .concat()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn translate(provider: &str, source: &[(&str, &str)], wishes: &mut Wishes) -> Verdict {
        let source = source.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        Cloud::of(provider).unwrap().translate(&source, wishes)
    }

    #[test]
    fn vsphere_reads_both_spellings_and_prefers_ranchers() {
        let source = [
            ("vmwarevsphere-username", "old"),
            ("vmwarevspherecredentialConfig-username", "new"),
            ("vmwarevsphere-password", "p"),
        ];
        let mut wishes = Wishes::new();
        assert_eq!(translate("vsphere", &source, &mut wishes).status, "True");
        assert_eq!(wishes["VSPHERE_USERNAME"], Wish::Set("new".into()));
        assert_eq!(wishes["VSPHERE_PASSWORD"], Wish::Set("p".into()));
    }

    #[test]
    fn a_missing_key_is_named_once_and_leaves_its_variables_to_the_spec_or_the_secret() {
        let mut wishes = Wishes::from(
            ["AWS_REGION", "AWS_ACCESS_KEY_ID"].map(|name| (name.into(), Wish::Set("spec".into()))),
        );
        let verdict = translate("aws", &[("amazonec2credentialConfig-accessKey", "id")], &mut wishes);
        assert_eq!(
            verdict.message,
            "Credential keys missing: amazonec2credentialConfig-defaultRegion, amazonec2credentialConfig-secretKey"
        );
        assert_eq!(wishes["AWS_ACCESS_KEY_ID"], Wish::Set("id".into()));
        assert_eq!(wishes["AWS_REGION"], Wish::Set("spec".into()));
        assert_eq!(wishes["AWS_B64ENCODED_CREDENTIALS"], Wish::Keep(Some(Vec::new())));
    }

    #[test]
    fn the_oldest_secret_with_the_name_and_the_driver_is_chosen() {
        let secrets = [
            ("a", "x", "vsphere", 1),
            ("b", "y", "vmwarevsphere", 1),
            ("c", "x", "vmwarevsphere", 3),
            ("d", "x", "vmwarevsphere", 2),
        ]
        .map(|(name, shown, driver, day)| {
            let annotations = json!({"field.cattle.io/name": shown, "provisioning.cattle.io/driver": driver});
            let created = format!("2025-01-0{day}T00:00:00Z");
            json!({"metadata": {"name": name, "creationTimestamp": created, "annotations": annotations}})
        });
        assert_eq!(Cloud::of("vsphere").unwrap().choose(&secrets, "x"), Some("d"));
        assert_eq!(Cloud::of("aws").unwrap().choose(&secrets, "x"), None);
    }
}
