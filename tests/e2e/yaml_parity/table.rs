//! Cases for both readers. `HEAD`, `JSON` and `NAME` are filled in; no expected value is written down.

pub const SPELLINGS: &str = "
    y Y yes Yes YES yEs n N no No NO nO on On ON oN off Off OFF true True TRUE tRUE false False FALSE t f
    ~ null Null NULL nULL nil none = << 0 -0 +0 00 1 +1 -1 0644 -0644 +0644 0o644 0O644 0o8 08 09 0089 08.5
    0x1F 0X1f -0x1F +0x1F 0x 0xG 0x_1 0x-1 0x1p3 0b101 0B101 -0b101 0b2 0b-1 0b+1 -0b-1 1_000 1__0 1_ _1 -_1
    0_7 0_x1 1,000 1.0 1. -1. 1.50 -0.0 .5 -.5 +.5 ._5 .5_ .5_5 .5e1_0 . .. 1_0.5 1._5 1.2.3 1e3 1E3 1e+3 1e-3
    1.5e3 1e e3 1e999 -1e999 1e-999 1e5 1e6 123456.7 1234567.8 0.0001 0.00001 0.1234567891 1e20 1e21 1e38 1e39
    12e03 1234e56 9007199254740993 9007199254740993.0 1.2345678901234567e18 9223372036854775807
    9223372036854775808 -9223372036854775808 -9223372036854775809 18446744073709551615 +18446744073709551615
    18446744073709551616 123456789012345678901234567890 0xFFFFFFFFFFFFFFFF +0xFFFFFFFFFFFFFFFF
    0x10000000000000000 01777777777777777777777 02000000000000000000000 .inf .Inf .INF +.inf -.inf .iNF .nan
    .NaN .NAN -.nan inf +inf -Infinity NaN +nan 1:30 190:20:30 1:30.5 22:22 2001-12-14 2001-1-2
    2001-12-14T21:59:43Z 2001-12-14t21:59:43.10-05:00 1h 500m 1Gi 10.0.0.1 1.10 ١٢ é -é 0é '1' \"yes\" ''
";

pub const TAGS: &[&str] = &[
    "!",
    "!!str",
    "!!int",
    "!!float",
    "!!bool",
    "!!null",
    "!!binary",
    "!!timestamp",
    "!!merge",
    "!!map",
    "!local",
    "!<tag:yaml.org,2002:int>",
];

#[rustfmt::skip]
pub const TAGGED: &[&str] = &[
    "", "~", "1", "'1'", "0x10", "1.0", "1.5", "18446744073709551615", "yes", "\"off\"", "text", "<<", ".inf",
    "aGk=", "aGk", "aGl=", "'aG k='", "\"aG\\nk=\"", "/+KC", "2001-12-14", "2001-1-2", "2001-02-30", "01-02-03",
    "2001-12-14T21:59:43Z", "2001-12-14t21:59:43.10-05:00", "2001-12-14 21:59:43.10", "2001-12-14T21:59:43",
];

pub const ACCEPTED: &[&str] = &[
    // Documents
    "---\nHEAD---\nHEAD---\n",
    "# header\n\n--- # first\nHEAD---   \n---\n# nothing\n---\nnull\n---\n~\n---\nHEAD",
    "HEAD---# tight\nHEAD---\t\nHEAD---",
    "HEAD...\n---\nHEAD... # end\n",
    "HEAD...\nHEADdropped: [\n",
    "HEAD...\n%YAML 1.1\n---\nHEAD",
    "HEAD%YAML 1.1\n---\nHEAD",
    "HEAD---\n\u{feff}HEAD",
    "HEADv: |\n  ---\n  text\n---\nHEAD",
    "  apiVersion: v1\n  kind: Example\n  metadata: {name: NAME}\n",
    "!!map\nHEAD",
    // JSON, and YAML that starts like it
    "{JSON}{JSON}\n\n {JSON} null",
    r#"{JSON,"v":[1.0,1e3,-0,-0.0,1.5,1e21,9223372036854775808,123456789012345678901234567890]}"#,
    r#"{JSON,"v":"\ud83d\ude00\/\u0000","v2":1,"v2":2,"<<":{"a":1}}"#,
    "{\n\tJSON\n}",
    "{apiVersion: v1, kind: Example, metadata: {name: NAME}, v: yes}\n---\nHEAD",
    "{JSON, \"v\": 0644, # comment\n}",
    "{JSON}\n---\n{JSON}\n---\nHEAD",
    "{JSON} # comment\n",
    "{JSON}\nHEAD",
    "# comment\n{JSON}",
    // Lists
    "apiVersion: v1\nkind: List\nitems:\n- {JSON}\n- {JSON, v: 1}\n",
    "kind: List\nitems: [{JSON}]",
    "apiVersion: a/v1\nkind: ThingList\nitems:\n- metadata: {name: NAME}\n- {JSON}\n",
    r#"{"apiVersion":"v1","kind":"List","items":[{JSON},{JSON}]}"#,
    "apiVersion: v1\nkind: List\nitems: []\n---\napiVersion: v1\nkind: List\nitems:\n---\nHEAD",
    "apiVersion: a/v1\nkind: AllowList\nmetadata: {name: NAME}\n",
    // Keys, anchors and merges
    "HEADv: 1\nv: 2\nw: {a: 1}\nw: {b: 2}\n",
    "HEAD? v\n: 1\n? w\n? |\n  x\n: 2\n",
    "HEADa: &a {x: 1, z: 1}\nbefore: {x: 2, <<: *a}\nafter: {<<: *a, x: 2}\n",
    "HEADa: &a {x: 1}\nb: &b {x: 2, z: 2}\nlist: {<<: [*a, *b]}\ntwice: {<<: *a, <<: *b}\n",
    "HEADa: {<<: {x: 1}}\nb: {'<<': {x: 1}}\nc: {!!merge <<: {x: 1}}\nd: {<<: []}\ne: {! <<: {x: 1}}\n",
    "HEADa: &a <<\nb: {*a : {x: 1}}\n",
    "HEADa: &a 1\nb: *a\nc: &a 2\nd: *a\n&k e: *k\n*a: 3\nf: &f\ng: *f\n",
    "HEADa: &a [&a 1, *a]\nb: *a\n",
    "HEADa: !!set {x, z}\nb: !!omap [x: 1]\nc: !!str [1]\nd: !!null {x: 1}\n",
    "HEADv: !!binary |\n  aGVsbG8g\n  d29ybGQ=\n",
    // Scalars
    "HEADa: |\n  x\n\nb: |-\n  x\n\nc: |+\n  x\n\nd: >\n  x\n  z\n\n   w\ne: |2\n    x\nf: |\ng: |#c\n  x",
    "HEADv: \"\\0\\a\\b\\t\\n\\v\\f\\r\\e\\ \\\"\\\\\\N\\_\\L\\P\\x41\\xe9\\u00e9\\U0001F600\"\n",
    "HEADa: \"it\\'s \\\\' \\\\\\'\"\nb: 'c:\\'\nc: it\\'s\nd: |\n  \\' \\\\'\n",
    "HEADa: \"\\' \u{fdd0} \\uFDD1 \\U0000fdd2\"\n",
    "HEADv:\n  a: \"x\nz\"\n  b: 'x\n\nz'\n  c: [1,\n2\n]\n  d: {\nx: 1\n}\n",
    "HEADv: a\n  b\n\n  - c\n",
    "HEADv: [kubectl, apply, -f, -]\nw: [-, -a, a-]\n",
    "HEADv: [http://a:80/b, a:b, arn:aws:s3:::, s3:]\nw: {a:, b:c, d:}\n",
    "HEADv: {\"a\":[1], 'b':{c: 2}, \"d\" :[3]}\n",
    "HEADv: ['hi!', 'a !', a!, \"!a,\"]\nw: no!,really\n",
    "HEADv: [a: 1, b, ? c : d, ]\n",
    "HEADa: \"x\"#c\nb: [1]#c\nc: x#c\n",
    "HEADa:\tx\t\nb: [\t1,\n\t2]\nc: x\ty\nd: |\n  x\n  \tx\n",
    "HEADa: x\u{85}b: \"x \u{2028} z\"\nc: x\u{a0}\nd: x\u{feff}\re: 1\n",
];

