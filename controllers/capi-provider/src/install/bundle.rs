//! All the manifests of a provider, as they are to be applied now.

use aws_lc_rs::digest::{Context, SHA256};
use fleetwright_apply::{Manifest, json, order};
use fleetwright_runtime::{Key, blocking::aside, text::hex};
use serde_json::Value;
use time::OffsetDateTime;

use super::{CERT_MANAGER, OWNER, certificates, draft::Draft, record::Entry, snapshot::Snapshot};
use crate::{controller::Providers, provider::Fault};

pub(super) struct Bundle {
    /// In the order of applying.
    pub(super) wanted: Vec<Wanted>,
    pub(super) checksum: String,
    /// The checksum of its snapshot, or empty if it is too large for one.
    pub(super) snapshot: String,
    /// The group and kind of each of its CRDs.
    pub(super) defined: Vec<(String, String)>,
    pub(super) is_confidential: bool,
    pub(super) certificate_secrets: Vec<String>,
    pub(super) renew_at: Option<OffsetDateTime>,
}

pub(super) struct Wanted {
    pub(super) entry: Entry,
    pub(super) manifest: Manifest,
}

impl Bundle {
    pub(super) async fn new(
        providers: &Providers,
        provider: &Key,
        mut draft: Draft,
        snapshot: Option<Snapshot>,
    ) -> Result<Self, Fault> {
        let renew_at = if draft.issues_certificates {
            certificates::issue(providers, provider, &mut draft).await?
        } else {
            None
        };
        let stored = snapshot.as_ref().map(|snapshot| snapshot.secret(provider, &draft));
        let Draft { objects, mut entries, certificates, defined, is_confidential, .. } = draft;
        entries.extend(objects.iter().skip(entries.len()).map(Entry::naming).collect::<Vec<_>>());
        let owner = Value::from(provider.to_string());
        let (wanted, checksum) =
            aside(move || seal(entries.into_iter().zip(objects).collect(), stored, &owner)).await;
        let certificate_secrets = certificates.into_iter().map(|it| it.secret).collect();
        let snapshot = snapshot.map(|it| it.checksum).unwrap_or_default();
        Ok(Self { wanted, checksum, snapshot, defined, is_confidential, certificate_secrets, renew_at })
    }
}

/// cert-manager's objects come first, since it takes a while to act on them, and the snapshot last.
fn seal(mut objects: Vec<(Entry, Value)>, snapshot: Option<Value>, owner: &Value) -> (Vec<Wanted>, String) {
    objects.sort_by_key(|(entry, _)| {
        (entry.reference().group() != CERT_MANAGER, order::apply_rank(&entry.reference()).0)
    });
    objects.extend(snapshot.map(|secret| (Entry::naming(&secret), secret)));
    let mut checksum = Context::new(&SHA256);
    let seal_one = |(entry, mut object): (Entry, Value)| {
        json::set(&mut object, &["metadata", "annotations", OWNER], owner);
        checksum.update(object.to_string().as_bytes());
        Wanted { entry, manifest: Manifest::new(object) }
    };
    (objects.into_iter().map(seal_one).collect(), hex(checksum.finish()))
}
