//! The programs in `programs/` and `tests/programs/`, on every path through glc.

use crate::support::{Folder, assert_snapshot};

#[test]
fn they_pass_in_every_way() {
    let ways = [
        "--gpu auto",
        "--gpu softpipe",
        "--gpu llvmpipe",
        "--gpu llvmpipe --engine compute",
        "--gpu llvmpipe --engine compute --block 2x3x4",
        "--gpu llvmpipe --readback bytes",
        "--gpu llvmpipe --max-texture-size 100",
        "--gpu reference --sanitize",
        "--gpu reference --sanitize --engine compute",
        "--gpu reference --max-texture-size 100",
    ];
    let files = std::fs::read_dir(Folder::at("programs").path).unwrap().map(|entry| entry.unwrap().file_name());
    let files = files.map(|name| format!("programs/{}", name.display())).filter(|path| path.ends_with(".json"));
    let kernels = Vec::from_iter(files).join(" ") + " programs/kernels";
    for flags in ways {
        // The compute engine draws no pictures.
        let (paths, passed) = if flags.contains("compute") { (kernels.as_str(), 81) } else { ("programs", 98) };
        let ran = Folder::at(".").glc(&format!("test {paths} tests/programs {flags}")).expect(0);
        assert_eq!((ran.last_line(), ran.stderr.as_str()), (&*format!("{passed} passed, 0 failed"), ""), "{flags}");
    }
}

#[test]
fn their_shaders_and_manifests() {
    let programs = Folder::at("programs");
    let names =
        std::fs::read_dir(&programs.path).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    for name in names.filter_map(|name| name.strip_suffix(".json").map(str::to_owned)) {
        for target in ["webgl2", "webgl1"] {
            let built = programs.glc(&format!("build {name}.json --target {target}")).expect(0);
            assert_snapshot(&format!("shaders/{name}.{target}"), &built.stdout);
        }
    }
    for (name, arguments) in [
        ("shaders/vertex", "fill.json --emit vert"),
        ("shaders/gather.compute", "gather.json --target webgl2 --engine compute"),
        ("manifests/polynomial", "polynomial.json --emit manifest"),
        ("manifests/softmax", "softmax.json --target webgl2 --emit manifest --profile half-float"),
        ("manifests/life.compute", "life.json --target webgl2 --engine compute --emit manifest"),
        ("manifests/polynomial.tfjs", "polynomial.json --target webgl2 --emit tfjs"),
    ] {
        assert_snapshot(name, &programs.glc(&format!("build {arguments}")).expect(0).stdout);
    }
}

#[test]
fn shape_uniforms_give_one_text_for_many_shapes() {
    let text = |case: &str| {
        Folder::at("programs").glc(&format!("build shape_uniforms.json --target webgl2 --case {case}")).expect(0).stdout
    };
    assert_eq!(text("small"), text("wide"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Mesa")]
fn what_people_see() {
    for (name, arguments) in [
        ("run", "run transpose.json"),
        ("run_elided", "run mandelbrot.json"),
        ("run_pass", "run softmax.json --pass peak"),
        ("trace", "run matmul_packed.json --trace 2,1"),
        ("inspect", "inspect matmul_packed.json --target webgl1"),
    ] {
        assert_snapshot(
            &format!("output/{name}"),
            &Folder::at("programs").glc(&format!("{arguments} --gpu softpipe")).expect(0).stdout,
        );
    }
}
