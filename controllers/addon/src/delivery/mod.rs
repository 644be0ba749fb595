//! Delivers a template add-on to one cluster, as ManifestWorks.
