//! What terminals and CI services are given.

use serde_json::{Value, json};

use crate::support::{COPY, Folder, kernel};

fn sarif_run(folder: &Folder, arguments: &str) -> Value {
    folder.glc(&format!("check {arguments} --format sarif")).stdout.parse::<Value>().unwrap()["runs"][0].take()
}

/// Two programs of two cases each, with one fault in the code that they share.
fn shared_fault() -> Folder {
    let folder = Folder::new();
    let program = json!({"outputShape": [1], "userCodeFile": "./../lib/k.glsl", "cases": {"a": {}, "b": {}}});
    folder.write("kernels/p.json", program.to_string()).write("kernels/q.json", program.to_string());
    folder.write("lib/k.glsl", "void main() { setOutput(oops); }");
    folder
}

#[test]
fn a_fault_is_annotated_once() {
    let folder = shared_fault();
    assert_eq!(folder.glc("check . --target all --format github").expect(1).stdout.lines().count(), 1);
    assert_eq!(sarif_run(&folder, ". --target all")["results"].as_array().unwrap().len(), 1);
    assert_eq!(folder.glc("check kernels/p.json --target all --format json").codes().len(), 4);
}

#[test]
#[cfg(unix)]
fn paths_have_no_detours_but_those_through_links() {
    let folder = shared_fault();
    assert!(folder.glc("check ./kernels --format github").stdout.contains(",file=lib/k.glsl,"));
    let location = &sarif_run(&folder, ".")["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "lib/k.glsl");
    std::os::unix::fs::symlink("../kernels", folder.path.join("lib/link")).unwrap();
    assert!(folder.glc("check lib/link --format github").stdout.contains(",file=lib/link/../lib/k.glsl,"));
}

#[test]
fn every_sarif_result_has_a_location() {
    let folder = Folder::with(kernel(COPY, Value::Null));
    for (arguments, file) in [("no.json", "no.json"), ("./no.frag", "no.frag"), ("p.json --case no", "p.json")] {
        let location = &sarif_run(&folder, arguments)["results"][0]["locations"][0]["physicalLocation"];
        assert_eq!(*location, json!({"artifactLocation": {"uri": file}, "region": {"startLine": 1}}));
    }
    let run = sarif_run(&Folder::new(), ".");
    assert_eq!((&run["results"], &run["invocations"][0]["executionSuccessful"]), (&json!([]), &json!(false)));
    assert!(run["invocations"][0]["toolExecutionNotifications"].to_string().contains("no program was found"));
}

#[test]
fn no_output_has_characters_that_a_terminal_acts_on_or_xml_forbids() {
    const ODD: [char; 4] = ['\u{9b}', '\u{202e}', '\u{fffe}', '\u{ffff}'];
    let (folder, odd) = (Folder::new(), String::from_iter(ODD));
    let code = format!("void main() {{ /* {odd} */ oops; }}");
    folder.write(&format!("{odd}.json"), kernel(&code, json!({"name": odd, &odd: 1, "cases": {&odd: {}}})).to_string());
    for command in ["check .", "check . --show-source", "inspect .", "test . --junit r.xml"] {
        let formats = if command == "check ." { &["human", "json", "github", "sarif"][..] } else { &["human", "json"] };
        for format in formats {
            let ran = folder.glc(&format!("{command} --format {format} --color always"));
            assert!(!ran.stdout.contains(ODD) && !ran.stderr.contains(ODD), "{command} {format}");
        }
    }
    assert!(!folder.text("r.xml").contains(ODD));
    assert_eq!(folder.glc("check . --format json").objects("file")[0]["file"], format!("{odd}.json"));
}
