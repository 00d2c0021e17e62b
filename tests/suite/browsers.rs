//! What `--browser` does without one. `js/test/browser.test.js` has the tests that start Chromium.

use serde_json::{Value, json};

use crate::support::{COPY, Folder, kernel};

#[test]
fn the_probes_recover_each_part_of_a_profile() {
    let exact = json!({"halfFloats": false, "shortInts": false, "flushToZero": false, "division": "exact", "composedFunctions": false});
    let phone = json!({"halfFloats": true, "shortInts": true, "flushToZero": true, "division": "reciprocal", "composedFunctions": true});
    let with_only = |(key, value): (&str, &Value)| {
        let mut arithmetic = exact.clone();
        arithmetic[key] = value.clone();
        arithmetic
    };
    let parts = phone.as_object().unwrap().iter().map(|(key, value)| with_only((key, value)));
    let (folder, up) = (Folder::new(), with_only(("division", &json!("reciprocal-up"))));
    let probe = |flags: &str| {
        folder.glc(&format!("info --gpu reference --save-profile found.json {flags}")).expect(0);
        folder.text("found.json").parse::<Value>().unwrap()
    };
    for arithmetic in parts.chain([up]) {
        folder.write("given.json", json!({"arithmetic": arithmetic}).to_string());
        assert_eq!(probe("--profile given.json")["arithmetic"], arithmetic);
    }
    assert_eq!(probe("--profile mobile").get("arithmetic"), None);
    let found = probe("--profile phone");
    assert_eq!((&found["arithmetic"], &found["maxTextureSize"]), (&phone, &json!(4096)));
    assert_eq!(probe("--profile found.json"), found);
}

#[test]
fn a_browser_that_is_missing_or_ends_at_once_gives_no_number() {
    let folder = Folder::with(kernel(COPY, Value::Null));
    let missing = folder.glc("run p.json --browser chromeum").expect(3);
    assert!(missing.stdout.is_empty() && missing.stderr.contains("did you mean `chromium`?"), "{}", missing.stderr);
    // glc refuses a browser's flags, and says so.
    let ended = folder.command("run p.json --browser").arg(crate::support::GLC).output().unwrap();
    let said = String::from_utf8_lossy(&ended.stderr);
    assert!(ended.status.code() == Some(3) && said.contains("ended before") && said.contains("--headless"), "{said}");
}

#[test]
fn flags_that_would_be_passed_over_are_refused() {
    let folder = Folder::with(kernel(COPY, Value::Null));
    for arguments in [
        "check p.json --browser chromium",
        "run p.json --listen 0.0.0.0",
        "run p.json --browser chromium --profile phone",
        "info --save-profile found.json",
    ] {
        assert_eq!(folder.glc(&format!("{arguments} --format json")).expect(2).codes(), ["usage"], "{arguments}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn a_run_on_several_devices_tells_where_they_differ() {
    let lossy = "uniform float large; void main() { setOutput((large + getXAtOutCoords()) - large); }";
    for (large, different) in [(1, 0), (1 << 30, 3)] {
        let folder = Folder::with(kernel(lossy, json!({"uniforms": {"large": large}})));
        let ran = folder.glc("run p.json --gpu reference,llvmpipe --format json").expect(0);
        assert_eq!(ran.objects("gpus")[0]["gpus"][1]["different"], different);
    }
}
