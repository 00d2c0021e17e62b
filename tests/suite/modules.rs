//! JavaScript modules as programs.

use serde_json::json;

use crate::support::{COPY, Folder, Ran, kernel};

const SWEEP: &str = "
console.log('{\"noise\": true}');
setInterval(() => {}, 1000);
class Copy {
  variableNames = ['x'];
  userCode = 'void main() { setOutput(getXAtOutCoords()); }';
  constructor(data, expected) {
    Object.assign(this, {rank: 1, inputs: {x: data}, expected});
  }
  get outputShape() { return [this.inputs.x.length]; }
}
const programs = [new Copy(Float32Array.of(1, NaN), [1, NaN]), new Copy([1, 2, 3], [1, 2, 4])];
";

#[test]
fn each_variant_is_tested_and_those_that_fail_are_named() {
    for (file, export) in [("k.mjs", "export default programs;"), ("k.cjs", "module.exports = programs;")] {
        let folder = Folder::new();
        let ran = folder.write(file, format!("{SWEEP}{export}")).glc(&format!("test {file}")).expect(1);
        assert!(ran.stdout.starts_with("FAIL k-1 (webgl2)\n") && !ran.stderr.contains("warning"), "{}", ran.stdout);
        assert_eq!(ran.last_line(), "1 passed, 1 failed");
        assert_eq!(folder.data(&format!("{file} --case k-1")), [1.0, 2.0, 3.0]);
    }
}

#[test]
fn a_folder_search_never_evaluates_a_module() {
    let folder = Folder::new();
    folder.write("k.mjs", "import fs from 'node:fs'; fs.writeFileSync('ran', '');").glc("check .").expect(2);
    assert!(!folder.path.join("ran").exists());
    assert!(folder.glc("check k.mjs").expect(1).stderr.contains("no default export"));
    assert!(folder.path.join("ran").exists());
}

#[test]
fn a_missing_node_or_an_early_exit_is_explained() {
    let folder = Folder::new();
    folder.write("k.mjs", "process.exit(0);");
    assert!(folder.glc("check k.mjs").expect(1).stderr.contains("ended before"));
    assert!(
        Ran::from(folder.command("check k.mjs").env("GLC_NODE", "/nowhere").output().unwrap())
            .expect(2)
            .stderr
            .contains("Node.js 20")
    );
}

fn scaling(more: &str) -> String {
    let code = "'uniform float k; void main() { setOutput(k * getXAtOutCoords()); }'";
    format!("{{variableNames: ['x'], outputShape: [3, 100], userCode: {code}, uniforms: {{k: 2}}, {more}}}")
}

const RANDOM: &str = "inputs: {x: {random: {seed: 1}}}";

#[test]
fn a_reference_gets_the_inputs_and_uniforms_that_the_kernel_gets() {
    let test = |reference: &str, flags: &str| {
        let module = format!("export default {};", scaling(&format!("{RANDOM},\n{reference}")));
        Folder::new().write("k.mjs", module).glc(&format!("test k.mjs --format json{flags}"))
    };
    let right = "reference: async ({x}, {k}) => x.data.map(v => v * k * x.shape[0] / 3)";
    test(right, "").expect(0);
    test(right, " -u k=5 -i x=random").expect(0);
    test("reference: ({x}) => x.data.map(v => v * 2.01), expected: {atol: 0.02}", "").expect(0);
    for (reference, code) in [
        ("reference: ({x}) => x.data.map(v => v * 2.01)", "mismatch"),
        ("reference: ({x}) => x.data.slice(1)", "shape-mismatch"),
        ("reference: ({x}) => [x.data]", "module-failed"),
        ("reference() { throw new Error('no'); }", "module-failed"),
        ("reference() { process.exit(0); }", "module-failed"),
    ] {
        let found = test(reference, "").expect(1).objects("severity");
        assert_eq!((&found[0]["code"], &found[0]["line"]), (&code.into(), &2.into()), "{reference}");
    }
    test("reference: ({x}) => x.data", " --bless").expect(2);
    test("reference() { throw new Error('no'); }", " --bless").expect(1);
    let cases = test(&format!("{right}, cases: {{a: {{}}, b: {{reference: ({{x}}) => x.data}}}}"), "").expect(1);
    assert_eq!(Vec::from_iter(cases.objects("status").iter().map(|test| test["status"].clone())), ["passed", "failed"]);
}

