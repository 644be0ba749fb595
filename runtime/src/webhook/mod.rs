//! The TLS server for conversion and admission webhooks. Every replica runs it, leading or not.

pub(crate) mod body;
pub(crate) mod pointing;
mod server;

pub(crate) use server::serve;
