//! Kubernetes quantities, as far as adding up cores needs them.

use serde_json::Value;

/// In thousandths. `None` if it is no quantity.
pub fn millis(quantity: &Value) -> Option<i64> {
    let number = match quantity {
        Value::String(text) => text.parse().ok().or_else(|| with_suffix(text))?,
        other => other.as_f64()?,
    };
    // Rust also reads `inf` and `NaN`.
    number.is_finite().then_some((number * 1000.0).round() as i64)
}

fn with_suffix(text: &str) -> Option<f64> {
    let (number, suffix) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic())?);
    let position = |suffixes: &[&str]| i32::try_from(suffixes.iter().position(|it| *it == suffix)?).ok();
    let decimal = position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]).map(|at| 1000f64.powi(at - 3));
    let binary = position(&["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]).map(|at| 1024f64.powi(at));
    Some(number.parse::<f64>().ok()? * decimal.or(binary)?)
}

/// The shortest spelling of `millis` thousandths.
pub fn text(millis: i64) -> String {
    if millis % 1000 == 0 { (millis / 1000).to_string() } else { format!("{millis}m") }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_spelling_of_an_amount_reads_the_same() {
        for (spellings, expected) in [
            (json!([1000, "1000", "1k", "1e3", "1000000m"]), Some("1000")),
            (json!(["1.5", "1500m", "1500000u"]), Some("1500m")),
            (json!(["1Ki"]), Some("1024")),
            (json!(["", "m", "1x", "inf", "NaN", "1e999", null]), None),
        ] {
            for spelling in spellings.as_array().unwrap() {
                assert_eq!(millis(spelling).map(text).as_deref(), expected, "{spelling}");
            }
        }
    }
}
