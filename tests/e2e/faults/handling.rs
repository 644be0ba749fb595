//! A user's requests, which can be repeated, and which fail without a panic.

use anyhow::Result;
use fleetwright_testbed::Client;
use serde_json::Value;

use crate::support::Manifest;

/// Each method takes a manifest that names the object.
pub trait Handling {
    fn find(&self, manifest: &Value) -> Result<Option<Value>>;
    fn read(&self, manifest: &Value) -> Result<Value>;
    fn create_if_absent(&self, manifest: &Value) -> Result<()>;
    fn remove(&self, manifest: &Value) -> Result<()>;

    /// Applies it, or else removes it.
    fn keep_if(&self, is_wanted: bool, manifest: &Value) -> Result<()>;

    /// Null if it does not exist.
    fn look_up(&self, manifest: &Value) -> Result<Value> {
        Ok(self.find(manifest)?.unwrap_or_default())
    }
}

impl Handling for Client {
    fn find(&self, manifest: &Value) -> Result<Option<Value>> {
        Ok(self.resource_of(manifest).find(manifest.name())?)
    }

    fn read(&self, manifest: &Value) -> Result<Value> {
        Ok(self.resource_of(manifest).get(manifest.name())?)
    }

    fn keep_if(&self, is_wanted: bool, manifest: &Value) -> Result<()> {
        if is_wanted { Ok(self.apply(manifest).map(drop)?) } else { self.remove(manifest) }
    }

    fn create_if_absent(&self, manifest: &Value) -> Result<()> {
        if self.find(manifest)?.is_none() {
            self.create(manifest)?;
        }
        Ok(())
    }

    fn remove(&self, manifest: &Value) -> Result<()> {
        if self.find(manifest)?.is_some() {
            self.resource_of(manifest).delete(manifest.name())?;
        }
        Ok(())
    }
}
