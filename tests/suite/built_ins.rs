//! Each built-in function on the reference engine, against 64-bit arithmetic, and the results that GLSL leaves open.

use glc::{Dtype, Gpu, Program, Runner, Settings, Tensor};
use half::f16;
use serde_json::json;

/// The numbers that an expression can name: as `a`, `b`, `c`, as the columns `u`, `v`, `w`, or as the matrix `m`.
type Row = [f64; 16];

/// For each row, the value of `expression` with each `k` below `parts`.
fn evaluate(expression: &str, parts: usize, rows: &[Row]) -> Vec<Vec<f64>> {
    let entries = Vec::from_iter((0..16).map(|at| format!("getX(row, {at})"))).join(", ");
    // The macros are TensorFlow.js's stand-ins for the built-ins.
    let code = format!(
        "#undef round\n#undef isnan\n#undef isinf\nvoid main() {{
           int row = getOutputCoords().x, k = getOutputCoords().y;
           mat4 m = mat4({entries});
           vec4 u = m[0], v = m[1], w = m[2];
           float a = u.x, b = u.y, c = u.z;
           setOutput(float({expression}));
         }}"
    );
    let program = json!({"variableNames": ["x"], "outputShape": [rows.len(), parts], "userCode": code});
    let mut case = Program::parse("p.json", &program.to_string()).unwrap().case(None).unwrap().clone();
    case.set_input("x", Tensor::from_values(&[rows.len(), 16], Dtype::Float32, rows.concat()).unwrap()).unwrap();
    let mut runner = Runner::new("");
    runner.gpu = Gpu::Reference;
    let result = runner.run(&case.compile(&Settings::default()).expect(expression)).unwrap();
    Vec::from_iter(result.values()).chunks(parts).map(<[f64]>::to_vec).collect()
}

/// The 32 bits of an integer expression.
fn bits(expression: &str, rows: &[Row]) -> Vec<u32> {
    let halves = evaluate(&format!("uint({expression}) >> 16 * k & 0xffffu"), 2, rows);
    halves.iter().map(|halves| halves[0] as u32 | (halves[1] as u32) << 16).collect()
}

/// In units of a float32's last place at `size`. The nearest float32 is off by 0.
fn error(got: f64, exact: f64, size: f64) -> f64 {
    if got == f64::from(exact as f32) || (got.is_nan() && exact.is_nan()) {
        return 0.0;
    }
    let size = (size as f32).min(f32::MAX.next_down());
    (got - exact).abs() / (f64::from(size.next_up()) - f64::from(size))
}

/// A result smaller than `scale` has the error allowed at `scale`, since its terms may have cancelled.
#[track_caller]
fn assert_near(expression: &str, rows: &[Row], [units, scale]: [f64; 2], exact: impl Fn(&Row) -> Vec<f64>) {
    for (row, got) in rows.iter().zip(evaluate(expression, exact(&rows[0]).len(), rows)) {
        let wanted = exact(row);
        let is_near = |(&got, &exact): (&f64, &f64)| error(got, exact, exact.abs().max(scale)) <= units;
        assert!(got.iter().zip(&wanted).all(is_near), "{expression} is {got:?}, not {wanted:?}, for {row:?}");
    }
}

const EXACT: [f64; 2] = [0.0, 0.0];
const TWO_UNITS: [f64; 2] = [2.0, 0.0];

fn row(first: &[f64]) -> Row {
    std::array::from_fn(|at| first.get(at).copied().unwrap_or(0.0))
}

fn random() -> impl Iterator<Item = u32> {
    let step = |&state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(1), step).skip(1).map(|state| (state >> 32) as u32)
}

/// The ends of each domain and range, with their neighbours and their negatives.
fn edges() -> Vec<f64> {
    use std::f32::consts::{FRAC_PI_2, PI};
    let small = [0.0, f32::MIN_POSITIVE, 1e-4, 0.5, 1.0, 1.5, 2.5, FRAC_PI_2, PI];
    let large = [88.72284, 103.9, 128.0, 149.0, 1e6, 8_388_608.0, 4_294_967_296.0, 1e22, f32::MAX, f32::NAN];
    let near = small.into_iter().chain(large).flat_map(|x| [x.next_down(), x, x.next_up()]);
    near.flat_map(|x| [x, -x]).map(f64::from).collect()
}

