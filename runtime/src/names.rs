//! What Kubernetes allows in names and labels.

/// The annotation in which `kubectl apply` keeps a whole copy of an object.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The longest that a label's value, or its name without the prefix, may be.
pub const LABEL_LIMIT: usize = 63;

/// Whether it may stand inside a label's value.
pub fn is_label_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

/// Whether it can be a label's value, or its name without the prefix. The empty text does not count.
pub fn is_label_value(text: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= LABEL_LIMIT
        && text.starts_with(is_edge)
        && text.ends_with(is_edge)
        && text.chars().all(is_label_character)
}

/// Whether it can name a namespace.
pub fn is_dns_label(text: &str) -> bool {
    is_label_value(text) && !text.contains(|c: char| c.is_ascii_uppercase() || "_.".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namespace_s_name_is_a_label_s_value_in_lower_case_without_dots_or_underscores() {
        let verdicts = |text: &str| (is_label_value(text), is_dns_label(text));
        for text in ["a", "0-a", &"a".repeat(63)] {
            assert_eq!(verdicts(text), (true, true), "{text}");
        }
        for text in ["A", "a.b", "a_b"] {
            assert_eq!(verdicts(text), (true, false), "{text}");
        }
        for text in ["", "-a", "a.", "a b", "a/b", "aéa", &"a".repeat(64)] {
            assert_eq!(verdicts(text), (false, false), "{text}");
        }
    }
}
