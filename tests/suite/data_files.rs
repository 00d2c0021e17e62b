//! `.npy` and `.png` files. Their bytes are put together here, from the formats' specifications.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{COPY, Folder, GLC, Ran, kernel};

fn copier(shape: &[usize]) -> Folder {
    Folder::with(kernel(COPY, json!({"outputShape": shape, "inputs": null})))
}

fn npy(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn png(size: [u32; 2], color: png::ColorType, depth: png::BitDepth, data: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, size[0], size[1]);
    encoder.set_color(color);
    encoder.set_depth(depth);
    if color == png::ColorType::Indexed {
        encoder.set_palette(&[0, 0, 0, 255, 51, 0][..]);
    }
    encoder.write_header().unwrap().write_image_data(data).unwrap();
    bytes
}

fn pixels(bytes: &[u8]) -> Vec<u8> {
    let mut reader = png::Decoder::new(std::io::Cursor::new(bytes)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    pixels
}

#[test]
fn npy_files_of_each_type_and_order() {
    let folder = copier(&[2, 3]);
    let numbers = [1_u8, 2, 3, 4, 5, 6];
    for (descr, order, data) in [
        ("|u1", "False", numbers.to_vec()),
        ("|i1", "True", vec![1, 4, 2, 5, 3, 6]),
        (">i2", "False", numbers.map(|n| i16::from(n).to_be_bytes()).concat()),
        ("<i8", "False", numbers.map(|n| i64::from(n).to_le_bytes()).concat()),
        ("<f2", "False", numbers.map(|n| half::f16::from(n).to_le_bytes()).concat()),
        ("=f4", "False", numbers.map(|n| f32::from(n).to_ne_bytes()).concat()),
        (">f8", "False", numbers.map(|n| f64::from(n).to_be_bytes()).concat()),
    ] {
        assert_eq!(
            folder.write("x.npy", npy(descr, order, "(2, 3)", &data)).data("p.json --input x=x.npy"),
            numbers.map(f64::from),
            "{descr}"
        );
    }
}

#[test]
fn any_byte_but_zero_is_true_in_a_mask() {
    let folder = copier(&[3]);
    folder.write("x.npy", npy("|b1", "False", "(3,)", &[0, 255, 1]));
    assert_eq!(folder.data("p.json --input x=x.npy"), [0.0, 1.0, 1.0]);
}

/// `glc COMMAND p.json` for a kernel that reads none of its inputs, with room for far less than their floats.
fn with_unread(folder: &Folder, command: &str, inputs: &[Value]) -> Ran {
    let names: Vec<_> = (0..inputs.len()).map(|index| format!("x{index}")).collect();
    let inputs: Value = names.iter().zip(inputs.to_vec()).collect();
    let program = kernel("void main() { setOutput(1.0); }", json!({"variableNames": names, "inputs": inputs}));
    folder.write("p.json", program.to_string());
    let script = format!("ulimit -c 0; ulimit -d 800000; exec \"$0\" {command} p.json --format json");
    Command::new("sh").args(["-c", &script, GLC]).current_dir(&folder.path).output().unwrap().into()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Linux's shell")]
fn data_that_is_never_read_takes_little_memory() {
    let folder = Folder::new();
    let black =
        |side: u32| png([side; 2], png::ColorType::Grayscale, png::BitDepth::One, &vec![0; (side / 8 * side) as usize]);
    let zeros = |name: &str, descr: &str, count: u64, bytes: u64| {
        let header = npy(descr, "False", &format!("({count},)"), &[]);
        let file = std::fs::File::options().write(true).open(folder.write(name, &header).path.join(name)).unwrap();
        file.set_len(header.len() as u64 + count * bytes).unwrap();
    };
    folder.write("large.png", black(16384)).write("huge.png", black(16392));
    zeros("small.npy", "<f4", 1 << 20, 4);
    zeros("huge.npy", "|u1", 32000 * 32000, 1);
    for file in ["huge.png", "huge.npy"] {
        assert_eq!(with_unread(&folder, "check", &[json!({"file": file})]).expect(1).codes(), ["limit-exceeded"]);
    }
    with_unread(&folder, "check", &vec![json!({"file": "small.npy"}); 300]).expect(0);
    with_unread(&folder, "run", &[json!({"file": "large.png"}), json!({"shape": [32000, 32000], "random": {}})])
        .expect(0);
}

#[test]
fn results_come_back_from_the_files_that_they_are_saved_in() {
    let folder = copier(&[3]);
    for file in ["out.npy", "out.json"] {
        folder.glc(&format!("run p.json --input x=0.1,-inf,3e-20 -o {file}")).expect(0);
        assert_eq!(folder.data(&format!("p.json --input x={file}")), [0.1, f64::NEG_INFINITY, 3e-20]);
    }
    assert!(folder.read("out.npy").ends_with(&[0.1_f32, f32::NEG_INFINITY, 3e-20].map(f32::to_le_bytes).concat()));
}

#[test]
fn pictures_of_each_kind_and_range() {
    use png::{BitDepth::*, ColorType::*};
    let read = |shape: &[usize], bytes: Vec<u8>, flags: &str| {
        copier(shape).write("x.png", bytes).data(&format!("p.json --input x=x.png{flags}"))
    };
    assert_eq!(read(&[1, 2, 1], png([2, 1], Grayscale, Eight, &[51, 255]), ""), [0.2, 1.0]);
    assert_eq!(
        read(&[2, 1, 1], png([1, 2], Grayscale, Sixteen, &[1, 2, 255, 255]), " --pixel-range 0,65535"),
        [258.0, 65535.0]
    );
    assert_eq!(read(&[1, 2, 3], png([2, 1], Indexed, One, &[0b1000_0000]), ""), [1.0, 0.2, 0.0, 0.0, 0.0, 0.0]);
    assert_eq!(
        read(&[1, 1, 4], png([1, 1], Rgba, Eight, &[0, 255, 0, 255]), " --pixel-range -1,1"),
        [-1.0, 1.0, -1.0, 1.0]
    );
}

#[test]
fn grey_samples_of_few_bits_are_themselves_as_integers() {
    let folder = Folder::with(kernel(
        COPY,
        json!({"outputShape": [1, 4, 1], "inputs": {"x": {"file": "x.png", "dtype": "int32"}}}),
    ));
    folder.write("x.png", png([4, 1], png::ColorType::Grayscale, png::BitDepth::Two, &[0b00_01_10_11]));
    assert_eq!(folder.data("p.json"), [0.0, 1.0, 2.0, 3.0]);
}

#[test]
fn pictures_heat_maps_and_differences_are_written() {
    let folder = Folder::with(kernel(
        COPY,
        json!({"outputShape": [1, 4], "inputs": {"x": [[0, 0.2, "NaN", "Infinity"]]}, "expected": [0, 1, "NaN", 0]}),
    ));
    assert_eq!(folder.glc("run p.json -o a.png --format json").expect(0).codes(), ["not-representable"]);
    assert_eq!(pixels(&folder.read("a.png")), [0, 51, 0, 255]);
    folder.glc("run p.json -o a.png --heatmap").expect(0);
    assert_eq!(pixels(&folder.read("a.png")), [16, 16, 64, 255, 240, 96, 255, 0, 255, 255, 0, 0]);
    folder.glc("test p.json --diff-dir diffs").expect(1);
    assert_eq!(pixels(&folder.read("diffs/p.webgl2.diff.png")), [16, 16, 64, 255, 240, 96, 16, 16, 64, 255, 0, 0]);
}

#[test]
fn damaged_files_are_named_and_leave_the_output_alone() {
    let folder = copier(&[2]);
    let picture = png(
        [64, 64],
        png::ColorType::Grayscale,
        png::BitDepth::Eight,
        &Vec::from_iter((0..4096_u32).map(|n| (n * n / 7) as u8)),
    );
    // One grey pixel, stored plainly, with whatever other chunk is given and this checksum of its samples.
    let chunked = |color, kind: &[u8; 4], content: &[u8], adler: u8| {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, 1, 1);
        encoder.set_color(color);
        let mut writer = encoder.write_header().unwrap();
        writer.write_chunk(png::chunk::ChunkType(*kind), content).unwrap();
        writer.write_chunk(png::chunk::IDAT, &[0x78, 1, 1, 2, 0, 0xfd, 0xff, 0, 0, 0, 2, 0, adler]).unwrap();
        drop(writer);
        bytes
    };
    let transparent = chunked(png::ColorType::Grayscale, b"tRNS", &[0, 7], 1);
    assert_eq!(copier(&[1, 1, 2]).write("x.png", &transparent).data("p.json --input x=x.png"), [0.0, 1.0]);
    folder.write("out.npy", "precious");
    for (name, bytes, says) in [
        ("x.npy", npy("<f4", "False", "(1000000000,)", &[0; 8]), "promises 4000000000 bytes"),
        ("x.npy", npy("<f4", "False", "(2,)", &[0; 8])[..20].to_vec(), "cut short"),
        ("x.npy", npy("<f4", "False", "(4294967296, 4294967296)", &[]), "too large"),
        ("x.npy", npy("<i8", "False", "(2,)", &[1_i64 << 40, 0].map(i64::to_le_bytes).concat()), "1099511627776"),
        ("x.npy", npy("<c8", "False", "(1,)", &[0; 8]), "not a float"),
        ("x.png", picture[..picture.len() / 2].to_vec(), "cut short"),
        ("x.png", chunked(png::ColorType::Grayscale, b"tRNS", &[0, 7], 9), "not a valid PNG"),
        ("x.png", [&transparent[..42], &[8], &transparent[43..]].concat(), "CRC"),
        ("x.png", chunked(png::ColorType::Indexed, b"PLTE", &[0; 4], 1), "palette"),
    ] {
        let ran = folder.write(name, bytes).glc(&format!("run p.json --input x={name} -o out.npy")).expect(1);
        assert!(ran.stderr.contains(says), "{}", ran.stderr);
        assert_eq!(folder.text("out.npy"), "precious");
    }
}