#[test]
fn long_typed_arrays_keep_their_values_and_are_held_to_their_type() {
    let folder = Folder::new();
    let module = |inputs: &str| {
        folder.write("k.mjs", format!("export default {};", scaling(&format!("inputs: {{x: {inputs}}}"))))
    };
    for class in ["Float32Array", "Float64Array", "Int16Array", "Int32Array"] {
        let data =
            module(&format!("{{shape: [3, 100], data: {class}.from({{length: 300}}, (_, i) => i - 7)}}")).data("k.mjs");
        assert_eq!(data, Vec::from_iter((0..300).map(|at| f64::from(2 * (at - 7)))), "{class}");
    }
    let ran =
        module("{dtype: 'int32', data: new Float32Array(300).fill(0.5)}").glc("run k.mjs --format json").expect(1);
    assert!(ran.codes().contains(&"invalid-value".to_owned()));
}

#[test]
fn blessing_writes_beside_the_module() {
    let folder = Folder::new();
    let small = "{variableNames: [], outputShape: [2], userCode: 'void main() { setOutput(1.5); }'}";
    let module = format!("export default [{}, {small}];", scaling(RANDOM));
    folder.write("k.mjs", &module).glc("test k.mjs").expect(1);
    folder.glc("test k.mjs --bless --filter k-1").expect(0);
    folder.glc("test k.mjs --bless").expect(0);
    assert_eq!(folder.glc("test k.mjs").expect(0).last_line(), "2 passed, 0 failed");
    assert_eq!(folder.text("k.mjs"), module);
    assert!(
        folder.text("k.mjs.expected.json").contains("[1.5, 1.5]")
            && folder.path.join("k.mjs.k-0.expected.npy").exists()
    );

    folder.write("k.mjs", module.replace("1.5", "2.5").replace("k: 2", "k: 3"));
    assert_eq!(folder.glc("test k.mjs").expect(1).last_line(), "0 passed, 2 failed");
    folder.glc("test k.mjs --bless").expect(0);
    folder.glc("test k.mjs").expect(0);
}

#[test]
fn a_typo_in_an_imported_template_is_reported_once_on_its_line() {
    for (key, template) in [
        ("variableNames: [], outputShape: [n], userCode", "\nvoid main() {\n  float n = ${n}.0;\n  setOutput(m);\n}"),
        (
            "size: [n, n], fragmentCode",
            "precision highp float;\nvoid main() {\n  float n = ${n}.0;\n  gl_FragColor = vec4(m);\n}",
        ),
    ] {
        let folder = Folder::new();
        folder.write("lib/code.mjs", format!("export const code = n => `{template}`;"));
        let programs = format!("Array.from({{length: 100}}, (_, n) => (n++, {{{key}: code(n)}}))");
        folder.write("k.mjs", format!("import {{code}} from './lib/code.mjs'; export default {programs};"));
        let found = folder.glc("check k.mjs --format json").expect(1).objects("severity");
        assert_eq!((found.len(), &found[0]["file"], &found[0]["line"]), (1, &"lib/code.mjs".into(), &4.into()));
    }
}

#[test]
fn of_two_templates_with_one_text_neither_is_blamed() {
    let program = |name: &str| format!("{{variableNames: ['{name}'], outputShape: [1], userCode: '{COPY}'}}");
    let module = format!("export default [\n{},\n{}];", program("x"), program("y"));
    let found = Folder::new().write("k.mjs", module).glc("check k.mjs --format json").expect(1).objects("severity");
    assert_eq!((&found[0]["case"], &found[0]["line"], &found[0]["codeLine"]), (&"k-1".into(), &json!(null), &1.into()));
}

#[test]
fn marked_modules_in_a_folder_are_named_or_run() {
    let folder = Folder::with(kernel(COPY, json!({"expected": [1, 2, 3]})));
    folder.write("deep/k.glc.mjs", format!("export default {};", kernel(COPY, json!({"expected": [1, 2, 4]}))));
    assert!(folder.glc("test .").expect(0).stderr.contains("skipped 1 module: `deep/k.glc.mjs`"));
    assert_eq!(folder.glc("test . --modules").expect(1).last_line(), "1 passed, 1 failed");
    assert_eq!(folder.glc("test . deep/k.glc.mjs").expect(1).stderr.matches("skipped").count(), 0);
}

#[test]
fn an_object_may_keep_fields_of_its_own() {
    let class = "class One { variableNames = []; outputShape = [1]; target = 3; self = this; size = 'large';
        userCode = 'void main() { setOutput(1.0); }'; }";
    for (export, codes) in [("new One()", &[][..]), ("{...new One()}", &["unknown-key"])] {
        let ran =
            Folder::new().write("k.mjs", format!("{class} export default {export};")).glc("run k.mjs --format json");
        assert_eq!(ran.codes(), codes);
        assert_eq!(ran.expect(0).data(), [1.0]);
    }
}

#[test]
fn a_module_that_exports_too_much_text_is_refused() {
    let folder = Folder::new();
    let ran =
        folder.write("k.mjs", "export default {description: ' '.repeat(64 << 20)};").glc("check k.mjs --format json");
    assert_eq!(ran.expect(1).codes(), ["limit-exceeded"]);
}
