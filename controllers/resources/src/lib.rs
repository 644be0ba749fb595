//! The controllers of the resources.gardener.cloud API.
