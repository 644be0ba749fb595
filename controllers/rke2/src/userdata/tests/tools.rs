//! The programs that read user data for real. Without one, its checks are skipped.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

/// Jinja as cloud-init sets it up, and then its YAML reader.
const RENDER: &str = r#"
import json, sys, jinja2, yaml
text = open(sys.argv[1], encoding="utf-8", newline="").read().split("\n", 1)[1]
template = jinja2.Template(text, trim_blocks=True, undefined=jinja2.StrictUndefined)
text = template.render(id="i-1", quotes="it's \"q\": \\ #", map={"a": "b"}) + "\n"
json.dump([text, yaml.safe_load(text)], sys.stdout)
"#;

pub fn find(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders =
        env::var_os("FLEETWRIGHT_TEST_TOOLS").map(PathBuf::from).into_iter().chain(env::split_paths(&path));
    let found = folders.map(|folder| folder.join(name)).find(|program| program.is_file());
    if found.is_none() {
        // `eprintln!` would be captured.
        writeln!(std::io::stderr(), "skipped a check of user data: {name} is not installed").unwrap();
    }
    found
}

/// With a file that holds `input` as its last argument. Gives what it printed.
pub fn run(program: &Path, arguments: &[&str], input: &str) -> Result<String, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, input).unwrap();
    let output = Command::new(program).args(arguments).arg(file.path()).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() { Ok(out) } else { Err(out + &err) }
}

pub fn validate_ignition(config: &str) {
    if let Some(validator) = find("ignition-validate") {
        assert_eq!(run(&validator, &[], config), Ok(String::new()));
    }
}

pub struct CloudInit(PathBuf);

impl CloudInit {
    pub fn find() -> Option<Self> {
        find("cloud-init-python").map(Self)
    }

    /// What the machine would act on, once the schema has passed it.
    pub fn read(&self, user_data: &str) -> Value {
        let output = run(&self.0, &["-c", RENDER], user_data).unwrap_or_else(|why| panic!("{why}"));
        let (text, document): (String, Value) = serde_json::from_str(&output).unwrap();
        run(&self.0.with_file_name("cloud-init"), &["schema", "-c"], &text).unwrap();
        document
    }
}