/// The edges, floats of every size, and floats of everyday sizes.
fn floats() -> Vec<f64> {
    let everyday = random().take(300).map(|bits| (bits.cast_signed() as f32 / 1.5e9).powi(7));
    edges().into_iter().chain(random().take(300).map(f32::from_bits).chain(everyday).map(f64::from)).collect()
}

fn singles() -> Vec<Row> {
    floats().into_iter().map(|a| row(&[a])).collect()
}

fn pairs(seconds: &[f64]) -> Vec<Row> {
    floats().into_iter().flat_map(|a| seconds.iter().map(move |&b| row(&[a, b]))).collect()
}

/// Multiples of a quarter from -2 to 2, whose sums and products are exact.
fn quarters() -> Vec<Row> {
    Vec::from_iter(random().take(16 * 200).map(|bits| f64::from(bits % 17) / 4.0 - 2.0)).chunks(16).map(row).collect()
}

type Unary = fn(f64) -> f64;
type Parts = fn(&Row) -> Vec<f64>;
type Pack = fn(f32) -> u32;
type Unpack = fn(u16) -> f64;

#[test]
fn elementary_functions_are_within_two_units_in_the_last_place() {
    let functions: [(&str, Unary); 20] = [
        ("radians", f64::to_radians),
        ("degrees", f64::to_degrees),
        ("sin", f64::sin),
        ("cos", f64::cos),
        ("tan", f64::tan),
        ("asin", f64::asin),
        ("acos", f64::acos),
        ("atan", f64::atan),
        ("sinh", f64::sinh),
        ("cosh", f64::cosh),
        ("tanh", f64::tanh),
        ("asinh", f64::asinh),
        ("acosh", f64::acosh),
        ("atanh", f64::atanh),
        ("exp", f64::exp),
        ("exp2", f64::exp2),
        ("log", f64::ln),
        ("log2", f64::log2),
        ("sqrt", f64::sqrt),
        ("inversesqrt", |x| 1.0 / x.sqrt()),
    ];
    for (name, exact) in functions {
        assert_near(&format!("{name}(a)"), &singles(), TWO_UNITS, |row| vec![exact(row[0])]);
    }
    let rows = pairs(&[-300.5, -2.0, -0.125, 0.5, 1.0, 3.0, 7.25, 3e8]);
    assert_near("pow(abs(a), b)", &rows, TWO_UNITS, |row| vec![row[0].abs().powf(row[1])]);
    assert_near("vec2(atan(a, b), atan(b, a))[k]", &rows, TWO_UNITS, |&[a, b, ..]| vec![a.atan2(b), b.atan2(a)]);
}

#[test]
fn functions_of_one_float_that_can_be_exact_are() {
    let functions: [(&str, Unary); 12] = [
        ("sqrt(a)", f64::sqrt),
        ("abs(a)", f64::abs),
        ("sign(a)", |x| f64::from(x > 0.0) - f64::from(x < 0.0)),
        ("floor(a)", f64::floor),
        ("ceil(a)", f64::ceil),
        ("trunc(a)", f64::trunc),
        ("round(a)", f64::round_ties_even),
        ("roundEven(a)", f64::round_ties_even),
        ("fract(a)", |x| x - x.floor()),
        ("isnan(a)", |x| x.is_nan().into()),
        ("isinf(a)", |x| x.is_infinite().into()),
        ("bool(a)", |x| (x != 0.0).into()),
    ];
    for (expression, exact) in functions {
        assert_near(expression, &singles(), EXACT, |row| vec![exact(row[0])]);
    }
    let finite = Vec::from_iter(singles().into_iter().filter(|row| row[0].is_finite()));
    assert_near("(b = modf(a, c), vec2(b, c)[k])", &finite, EXACT, |row| vec![row[0].fract(), row[0].trunc()]);
}

#[test]
fn arithmetic_is_correctly_rounded_and_min_and_max_ignore_nan() {
    let rows = pairs(&[0.0, -0.0, f32::from_bits(3).into(), 1.0, -3.0, 0.1_f32.into(), f64::INFINITY, f64::NAN]);
    assert_near("vec4(a + b, a - b, a * b, a / b)[k]", &rows, EXACT, |&[a, b, ..]| vec![a + b, a - b, a * b, a / b]);
    assert_near("vec4(min(a, b), min(b, a), max(a, b), max(b, a))[k]", &rows, EXACT, |&[a, b, ..]| {
        vec![a.min(b), a.min(b), a.max(b), a.max(b)]
    });
    assert_near("bvec4(a < b, a >= b, a == b, a != b)[k]", &rows, EXACT, |&[a, b, ..]| {
        [a < b, a >= b, a == b, a != b].map(f64::from).into()
    });
}

