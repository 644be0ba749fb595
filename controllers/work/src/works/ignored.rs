//! The `ignoreFields` of a server-side apply. Pure.

use aws_lc_rs::digest::{SHA256, digest};
use fleetwright_apis::addon::v1alpha1::work::ServerSideApply;
use fleetwright_apply::{
    Manifest,
    json::{self, annotation},
};
use fleetwright_runtime::{links, text::hex};
use serde_json::Value;

use super::{path::Path, spec::field_manager};

/// Where a klusterlet notes which manifest it applied.
const KLUSTERLETS_NOTE: &str = "open-cluster-management.io/config-spec-hash";

#[derive(Default)]
pub(super) struct Ignored {
    /// Set only when the object is created.
    once_present: Vec<Path>,
    /// Set again when the manifest changes.
    until_edited: Vec<Path>,
    /// The annotation that says which manifest was applied last, and its value for this one.
    note: Option<(String, String)>,
    pub(super) digest: u64,
}

impl Ignored {
    /// Adds the note to `manifest`. `None` if nothing is ignored.
    pub(super) fn read(options: &ServerSideApply, manifest: &mut Value) -> Result<Option<Self>, String> {
        if options.ignore_fields.is_empty() {
            return Ok(None);
        }
        let mut ignored =
            Self { digest: links::digest(format!("{:?}", options.ignore_fields)), ..Self::default() };
        for fields in &options.ignore_fields {
            let list = match fields.condition.as_str() {
                "" | "OnSpokePresent" => &mut ignored.once_present,
                "OnSpokeChange" => &mut ignored.until_edited,
                other => return Err(format!("condition {other:?} is not supported")),
            };
            let paths = fields.json_paths.iter().chain(&fields.jq_path_expressions).map(|it| Path::parse(it));
            for path in paths.chain(fields.json_pointers.iter().map(|it| Path::pointer(it))) {
                let mut path = path?;
                if manifest["apiVersion"] == "v1" && manifest["kind"] == "Secret" {
                    path.rename_root("stringData", "data");
                }
                list.push(path);
            }
        }
        if !ignored.until_edited.is_empty() {
            let mut decided = Manifest::new(manifest.clone()).value();
            ignored.once_present.iter().for_each(|path| path.remove(&mut decided));
            // One for each field manager, since two works may apply to one object.
            let key = format!("fleetwright.dev/applied-{}", &checksum(field_manager(options))[..8]);
            let value = checksum(&decided.to_string());
            json::set(manifest, &["metadata", "annotations", &key], &value.as_str().into());
            ignored.note = Some((key, value));
        }
        Ok(Some(ignored))
    }

    pub(super) fn keep_live(&self, manifest: &mut Value, live: &Value) {
        self.once_present.iter().for_each(|path| path.keep_live(manifest, live));
        let Some((key, value)) = &self.note else { return };
        let is_unedited = match annotation(live, key) {
            "" => !annotation(live, KLUSTERLETS_NOTE).is_empty(),
            noted => noted == value,
        };
        if is_unedited {
            self.until_edited.iter().for_each(|path| path.keep_live(manifest, live));
        }
        json::set(manifest, &["metadata", "annotations", key], &value.as_str().into());
    }
}

fn checksum(text: &str) -> String {
    hex(digest(&SHA256, text.as_bytes()))
}
