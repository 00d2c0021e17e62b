//! JavaScript modules as programs.

use crate::support::{Folder, Ran};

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
