//! What works in TensorFlow.js 4.22 works in glc, and what fails there is warned of. Each case was tried there.

use serde_json::{Value, json};

use crate::support::{Folder, kernel};

const PACKED: u8 = 1;
const SHAPE_UNIFORMS: u8 = 2;

/// Copies an input, and adds a `uniform` of 0 if one is named.
fn copy(input: &str, shape: &[usize], flags: u8, uniform: &str) -> Value {
    let getter = format!("get{}{}AtOutCoords()", input[..1].to_uppercase(), &input[1..]);
    let mut program = json!({
        "variableNames": [input], "outputShape": shape, "inputs": {input: {"shape": shape, "range": {}}},
        "packedInputs": flags & PACKED != 0, "packedOutput": flags & PACKED != 0,
        "enableShapeUniforms": flags & SHAPE_UNIFORMS != 0,
        "userCode": format!("void main() {{ setOutput({getter}{}{uniform}); }}", if uniform.is_empty() { "" } else { " + " }),
    });
    if !uniform.is_empty() {
        program["customUniforms"] = json!([{"name": uniform, "type": "float"}]);
        program["uniforms"] = json!({uniform: 0});
    }
    program
}

#[track_caller]
fn assert_only_the_first_differs(fails: Value, works: Value) {
    let codes = |program: &Value| Folder::with(program).glc("check p.json --format json").expect(0).codes();
    assert_eq!(codes(&fails), ["tfjs-difference"], "{fails}");
    assert_eq!(codes(&works), [""; 0], "{works}");
}

#[test]
fn an_input_may_not_be_hidden_by_a_local_of_its_getter() {
    for (name, flags, fails, works) in [
        ("b", PACKED, &[2, 2, 4][..], &[1, 2, 4][..]),
        ("b2", PACKED, &[2, 2, 2, 4], &[2, 2, 4]),
        ("valuesPerRow", PACKED | SHAPE_UNIFORMS, &[3, 3], &[2, 4]),
        ("i", 0, &[3], &[6]),
        ("uv", 0, &[6], &[3]),
        ("index", 0, &[6, 1], &[1, 6]),
        ("row", 0, &[1, 6], &[6, 1]),
        ("texR", 0, &[2, 2, 3], &[1, 2, 3]),
        ("depth2", 0, &[2, 2, 2, 3], &[2, 1, 2, 3]),
    ] {
        assert_only_the_first_differs(copy(name, fails, flags, ""), copy(name, works, flags, ""));
    }
}

#[test]
fn a_name_may_not_be_one_that_the_prelude_declares_or_calls() {
    assert_only_the_first_differs(copy("X", &[6], 0, "offsetX"), copy("X", &[3], 0, "offsetX"));
    assert_only_the_first_differs(copy("x", &[2, 2, 4], 0, "dot"), copy("x", &[2, 4], 0, "dot"));
    assert_only_the_first_differs(copy("texture", &[6], PACKED, ""), copy("texture", &[6], 0, ""));
    assert_only_the_first_differs(copy("ceil", &[6], PACKED | SHAPE_UNIFORMS, ""), copy("ceil", &[6], PACKED, ""));
    assert_only_the_first_differs(copy("newRound", &[6], 0, ""), copy("coords", &[6], 0, ""));
    let with = |code: &str| {
        kernel(&format!("{code}\nvoid main() {{ setOutput(1.0); }}"), json!({"inputs": {"x": [1, 2, 3, 4, 5]}}))
    };
    assert_only_the_first_differs(with("float a = 1.0, offsetx;"), with("void f(float offsetx) {}"));
    assert_only_the_first_differs(with("int newRound(float v) { return 1; }"), with("void newRound(vec2 v) {}"));
    assert_only_the_first_differs(with("#define HASHSCALE1 0.1031"), with("#define HASHSCALE1 443.8975"));
}

#[test]
fn shape_uniforms_fail_for_small_inputs_and_packed_ranks_past_four() {
    let reading = |values: Value| {
        let more = json!({"enableShapeUniforms": true, "inputs": {"x": values}});
        kernel("void main() { setOutput(float(xShape)); }", more)
    };
    assert_only_the_first_differs(reading(json!([1, 2, 3, 4])), reading(json!([1, 2, 3, 4, 5])));
    assert_only_the_first_differs(
        copy("x", &[2; 5], PACKED | SHAPE_UNIFORMS, ""),
        copy("x", &[2; 5], SHAPE_UNIFORMS, ""),
    );
}

#[test]
fn the_output_takes_the_dtype_of_the_first_input() {
    for dtype in ["int32", "bool"] {
        let mut implied = copy("x", &[2], 0, "");
        implied["inputs"]["x"] = json!({"dtype": dtype, "data": [0, 1]});
        let mut stated = implied.clone();
        stated["outputDtype"] = "float32".into();
        assert_only_the_first_differs(implied, stated);
    }
}

#[test]
fn inputs_and_uniforms_may_have_the_names_of_built_ins() {
    for flags in
        ["--target webgl2", "--target webgl1", "--engine compute", "--engine compute --target webgl1", "--sanitize"]
    {
        for (program, elements) in [
            (copy("clamp", &[2, 4], SHAPE_UNIFORMS, "min"), 8),
            (copy("isnan", &[2, 4], 0, "clamp"), 8),
            (copy("min", &[2, 4], 0, "isnan"), 8),
        ] {
            assert_eq!(
                Folder::with(program).data(&format!("p.json {flags}")),
                Vec::from_iter((0..elements).map(f64::from))
            );
        }
        let code = "void main() { setOutput(getMax(1, 0, 0, 0, 1)); }";
        let more = json!({"variableNames": ["max"], "inputs": {"max": {"shape": [3, 3, 3, 3, 3], "range": {}}}});
        assert_eq!(Folder::with(kernel(code, more)).data(&format!("p.json {flags}")), [82.0; 3]);
    }
}
