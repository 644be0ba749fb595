//! Converts between v1alpha1, v1beta1 and v1beta2, always by way of v1beta2.
//!
//! An older version carries the v1beta2 object in an annotation, as is Cluster API's custom, and on the
//! way back only what was edited replaces it. v1beta2 carries how an older version's fields were spelt,
//! so that whoever applies an old manifest reads back what it says.
//!
//! One object that failed would fail every list of its kind, so no content is an error.

mod annotations;
mod conditions;
mod edits;
mod machines;
mod status;

use serde_json::{Map, Value};

use self::machines::Spelling;
use super::{
    fields::{get, get_mut, put, take},
    kind::{Kind, Version},
    schema,
};

/// Fields of a v1beta1 RKE2ControlPlaneTemplate that v1beta2 dropped, and that nothing reads.
const DROPPED: [&str; 3] = ["spec.template.spec.replicas", "spec.template.spec.version", "status"];

/// `object` in the version `to_api_version`. Fails only for a kind or version that is not ours.
///
/// `version_of` is given the name of a CRD, and answers with its [`contract_version`](super::contract_version).
pub fn convert(
    mut object: Value,
    to_api_version: &str,
    version_of: &dyn Fn(&str) -> Option<String>,
) -> Result<Value, String> {
    let kind = Kind::of(&object).ok_or_else(|| format!("cannot convert the kind {}", object["kind"]))?;
    let parse = |api_version: &str| {
        (Version::ALL.into_iter().find(|version| kind.api_version(*version) == api_version))
            .ok_or_else(|| format!("{api_version:?} is not a version of {}", kind.name()))
    };
    let (from, to) = (parse(object["apiVersion"].as_str().unwrap_or_default())?, parse(to_api_version)?);
    if from == to {
        return Ok(object);
    }
    let mut metadata = take(&mut object, "metadata");
    let namespace = metadata["namespace"].as_str().unwrap_or_default().to_owned();
    let conversion = Conversion { kind, namespace: &namespace, version_of };
    let carried = annotations::take(&mut metadata, annotations::NEWEST);
    let mut spelling = annotations::take(&mut metadata, annotations::SPELLING).unwrap_or_default();

    let mut newest = None;
    if from < Version::V1Beta2 {
        object = conversion.upgrade(object, from, carried, &mut spelling);
    }
    if to < Version::V1Beta2 {
        schema::prune(&mut object, schema::of(kind, Version::V1Beta2));
        newest = Some(object.clone());
        object = conversion.lower(object, to, &mut spelling);
    }
    if !spelling.is_empty() {
        annotations::put(&mut metadata, annotations::SPELLING, &spelling.into());
    }
    if let Some(mut newest) = newest {
        put(&mut newest, "apiVersion", kind.api_version(Version::V1Beta2));
        put(&mut newest, "kind", kind.name());
        annotations::put_newest(&mut metadata, kind, newest);
    }
    put(&mut object, "apiVersion", to_api_version);
    put(&mut object, "kind", kind.name());
    put(&mut object, "metadata", metadata);
    Ok(object)
}

/// Its methods work on an object's spec and status.
struct Conversion<'a> {
    kind: Kind,
    namespace: &'a str,
    version_of: &'a dyn Fn(&str) -> Option<String>,
}

impl Conversion<'_> {
    fn upgrade(
        &self,
        old: Value,
        from: Version,
        carried: Option<Map<String, Value>>,
        spelling: &mut Spelling,
    ) -> Value {
        let base = carried.and_then(|carried| self.read_carried(carried.into())).unwrap_or_default();
        let edited = self.raise(old, from, &base, spelling);
        if base.is_null() {
            return edited;
        }
        let shown = self.lower(base.clone(), from, &mut Spelling::new());
        edits::apply(&base, &self.raise(shown, from, &base, &mut Spelling::new()), &edited)
    }

    /// The annotation as v1beta2. Older providers wrote v1beta1 there, and not all name the version.
    fn read_carried(&self, mut carried: Value) -> Option<Value> {
        if carried["kind"].is_string() && Kind::of(&carried) != Some(self.kind) {
            return None;
        }
        let is_old = match carried["apiVersion"].as_str() {
            Some(api_version) => api_version.ends_with("/v1beta1"),
            None => {
                let spec = get(&carried, self.kind.spec_path());
                let signs = [
                    &spec["infrastructureRef"],
                    &spec["machineTemplate"]["infrastructureRef"],
                    &carried["status"]["ready"],
                ];
                signs.iter().any(|sign| !sign.is_null())
            }
        };
        take(&mut carried, "metadata");
        if is_old {
            carried = self.raise(carried, Version::V1Beta1, &Value::Null, &mut Spelling::new());
        }
        // No schema has checked an annotation.
        schema::conform(&mut carried, schema::of(self.kind, Version::V1Beta2));
        Some(carried)
    }

    fn raise(&self, mut object: Value, from: Version, base: &Value, spelling: &mut Spelling) -> Value {
        if (self.kind, from) == (Kind::ControlPlaneTemplate, Version::V1Beta1) {
            for path in DROPPED {
                match get(&object, path) {
                    Value::Null => spelling.remove(path),
                    value => spelling.insert(path.to_owned(), value.clone()),
                };
            }
        }
        if let Some(spec) = get_mut(&mut object, self.kind.spec_path()).filter(|_| self.kind.has_servers()) {
            machines::raise(self, spec, from, get(base, self.kind.spec_path()), spelling);
        }
        if let Some(status) = object.get_mut("status") {
            status::raise(self.kind, status);
        }
        schema::prune(&mut object, schema::of(self.kind, Version::V1Beta2));
        object
    }

    fn lower(&self, mut object: Value, to: Version, spelling: &mut Spelling) -> Value {
        let has_machines =
            self.kind == Kind::ControlPlane || (self.kind.has_servers() && to == Version::V1Beta1);
        if let Some(spec) = get_mut(&mut object, self.kind.spec_path()).filter(|_| has_machines) {
            machines::lower(self, spec, to, spelling);
        }
        if let Some(status) = object.get_mut("status") {
            status::lower(self.kind, status);
        }
        if (self.kind, to) == (Kind::ControlPlaneTemplate, Version::V1Beta1) {
            for path in DROPPED {
                put(&mut object, path, spelling.remove(path));
            }
        }
        schema::prune(&mut object, schema::of(self.kind, to));
        object
    }
}
