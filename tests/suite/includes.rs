//! `#include`, in shaders and in kernels.

use serde_json::{Value, json};

use crate::canvas::place;
use crate::support::{Folder, kernel};

/// `a.frag` starts with `lines`, and draws `VALUE`.
fn including(lines: &str) -> Folder {
    let folder = Folder::new();
    folder.write("src/a.frag", format!("{lines}\nvoid main() {{ gl_FragColor = vec4(VALUE); }}"));
    folder
}

#[track_caller]
fn value(folder: &Folder, flags: &str) -> f64 {
    folder.data(&format!("src/a.frag --size 1x1 --output-format rgba32f --gpu reference{flags}"))[0]
}

#[test]
fn the_search_goes_beside_the_file_then_through_flags_and_packages() {
    let folder = including("#include \"lib/value\"");
    let places = ["node_modules/lib/value.glsl", "src/node_modules/lib/value.glsl", "second/lib/value.glsl"];
    let places = places.into_iter().chain(["first/lib/value.glsl", "src/lib/value.glsl", "src/lib/value"]);
    for (number, name) in places.enumerate() {
        folder.write(name, format!("#define VALUE {number}"));
        assert_eq!(value(&folder, " -I first -I second"), number as f64, "{name}");
    }
}

#[test]
fn a_path_is_relative_to_the_file_that_holds_it() {
    let folder = including("#include <../lib/outer.glsl>");
    folder.write("lib/outer.glsl", "#include \"inner.glsl\"").write("lib/inner.glsl", "#define VALUE 2");
    assert_eq!(value(folder.write("src/inner.glsl", "#define VALUE 3"), ""), 2.0);
}

#[test]
fn a_file_is_repeated_unless_it_is_guarded() {
    for (term, wanted) in [("+ 1", 3.0), ("#pragma once\n+ 1", 1.0), ("#ifndef TERM\n#define TERM\n+ 1\n#endif", 1.0)] {
        let thrice = "#include \"term.glsl\"\n#include \"./term.glsl\"\n#include \"../src/term.glsl\"";
        let folder = including(&format!("const int VALUE = 0\n{thrice}\n;"));
        assert_eq!(value(folder.write("src/term.glsl", term), ""), wanted, "{term}");
    }
}

#[test]
fn an_include_that_is_not_active_is_not_read() {
    let folder = including(
        "#ifdef FANCY\n#include \"fancy.glsl\"\n#else\n#define VALUE 1\n#endif\n/*\n#include \"gone.glsl\"\n*/",
    );
    assert_eq!(value(&folder, ""), 1.0);
    assert_eq!(place(&folder.error("check src/a.frag -D FANCY", 1)), "missing-include at src/a.frag:2");
    assert_eq!(value(folder.write("src/fancy.glsl", "#define VALUE FANCY"), " -D FANCY=4"), 4.0);
}

#[test]
fn each_target_of_a_kernel_has_its_own_includes() {
    let code = "#if __VERSION__ == 300\n#include \"new.glsl\"\n#else\n#include \"old.glsl\"\n#endif
        void main() { setOutput(GAIN * getXAtOutCoords()); }";
    let folder = Folder::with(kernel(code, Value::Null));
    folder.write("new.glsl", "#define GAIN 3.0").write("old.glsl", "#define GAIN 10.0");
    folder.assert_draws("p.json --target webgl2", &[3.0, 6.0, 9.0], 0.0);
    folder.assert_draws("p.json --target webgl1", &[10.0, 20.0, 30.0], 0.0);
}

#[test]
fn an_error_names_the_included_line_and_the_chain() {
    let folder = including("\n#include \"outer.glsl\"");
    folder.write("src/outer.glsl", "\n\n#include \"inner.glsl\"");
    folder.write("src/inner.glsl", "#define VALUE 1\n\n\nint f() { return oops; }");
    let found = folder.error("check src/a.frag", 1);
    assert_eq!(place(&found), "undeclared-name at src/inner.glsl:4");
    let chain = Value::from_iter(found["related"].as_array().unwrap().iter().map(|it| json!([it["file"], it["line"]])));
    assert_eq!(chain, json!([["src/outer.glsl", 3], ["src/a.frag", 2]]));

    folder.write("src/inner.glsl", "\n\n\n\n\nint f() { return 1; }");
    assert_eq!(place(&folder.error("check src/a.frag", 1)), "undeclared-name at src/a.frag:3");
}

#[test]
fn a_cycle_is_an_error_unless_it_is_guarded() {
    let folder = including("#include \"one.glsl\"");
    folder.write("src/one.glsl", "#include \"two.glsl\"").write("src/two.glsl", "#include \"one.glsl\"");
    assert_eq!(folder.error("check src/a.frag", 1)["code"], "use-cycle");
    assert_eq!(value(folder.write("src/one.glsl", "#pragma once\n#include \"two.glsl\"\n#define VALUE 6"), ""), 6.0);
}

#[test]
fn malformed_includes_are_errors_on_their_line() {
    for line in ["#include", "#include value.glsl", "#include \"\"", "#include \"open.glsl\""] {
        let folder = including(&format!("#define VALUE 1\n{line}"));
        folder.write("src/open.glsl", "#if 1");
        assert_eq!(place(&folder.error("check src/a.frag", 1)), "syntax-error at src/a.frag:2", "{line}");
    }
}

#[test]
fn includes_nest_64_deep_and_grow_to_one_mebibyte() {
    let folder = including("#include \"1.glsl\"");
    for depth in 1..=64 {
        folder.write(&format!("src/{depth}.glsl"), format!("#include \"{}.glsl\"", depth + 1));
    }
    folder.write("src/65.glsl", "#define VALUE 65");
    assert_eq!(folder.error("check src/a.frag", 1)["code"], "limit-exceeded");
    assert_eq!(value(folder.write("src/64.glsl", "#define VALUE 64"), ""), 64.0);

    (1..30).for_each(|depth| {
        _ = folder.write(&format!("src/{depth}.glsl"), format!("#include \"{}.glsl\"\n", depth + 1).repeat(2))
    });
    folder.write("src/30.glsl", "int f();");
    assert!(folder.error("check src/a.frag", 1)["message"].as_str().unwrap().contains("limit of 16384"));

    folder.write("src/1.glsl", "#include \"2.glsl\"\n".repeat(3));
    folder.write("src/2.glsl", format!("int f();{}", " ".repeat(400_000)));
    assert_eq!(folder.error("check src/a.frag", 1)["code"], "limit-exceeded");
}