pub const REFUSED: &[&str] = &[
    "--- {JSON}\n",
    "HEAD--- text\nHEAD",
    "HEAD----\nHEAD",
    "---#tight\nHEAD",
    "HEADv: \"a\n---\nb\"\n",
    "%YAML 1.1\n---\nHEAD",
    "%YAML 1.2\n---\nHEAD",
    "%TAG !e! tag:example.com,2000:\n---\nHEAD",
    "HEADa: &a 1\n---\nHEADb: *a\n",
    "[{JSON}]",
    "text",
    "{JSON",
    "{JSON}{JSON}{JSON,}",
    "{JSON},{JSON}",
    "{JSON}\n{JSON}\n---\nHEAD",
    r#"{JSON,"v":1e999}"#,
    "HEADv:\n\ta: 1\n",
    "HEADv:\n  -\ta\n",
    "HEADv: 1\n\t\nw: 2\n",
    "HEADv:\n  ~: 1\n",
    "HEADv: |\n  \tx\n",
    "HEADv: a: b\n",
    "HEADv: - a\n",
    "HEADv: @a\n",
    "HEADv: {{ .Values.a }}\n",
    "HEADv: *.example.com\n",
    "HEADv: &a.b 1\n",
    "HEADv: &a [*a]\n",
    "HEADv: {<<: 1}\n",
    "HEADv: {<<: }\n",
    "HEADa: &a [{x: 1}]\nv: {<<: *a}\n",
    "HEADv: {[a]: 1}\n",
    "HEADv: \"\\d\"\n",
    "HEADv: \"\\ud83d\\ude00\"\n",
    "HEADv: a\u{1b}\n",
    "HEADv: a\u{7f}\n",
    "HEADv: !e!a 1\n",
    "HEADv: [!<a>, b]\n",
    "HEADv: |0\n  a\n",
    "HEAD  labels: {a: 1}\n",
    "HEAD  annotations: {a: yes}\n",
    "HEAD  annotations: [a]\n",
    "HEAD  namespace: 1\n",
    "apiVersion: v1\nmetadata: {name: NAME}\n",
    "apiVersion: v1\nkind: List\nitems: {JSON}\n",
    "apiVersion: v1\nkind: List\nitems: [{JSON}, 1]\n",
];

pub const ONLY_KUBECTL_ACCEPTS: &[&str] = &[
    "{JSON,}\n{JSON}\n",
    "  apiVersion: v1\n  kind: Example\n  metadata: {name: NAME}\ndropped: 1\n",
    "HEADv: [!!str, a]\n",
    "HEADv: [a :]\n",
    "HEAD\r---\rdropped: 1\n",
    "HEADv: .inf\nv: 1\n",
    r#"{JSON,"v":"\ud83d"}"#,
];

pub const ONLY_WE_ACCEPT: &[&str] = &[
    "HEADitems: [1]\n",
    "apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: List, items: [{JSON}]}]\n",
    "HEADv: [http://a/?b]\n",
    "HEADv: \"a\\/b\"\n",
];
