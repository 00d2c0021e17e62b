//! Finds out how a device computes, as far as a profile can say it.

use serde_json::json;

use super::Runner;
use crate::diagnostic::Result;
use crate::program::Program;
use crate::target::{Arithmetic, Division, Engine, Settings};

/// Each output is 0 or 1, which any format holds. Its numbers come from uniforms, so that no compiler folds them.
const PROBES: &str = "
uniform float one, large, small, turns, divisors[8];
uniform int root;

bool misses(float way) {
  bool found = false;
  for (int at = 0; at < 8; at++) {
    for (int times = 1; times < 4; times++) {
      float whole = float(times), quotient = (whole * divisors[at] + (one - 1.0)) / divisors[at];
      found = found || way * quotient > way * whole;
    }
  }
  return found;
}

void main() {
  mediump float wide = large, step = one, sum = wide + step;
  mediump int side = root, square = side * side;
  highp float kept = sum;
  highp int whole = square;
  int probe = getOutputCoords();
  bool holds = probe == 0 ? kept != large + one
    : probe == 1 ? whole != root * root
    : probe == 2 ? min(small * small, one) == 0.0
    : probe == 3 ? misses(-1.0)
    : probe == 4 ? misses(1.0)
    : abs(sin(turns) - 0.5458434) > 0.01;
  setOutput(holds ? 1.0 : 0.0);
}";

impl Runner {
    pub(crate) fn probe_arithmetic(&mut self, settings: &Settings) -> Result<Arithmetic> {
        let divisors = [3, 7, 11, 13, 41, 47, 55, 61];
        let uniforms =
            json!({"one": 1, "large": 4096, "small": 1e-20, "turns": 1e9, "divisors": divisors, "root": 200});
        let text = json!({"outputShape": [6], "userCode": PROBES, "uniforms": uniforms}).to_string();
        let settings = Settings { engine: Engine::Fragment, ..settings.clone() };
        let compiled = Program::parse("probes.json", &text)?.case(None)?.compile_here(&settings)?;
        let result = self.run_until(&compiled, 0, &self.gpu.clone())?;
        let holds = |probe| result.value(probe) == 1.0;
        Ok(Arithmetic {
            half_floats: holds(0),
            short_ints: holds(1),
            flush_to_zero: holds(2),
            division: match (holds(3), holds(4)) {
                (true, _) => Division::Reciprocal,
                (_, true) => Division::ReciprocalUp,
                _ => Division::Exact,
            },
            composed_functions: holds(5),
        })
    }
}
