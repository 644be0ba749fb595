//! The operator's limits that hold for several controllers.

use clap::Args;

use crate::{
    names::is_dns_label,
    options::{Switch, listed_namespace},
};

/// Whose objects may reach beyond their own namespace.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Guards")]
pub struct Guards {
    /// Let an object name Secrets and ConfigMaps of other namespaces
    #[arg(long, switch(true))]
    cross_namespace_references: bool,

    /// Exempt from that, and from the limits and the default account for ManagedResources
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = listed_namespace)]
    trusted_namespaces: Vec<String>,
}

impl Guards {
    /// Whether the objects in `namespace` are exempt.
    pub fn trusts(&self, namespace: &str) -> bool {
        !namespace.is_empty() && self.trusted_namespaces.iter().any(|trusted| trusted == namespace)
    }

    /// Whether references may leave a namespace that is not trusted.
    pub fn lets_references_cross(&self) -> bool {
        self.cross_namespace_references
    }

    /// Whether an object in `home` may name one in `namespace`. The error continues "… names Secret a/b, ".
    pub fn check_reference(&self, home: &str, namespace: &str) -> Result<(), String> {
        if self.cross_namespace_references || namespace == home || self.trusts(home) {
            return Ok(());
        }
        Err(format!(
            "in another namespace, which --cross-namespace-references=false forbids; use one in {home}, or add \
             {home} to --trusted-namespaces"
        ))
    }
}

/// Reads the name of a ServiceAccount. It has no colon, so it cannot change whom a user name means.
pub fn account_name(text: &str) -> Result<String, String> {
    let rule = "expected the name of a ServiceAccount, without its namespace: lower-case letters, digits, '-' and '.'";
    Some(text.to_owned())
        .filter(|text| text.len() <= 253 && text.split('.').all(is_name_part))
        .ok_or_else(|| rule.to_owned())
}

/// Unlike a namespace, it may be longer than 63 characters.
fn is_name_part(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    !text.is_empty() && text.trim_matches('-') == text && text.bytes().all(is_allowed)
}

/// The user that the API server takes a ServiceAccount for.
pub(crate) fn user_name(namespace: &str, account: &str) -> Result<String, String> {
    if !is_dns_label(namespace) {
        return Err("a ServiceAccount needs a namespace".to_owned());
    }
    Ok(format!("system:serviceaccount:{namespace}:{}", account_name(account)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_leaves_its_namespace_only_if_all_may_or_that_one_is_trusted() {
        for (cross_namespace_references, home, namespace, expected) in [
            (true, "a", "b", true),
            (false, "a", "a", true),
            (false, "a", "b", false),
            (false, "trusted", "b", true),
            (false, "a", "trusted", false),
            (false, "", "b", false),
        ] {
            let trusted_namespaces = vec!["trusted".to_owned(), String::new()];
            let guards = Guards { cross_namespace_references, trusted_namespaces };
            assert_eq!(guards.check_reference(home, namespace).is_ok(), expected, "{home} {namespace}");
        }
    }

    #[test]
    fn a_user_name_means_one_account_of_that_namespace_or_nobody() {
        assert_eq!(user_name("n", "a.b-c").as_deref(), Ok("system:serviceaccount:n:a.b-c"));
        assert!(user_name("n", &"a".repeat(253)).is_ok());
        for name in
            ["", " a", "A", "other:a", "other/a", "a\r\nImpersonate-Group: b", "é", "a.", &"a".repeat(254)]
        {
            assert!(user_name("n", name).is_err(), "{name:?}");
        }
        assert!(user_name("", "a").is_err() && user_name("n:m", "a").is_err());
    }
}
