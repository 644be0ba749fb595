//! What differs between the versions of ClusterManagementAddOn.

use super::fields::{Object, child, entries, lift, nest, rename, take, text};
use crate::addon::names::NO_DEFAULT;

const REFERENT: &[&str] = &["namespace", "name"];

pub(super) fn upgrade(object: &mut Object, carried: &mut Object) {
    if let Some(spec) = child(object, "spec") {
        carried.extend(take(spec, &["addOnConfiguration"]));
        rename(spec, "supportedConfigs", "defaultConfigs");
        for config in entries(spec, "defaultConfigs") {
            lift(config, "defaultConfig", REFERENT);
            if text(config, "name").is_empty() {
                config.insert("name".to_owned(), NO_DEFAULT.into());
            }
        }
    }
    if let Some(status) = child(object, "status") {
        rename(status, "defaultconfigReferences", "defaultConfigReferences");
    }
}

pub(super) fn downgrade(object: &mut Object, carried: &mut Object) {
    if let Some(spec) = child(object, "spec") {
        spec.extend(take(carried, &["addOnConfiguration"]));
        rename(spec, "defaultConfigs", "supportedConfigs");
        for config in entries(spec, "supportedConfigs") {
            match text(config, "name") {
                "" | NO_DEFAULT => drop(take(config, REFERENT)),
                _ => nest(config, "defaultConfig", REFERENT),
            }
        }
    }
    if let Some(status) = child(object, "status") {
        rename(status, "defaultConfigReferences", "defaultconfigReferences");
    }
}
