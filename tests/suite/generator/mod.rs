//! Random kernels for differential testing. Each has one right answer, bit for bit, whatever a compiler reassociates
//! or fuses, so any difference between two implementations is a fault in one of them.
//!
//! `range` keeps the arithmetic exact, `order` keeps effects apart where GLSL does not order them, and `checksum` makes
//! the output depend on what was computed.

mod checksum;
mod declarations;
mod effects;
mod expressions;
mod operations;
mod order;
mod places;
mod random;
mod range;
mod scope;
mod statements;
mod types;

use std::collections::BTreeSet;

use declarations::Body;
use order::Order;
use random::Random;
use scope::{Role, Scope};
use types::{Scalar, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Essl100,
    Essl300,
}

/// The text of a program file, with no `expected`. Its results need all 24 bits, so compare them with no tolerance.
pub fn program(seed: u64, language: Language) -> String {
    let mut random = Random::new(seed);
    // Even extents leave a packed tensor no padding.
    let shape = [2 * random.between(2, 4), 2 * random.between(2, 4)];
    // TensorFlow.js samples an unpacked input on the border between texels when the output is packed.
    let packed_output = random.chance(10);
    let packed_inputs = packed_output || random.chance(8);
    let mut quarters = |count| list((0..count).map(|_| random.quarter()));
    let (x, weights) = (quarters(shape[0] * shape[1]), quarters(3));
    let offset = random.below(16);
    let is_300 = language == Language::Essl300;
    let target = if is_300 { "webgl2" } else { "webgl1" };

    let mut generator = Generator { random, is_300, packed_inputs, packed_output, ..Generator::default() };
    generator.scope.add_variable("weights", &Type::Vector(Scalar::Float, 3), Role::ReadOnly);
    generator.scope.add_variable("offset", &Type::INT, Role::ReadOnly);
    // The code is ASCII, for which Rust's escapes are JSON's.
    let code = generator.kernel(shape[1]);
    format!(
        r#"{{
  "targets": ["{target}"],
  "variableNames": ["x"],
  "outputShape": {shape:?},
  "packedInputs": {packed_inputs},
  "packedOutput": {packed_output},
  "customUniforms": [{{"name": "weights", "type": "vec3"}}, {{"name": "offset", "type": "int"}}],
  "userCode": {code:?},
  "inputs": {{"x": {{"shape": {shape:?}, "data": [{x}]}}}},
  "uniforms": {{"weights": [{weights}], "offset": {offset}}}
}}
"#
    )
}

/// A method that returns `None` found nothing in scope to write its construct with, and its caller tries another.
/// A `depth` is how many more levels an expression may have.
#[derive(Default)]
struct Generator {
    random: Random,
    is_300: bool,
    packed_inputs: bool,
    packed_output: bool,
    scope: Scope,
    order: Order,
    body: Body,
    /// Definitions of the overloads that the code has turned out to need.
    helpers: BTreeSet<String>,
    code: String,
    indent: usize,
}

impl Generator {
    fn line(&mut self, text: &str) {
        self.code += &format!("{}{text}\n", "  ".repeat(self.indent));
        self.order.end_statement();
    }
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}
