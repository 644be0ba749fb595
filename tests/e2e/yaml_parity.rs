//! The decoder against the real kubectl: both read the same files, and must agree on every one.

mod generated;
mod table;

use std::fs;

use fleetwright_apply::decode;
use fleetwright_testbed::Tool;
use serde_json::{Deserializer, Value};

/// `--local` makes no request, but kubectl still wants a server. Nothing listens on this one.
const KUBECONFIG: &str = "
apiVersion: v1
kind: Config
clusters: [{name: none, cluster: {server: 'https://127.0.0.1:1'}}]
contexts: [{name: none, context: {cluster: none}}]
current-context: none
";

/// What each reader made of one file: its objects up to the first error.
struct Reading {
    text: Vec<u8>,
    kubectl: Vec<Value>,
    ours: Vec<Value>,
    error: Option<String>,
}

impl Reading {
    fn describe(&self) -> String {
        let (kubectl, ours) = (Value::from(self.kubectl.clone()), Value::from(self.ours.clone()));
        let text = String::from_utf8_lossy(&self.text);
        format!("{text:?}\n  kubectl: {kubectl}\n  ours:    {ours} {:?}\n", self.error)
    }
}

/// Fills in a case. `HEAD` is the start of an object, `JSON` the same inside braces, and `NAME` a
/// name that says which file an object came from.
fn file(index: usize, case: &str) -> String {
    case.replace("HEAD", "apiVersion: v1\nkind: Example\nmetadata:\n  name: NAME\n")
        .replace("JSON", r#""apiVersion":"v1","kind":"Example","metadata":{"name":"NAME"}"#)
        .replace("NAME", &format!("case-{index}"))
}

fn read_cases(cases: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Reading> {
    read_files(cases.into_iter().enumerate().map(|(i, case)| file(i, case.as_ref()).into_bytes()).collect())
}

fn read_files(files: Vec<Vec<u8>>) -> Vec<Reading> {
    let mut theirs = vec![Vec::new(); files.len()];
    for object in kubectl_objects(&files) {
        let index = object["metadata"]["name"].as_str().and_then(|name| name.strip_prefix("case-"));
        theirs[index.unwrap().parse::<usize>().unwrap()].push(object);
    }
    files.into_iter().zip(theirs).map(|(text, kubectl)| read(text, kubectl)).collect()
}

fn read(text: Vec<u8>, kubectl: Vec<Value>) -> Reading {
    let (mut ours, mut error) = (Vec::new(), None);
    decode::objects(&text, |result| match result {
        _ if error.is_some() => {}
        Ok(object) => ours.push(object),
        Err(cause) => error = Some(cause.to_string()),
    });
    Reading { text, kubectl, ours, error }
}

/// One call for all files: kubectl goes on to the next when it cannot read one.
fn kubectl_objects(files: &[Vec<u8>]) -> Vec<Value> {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("kubeconfig"), KUBECONFIG).unwrap();
    fs::create_dir(home.path().join("files")).unwrap();
    for (index, text) in files.iter().enumerate() {
        fs::write(home.path().join(format!("files/{index:07}.yaml")), text).unwrap();
    }
    let output = Tool::new("kubectl", home.path(), &home.path().join("kubeconfig"))
        .command()
        .unwrap()
        .args("patch --local --type=merge --patch={} -f files -o json".split(' '))
        .current_dir(home.path())
        .output()
        .unwrap();
    let objects = Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap);
    objects.map(with_floats_restored).collect()
}

/// Go prints a float below 1e21 in plain digits, which serde_json would take for a `u64`.
fn with_floats_restored(value: Value) -> Value {
    match value {
        Value::Number(number) if !number.is_i64() => number.as_f64().into(),
        Value::Array(items) => items.into_iter().map(with_floats_restored).collect(),
        Value::Object(entries) => entries.into_iter().map(|(k, v)| (k, with_floats_restored(v))).collect(),
        other => other,
    }
}

#[track_caller]
fn assert_all(readings: &[Reading], holds: impl Fn(&Reading) -> bool) {
    let wrong: Vec<_> = readings.iter().filter(|reading| !holds(reading)).collect();
    let shown: String = wrong.iter().take(40).map(|reading| reading.describe()).collect();
    assert!(wrong.is_empty(), "{} of {} files:\n{shown}", wrong.len(), readings.len());
}

