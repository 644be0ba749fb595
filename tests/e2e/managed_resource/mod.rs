//! The `managed-resource` controller, a file for each area of its behaviour.

mod accounts;
mod annotations;
mod classes;
mod conditions;
mod crd;
mod decoding;
mod deletion;
mod doubt;
mod drift;
mod failures;
mod health;
mod ignore_fields;
mod invalid_updates;
mod inventory;
mod kept_fields;
mod large_bundles;
mod metadata;
mod not_drift;
mod own_namespace;
mod ownership;
mod pruning;
mod scope;
mod settings;
mod silence;
mod takeover;
mod triggers;
