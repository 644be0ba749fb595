//! The releases that are installed, and the web server that has them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use fleetwright_testbed::parse_yaml;
use serde_json::{Map, Value, json};

const EXAMPLE: &str = include_str!("../../../../../../examples/capi-provider/toy/releases.yaml");

pub struct Release {
    pub components: String,
    metadata: String,
    version: String,
}

impl Release {
    pub fn read(folder: &Path) -> Result<Self> {
        let components = match File::open(folder.join("components.yaml.gz")) {
            Ok(file) => io::read_to_string(flate2::read::GzDecoder::new(file)),
            Err(_) => fs::read_to_string(folder.join("components.yaml")),
        };
        let unreadable = |file| format!("cannot read {file} in {}", folder.display());
        Self::new(
            components.with_context(|| unreadable("components.yaml or components.yaml.gz"))?,
            fs::read_to_string(folder.join("metadata.yaml")).with_context(|| unreadable("metadata.yaml"))?,
        )
    }

    /// The example provider under another name. As in real releases, the bulk is described CRDs.
    pub fn generate(name: &str, kibibytes: usize) -> Result<Self> {
        let example = parse_yaml(EXAMPLE)?.pop().context("the example has no release")?;
        let file = |key| example["data"][key].as_str().context("the example's release lacks a file");
        let group = format!("{name}.example.com");
        let mut components =
            file("components")?.replace("example-provider", name).replace("provider.example.com", &group);
        let mut number = 0;
        while components.len() < kibibytes << 10 {
            components += &format!("---\n{}", serde_saphyr::to_string(&crd(&group, number))?);
            number += 1;
        }
        Self::new(components, file("metadata")?.into())
    }

    /// Its version is the first of the newest series.
    fn new(components: String, metadata: String) -> Result<Self> {
        let parsed = parse_yaml(&metadata)?.pop().unwrap_or_default();
        let series = parsed["releaseSeries"].as_array().into_iter().flatten();
        let newest = series.map(|it| ["major", "minor"].map(|part| it[part].as_u64().unwrap_or(0))).max();
        let [major, minor] = newest.context("metadata.yaml has no releaseSeries")?;
        Ok(Self { components, metadata, version: format!("v{major}.{minor}.0") })
    }
}

fn crd(group: &str, number: usize) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("part{number}s.{group}")},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": format!("Part{number}"), "plural": format!("part{number}s")},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema(3)}}],
        },
    })
}

fn schema(depth: usize) -> Value {
    let description =
        "A field of a generated kind.\nIts description takes a few lines, as those of real ones do.\n";
    if depth == 0 {
        return json!({"type": "string", "maxLength": 256, "description": description});
    }
    let fields: Map<_, _> = (0..5).map(|number| (format!("field{number}"), schema(depth - 1))).collect();
    json!({"type": "object", "description": description, "properties": fields})
}

/// Serves on loopback until the program ends.
pub struct Site {
    address: SocketAddr,
    versions: Vec<String>,
    requests: Arc<AtomicUsize>,
}

impl Site {
    pub fn start(releases: Vec<Release>) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let versions = releases.iter().map(|release| release.version.clone()).collect();
        let site = Self { address: listener.local_addr()?, versions, requests: Arc::default() };
        let mut files = HashMap::new();
        for (number, Release { components, metadata, version }) in releases.into_iter().enumerate() {
            files.insert(format!("/{number}/{version}/components.yaml"), components);
            files.insert(format!("/{number}/{version}/metadata.yaml"), metadata);
        }
        let requests = site.requests.clone();
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                requests.fetch_add(1, Ordering::Relaxed);
                // The subject reports a download that breaks.
                let _ = answer(&connection, &files);
            }
        });
        Ok(site)
    }

    pub fn url(&self, number: usize) -> String {
        format!("http://{}/{number}/{}/components.yaml", self.address, self.versions[number])
    }

    /// Since the last call.
    pub fn take_requests(&self) -> usize {
        self.requests.swap(0, Ordering::Relaxed)
    }
}

fn answer(mut connection: &TcpStream, files: &HashMap<String, String>) -> io::Result<()> {
    let lines = BufReader::new(connection).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let file = head.first().and_then(|request| files.get(request.split(' ').nth(1)?));
    let (status, body) = file.map_or(("404 Not Found", ""), |file| ("200 OK", file));
    write!(
        connection,
        "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
        body.len()
    )
}