fn both_accept(reading: &Reading) -> bool {
    reading.error.is_none() && !reading.ours.is_empty() && reading.ours == reading.kubectl
}

fn both_refuse(reading: &Reading) -> bool {
    reading.error.is_some() && reading.ours == reading.kubectl
}

/// Guards a generator against making only files that both readers refuse.
#[track_caller]
fn assert_agree(readings: &[Reading]) {
    assert_all(readings, |reading| both_accept(reading) || both_refuse(reading));
    let accepted = readings.iter().filter(|reading| both_accept(reading)).count();
    assert!(accepted * 10 > readings.len(), "only {accepted} of {} files are valid", readings.len());
}

/// In brackets, a bare value with a `?` or a stray final colon; a tag that runs into a comma or bracket.
fn is_documented_difference(reading: &Reading) -> bool {
    let text = String::from_utf8_lossy(&reading.text);
    let value = text.split_once("\nv:").map_or("", |(_, value)| value);
    let follows = |text: &str, first: &[char], second: &[char]| {
        text.split_once(first).is_some_and(|(_, rest)| rest.contains(second))
    };
    match &reading.error {
        None => reading.kubectl.is_empty() && follows(value, &['[', '{'], &['?']),
        Some(error) if error.ends_with("found unexpected ':'") => {
            [" :", "':", "\":"].iter().any(|stray| value.contains(stray))
        }
        Some(_) => value.split_whitespace().any(|word| follows(word, &['!'], &[',', '[', ']'])),
    }
}

fn as_value_and_key(scalar: &str) -> [String; 2] {
    [format!("HEADv: {scalar}\n"), format!("HEADv:\n  {scalar}: x\n")]
}

#[test]
fn every_spelling_of_a_scalar_means_what_it_means_to_kubectl() {
    let bare = table::SPELLINGS.split_whitespace().map(String::from);
    let tagged =
        table::TAGS.iter().flat_map(|tag| table::TAGGED.iter().map(move |text| format!("{tag} {text}")));
    assert_agree(&read_cases(bare.chain(tagged).flat_map(|scalar| as_value_and_key(&scalar))));
}

#[test]
fn what_kubectl_accepts_gives_the_same_objects() {
    assert_all(&read_cases(table::ACCEPTED), both_accept);
}

#[test]
fn what_kubectl_refuses_is_refused() {
    assert_all(&read_cases(table::REFUSED), both_refuse);
}

#[test]
fn the_documented_differences_from_kubectl_are_real() {
    assert_all(&read_cases(table::ONLY_KUBECTL_ACCEPTS), |r| {
        r.error.is_some() && r.kubectl.len() > r.ours.len()
    });
    assert_all(&read_cases(table::ONLY_WE_ACCEPT), |r| r.error.is_none() && r.ours.len() > r.kubectl.len());
}

#[test]
fn encodings_and_line_ends_read_as_they_do_in_kubectl() {
    let encodings: [fn(String) -> Vec<u8>; 6] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.trim_end().into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |text| text.chars().map(|latin1| u8::try_from(latin1).unwrap_or(b'?')).collect(),
    ];
    let texts =
        ["# é\n---\nHEADa: \"é\n  😀\"\n---\nHEADb: |\n  é\n\n  x\n", "{JSON,\n\"a\":\"é😀\"}\n{JSON}\n"];
    let pairs = encodings.iter().flat_map(|encode| texts.map(|text| (encode, text)));
    let files = pairs.enumerate().map(|(index, (encode, text))| encode(file(index, text))).collect();
    assert_all(&read_files(files), both_accept);
}

#[test]
fn generated_numbers_read_as_they_do_in_kubectl() {
    assert_agree(&read_cases(generated::cases(generated::number).flat_map(|text| as_value_and_key(&text))));
}

#[test]
fn generated_anchors_and_merges_read_as_they_do_in_kubectl() {
    assert_agree(&read_cases(generated::cases(generated::merges)));
}

#[test]
fn generated_text_blocks_read_as_they_do_in_kubectl() {
    assert_agree(&read_cases(generated::cases(generated::text_block)));
}

#[test]
fn generated_syntax_reads_as_it_does_in_kubectl() {
    let mut readings = read_cases(generated::cases(generated::syntax));
    readings.retain(|reading| !is_documented_difference(reading));
    assert_agree(&readings);
}
