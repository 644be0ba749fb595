//! Makes pods roll when a Secret that they use has changed. Pure.
//!
//! A checksum in every pod template would restart the providers of a hub that we take over. So the
//! first checksum is only recorded, and a template gets one only while it differs from that.

use std::collections::HashMap;

use aws_lc_rs::digest::{Context, SHA256};
use fleetwright_apply::{ObjectRef, json, order};
use fleetwright_runtime::{client::Resource, text::hex};
use serde_json::{Value, json};

use super::record::{Entry, Record};
use crate::config::Configured;

const CHECKSUM: [&str; 5] =
    ["spec", "template", "metadata", "annotations", "fleetwright.dev/secrets-checksum"];

/// Returns the first checksum of each workload, by its position.
pub(super) fn mark(
    objects: &mut [Value],
    configured: &Configured,
    before: &Record,
) -> HashMap<usize, String> {
    let entries = Vec::from_iter(objects.iter().map(Entry::naming));
    let bundled = entries.iter().zip(&*objects).filter(|(entry, _)| entry.is(&Resource::secrets()));
    let bundled = bundled
        .map(|(entry, secret)| (&*entry.name, json!([secret["data"], secret["stringData"]]).to_string()));
    let secrets =
        Vec::from_iter(bundled.chain([(&*configured.secret, json!(configured.variables).to_string())]));

    let mut firsts = HashMap::new();
    for (position, (entry, object)) in entries.iter().zip(objects).enumerate() {
        let workload = entry.reference();
        if workload.group() != "apps" || !order::is_workload(&workload) {
            continue;
        }
        let mut checksum = Context::new(&SHA256);
        for (name, content) in &secrets {
            if order::uses(
                &workload,
                object,
                &ObjectRef { api_version: "v1", kind: "Secret", name, ..workload },
            ) {
                checksum.update(content.as_bytes());
            }
        }
        let checksum = hex(checksum.finish().as_ref().get(..8).unwrap_or_default());
        let first = before
            .find(&workload)
            .map(|it| &it.first_secrets)
            .filter(|it| !it.is_empty())
            .unwrap_or(&checksum);
        if *first != checksum {
            json::set(object, &CHECKSUM, &checksum.as_str().into());
        }
        firsts.insert(position, first.clone());
    }
    firsts
}