#[test]
fn nothing_is_fused_or_reordered() {
    let near_one = 1.0 + f64::from(f32::EPSILON);
    let fusable = row(&[near_one, 1.0 + 2.0 * f64::from(f32::EPSILON)]);
    assert_eq!(evaluate("a * a - b", 1, &[fusable]), [[0.0]]);
    assert_eq!(evaluate("vec2(a + b - a, b + (a - a))[k]", 2, &[row(&[33_554_432.0, 0.25])]), [[0.0, 0.25]]);
}

#[test]
fn zeros_keep_their_sign() {
    for expression in ["a", "-abs(a)", "a * 2.0", "floor(a)", "ceil(a - 0.5)", "sqrt(a)", "sin(a)", "tan(a)", "tanh(a)"]
    {
        assert_eq!(bits(&format!("floatBitsToUint({expression})"), &[row(&[-0.0])]), [1 << 31], "{expression}");
    }
    assert_eq!(bits("floatBitsToUint(a + 0.0)", &[row(&[-0.0])]), [0]);
}

fn lanes(lane: impl Fn(usize) -> f64) -> Vec<f64> {
    (0..4).map(lane).collect()
}

#[test]
fn common_and_relational_functions_work_on_each_component() {
    let functions: [(&str, Parts); 17] = [
        ("mod(u, v + 2.25)", |r| lanes(|k| r[k].rem_euclid(r[4 + k] + 2.25))),
        ("mod(u, -0.75)", |r| lanes(|k| -(-r[k]).rem_euclid(0.75))),
        ("clamp(u, -abs(v), abs(w))", |r| lanes(|k| r[k].clamp(-r[4 + k].abs(), r[8 + k].abs()))),
        ("mix(u, v, w)", |r| lanes(|k| r[k] + (r[4 + k] - r[k]) * r[8 + k])),
        ("mix(u, v, lessThan(w, vec4(0)))", |r| lanes(|k| if r[8 + k] < 0.0 { r[4 + k] } else { r[k] })),
        ("step(a, v)", |r| lanes(|k| (r[4 + k] >= r[0]).into())),
        ("smoothstep(a, a + 2.0, v)", |r| {
            lanes(|k| ((r[4 + k] - r[0]) / 2.0).clamp(0.0, 1.0)).iter().map(|t| t * t * (3.0 - 2.0 * t)).collect()
        }),
        ("abs(ivec4(u)) + 4 * sign(ivec4(v))", |r| {
            lanes(|k| f64::from((r[k] as i32).abs() + 4 * (r[4 + k] as i32).signum()))
        }),
        ("clamp(ivec4(u), -1, 1)", |r| lanes(|k| r[k].trunc().clamp(-1.0, 1.0))),
        ("min(uvec4(ivec4(u)), 7u)", |r| lanes(|k| (r[k] as i32).cast_unsigned().min(7).into())),
        ("lessThan(u, v)", |r| lanes(|k| (r[k] < r[4 + k]).into())),
        ("lessThanEqual(u, v)", |r| lanes(|k| (r[k] <= r[4 + k]).into())),
        ("greaterThan(u, v)", |r| lanes(|k| (r[k] > r[4 + k]).into())),
        ("greaterThanEqual(u, v)", |r| lanes(|k| (r[k] >= r[4 + k]).into())),
        ("equal(u, v)", |r| lanes(|k| (r[k] == r[4 + k]).into())),
        ("not(notEqual(ivec4(u), ivec4(v)))", |r| lanes(|k| (r[k].trunc() == r[4 + k].trunc()).into())),
        ("bvec2(any(bvec4(ivec4(u))), all(bvec4(ivec4(u))))", |r| {
            vec![r[..4].iter().any(|x| x.abs() >= 1.0).into(), r[..4].iter().all(|x| x.abs() >= 1.0).into()]
        }),
    ];
    for (expression, exact) in functions {
        assert_near(&format!("({expression})[k]"), &quarters(), EXACT, exact);
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[test]
fn geometric_functions_follow_their_equations() {
    let functions: [(&str, [f64; 2], Parts); 8] = [
        ("dot(u, v)", EXACT, |r| vec![dot(&r[..4], &r[4..])]),
        ("vec2(length(u), length(a))[k]", EXACT, |r| vec![dot(&r[..4], r).sqrt(), r[0].abs()]),
        ("distance(u, v)", EXACT, |r| vec![lanes(|k| (r[k] - r[4 + k]).powi(2)).iter().sum::<f64>().sqrt()]),
        ("normalize(u)[k]", TWO_UNITS, |r| lanes(|k| r[k] / dot(&r[..4], r).sqrt())),
        ("cross(u.xyz, v.xyz)[k]", EXACT, |r| {
            vec![r[1] * r[6] - r[2] * r[5], r[2] * r[4] - r[0] * r[6], r[0] * r[5] - r[1] * r[4]]
        }),
        ("faceforward(u, v, w)[k]", EXACT, |r| lanes(|k| if dot(&r[4..8], &r[8..]) < 0.0 { r[k] } else { -r[k] })),
        ("reflect(u, v)[k]", EXACT, |r| lanes(|k| r[k] - 2.0 * dot(&r[..4], &r[4..]) * r[4 + k])),
        ("refract(u / 2.0, v / 2.0, w.x)[k]", [4.0, 8.0], |r| {
            let (cosine, eta) = (dot(&r[..4], &r[4..]) / 4.0, r[8]);
            let squared = 1.0 - eta * eta * (1.0 - cosine * cosine);
            let bent = |k: usize| (eta * r[k] - (eta * cosine + squared.sqrt()) * r[4 + k]) / 2.0;
            lanes(|k| if squared < 0.0 { 0.0 } else { bent(k) })
        }),
    ];
    for (expression, tolerance, exact) in functions {
        assert_near(expression, &quarters(), tolerance, exact);
    }
}

/// Of the top left corner of `m`, as a sum over permutations.
fn determinant(m: &Row, size: usize) -> f64 {
    let term = |choice: usize| {
        let rows = Vec::from_iter((0..size).map(|column| choice / size.pow(column as u32) % size));
        let order = |j: usize| rows[..j].iter().map(|earlier| rows[j].cmp(earlier) as i32).product::<i32>();
        (0..size).map(|column| f64::from(order(column)) * m[4 * column + rows[column]]).product::<f64>()
    };
    (0..size.pow(size as u32)).map(term).sum()
}

fn entries(columns: usize, rows: usize, entry: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    (0..columns * rows).map(|k| entry(k / rows, k % rows)).collect()
}

#[test]
fn matrices_are_made_of_columns() {
    let functions: [(&str, Parts); 7] = [
        ("(m * v)[k]", |r| lanes(|k| (0..4).map(|j| r[4 * j + k] * r[4 + j]).sum())),
        ("(v * m)[k]", |r| lanes(|k| dot(&r[4..8], &r[4 * k..]))),
        ("(mat2x3(m) * mat4x2(m))[k / 3][k % 3]", |r| entries(4, 3, |j, i| r[i] * r[4 * j] + r[4 + i] * r[4 * j + 1])),
        ("matrixCompMult(m, m + 1.0)[k / 4][k % 4]", |r| r.iter().map(|x| x * (x + 1.0)).collect()),
        ("outerProduct(u.xyz, v.xy)[k / 3][k % 3]", |r| entries(2, 3, |j, i| r[i] * r[4 + j])),
        ("transpose(mat2x3(m))[k / 2][k % 2]", |r| entries(3, 2, |j, i| r[4 * i + j])),
        ("mat3(mat2(a))[k / 3][k % 3]", |r| vec![r[0], 0.0, 0.0, 0.0, r[0], 0.0, 0.0, 0.0, 1.0]),
    ];
    for (expression, exact) in functions {
        assert_near(expression, &quarters(), EXACT, exact);
    }
    for size in 2..=4 {
        let rows = Vec::from_iter(quarters().into_iter().take(20).filter(|m| determinant(m, size) != 0.0));
        assert_near(&format!("determinant(mat{size}(m))"), &rows, EXACT, |m| vec![determinant(m, size)]);
        // Cramer's rule.
        assert_near(&format!("inverse(mat{size}(m))[k / {size}][k % {size}]"), &rows, EXACT, |m| {
            let replaced = |j, i| std::array::from_fn(|at| if at / 4 == i { (at % 4 == j).into() } else { m[at] });
            entries(size, size, |j, i| determinant(&replaced(j, i), size) / determinant(m, size))
        });
    }
}

#[test]
fn floats_become_the_right_bits() {
    let functions: [(&str, Pack); 5] = [
        ("floatBitsToUint(uintBitsToFloat(floatBitsToUint(a) ^ 1u))", |x| x.to_bits() ^ 1),
        ("floatBitsToInt(intBitsToFloat(floatBitsToInt(a) ^ 1))", |x| x.to_bits() ^ 1),
        ("packHalf2x16(vec2(a, 1))", |x| 0x3c00_0000 | u32::from(f16::from_f32(x).to_bits())),
        ("packUnorm2x16(vec2(1, a))", |x| 0xffff | ((x.clamp(0.0, 1.0) * 65535.0).round_ties_even() as u32) << 16),
        ("packSnorm2x16(vec2(a, -1))", |x| {
            0x8001_0000 | u32::from(((x.clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i16).cast_unsigned())
        }),
    ];
    let rows = Vec::from_iter(singles().into_iter().filter(|row| !row[0].is_nan()));
    for (expression, exact) in functions {
        for (row, got) in rows.iter().zip(bits(expression, &rows)) {
            assert_eq!(got, exact(row[0] as f32), "{expression} for {}", row[0]);
        }
    }
}

#[test]
fn bits_unpack_to_the_right_floats() {
    let functions: [(&str, Unpack); 3] = [
        ("unpackHalf2x16", |bits| f16::from_bits(bits).to_f64()),
        ("unpackUnorm2x16", |bits| f64::from(bits) / 65535.0),
        ("unpackSnorm2x16", |bits| (f64::from(bits.cast_signed()) / 32767.0).max(-1.0)),
    ];
    let words = random().take(200).chain([0, 0x8000_0001, 0x7c00_fc00, 0x7fff_ffff, 0x03ff_8001]);
    let rows = Vec::from_iter(words.map(|word| row(&[word & 0xffff, word >> 16].map(f64::from))));
    for (name, exact) in functions {
        let expression = format!("{name}(uint(a) | uint(b) << 16)[k]");
        assert_near(&expression, &rows, EXACT, |&[a, b, ..]| vec![exact(a as u16), exact(b as u16)]);
    }
}

#[test]
fn a_float_that_does_not_fit_an_integer_saturates_and_nan_is_zero() {
    let rows = singles();
    assert_eq!(bits("int(a)", &rows), Vec::from_iter(rows.iter().map(|row| (row[0] as i32).cast_unsigned())));
    assert_eq!(bits("uint(a)", &rows), Vec::from_iter(rows.iter().map(|row| row[0] as u32)));
}

#[test]
fn what_glsl_leaves_open_has_one_answer() {
    for (expression, [a, b], wanted) in [
        ("int(a) / int(b)", [7.0, 0.0], -1),
        ("int(a) % int(b)", [7.0, 0.0], -1),
        ("uint(a) / uint(b)", [7.0, 0.0], -1),
        ("uint(a) % uint(b)", [7.0, 0.0], -1),
        ("int(a) / int(b)", [-7.0, 2.0], -3),
        ("int(a) % int(b)", [-7.0, 2.0], -1),
        ("int(a) % int(b)", [7.0, -2.0], 1),
        ("int(a) / int(b)", [i32::MIN.into(), -1.0], i32::MIN),
        ("int(a) * int(b)", [65536.0, 32768.0], i32::MIN),
        ("int(a) << int(b)", [3.0, 33.0], 6),
        ("int(a) << int(b)", [1.0, -1.0], i32::MIN),
        ("int(a) >> int(b)", [-8.0, 34.0], -2),
        ("uint(int(a)) >> int(b)", [-8.0, 60.0], 15),
    ] {
        assert_eq!(bits(expression, &[row(&[a, b])]), [wanted.cast_unsigned()], "{expression} for {a}, {b}");
    }
    let bases = [0.0, -2.0, f64::INFINITY, f64::NAN].map(|a| row(&[a]));
    assert_eq!(evaluate("pow(a, b)", 1, &bases), [[1.0]; 4]);
    assert_eq!(evaluate("atan(a, b)", 1, &[row(&[0.0, 0.0]), row(&[0.0, -0.0])]), [[0.0]; 2]);
    let indices = [-1e9, -1.0, 1.0, 3.0, 1e9].map(|a| row(&[a, 10.0, 20.0, 30.0]));
    for expression in ["u.yzw[int(a)]", "float[](b, c, u.w)[int(a)]", "outerProduct(vec2(1), u.yzw)[int(a)].y"] {
        assert_eq!(evaluate(expression, 1, &indices).concat(), [10.0, 10.0, 20.0, 30.0, 30.0], "{expression}");
    }
}
