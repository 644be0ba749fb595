//! The selectors of a list or a watch.

/// Which objects to list or watch, and how much of each.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub struct Query {
    pub(crate) labels: Option<String>,
    pub(crate) fields: Option<String>,
    pub(crate) metadata_only: bool,
}

impl Query {
    /// Every object, whole.
    pub fn all() -> Self {
        Self::default()
    }

    /// Only those that match a label selector.
    pub fn labels(self, selector: impl Into<String>) -> Self {
        Self { labels: Some(selector.into()), ..self }
    }

    /// Only those that match a field selector.
    pub fn fields(self, selector: impl Into<String>) -> Self {
        Self { fields: Some(selector.into()), ..self }
    }

    /// Only those of one name, for which a role needs only that name.
    pub fn named(self, name: &str) -> Self {
        let escaped = name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
        self.fields(format!("metadata.name={escaped}"))
    }

    /// Only their metadata.
    pub fn metadata_only(self) -> Self {
        Self { metadata_only: true, ..self }
    }
}
