//! `glc new`

use std::path::PathBuf;

use super::Shell;
use super::discover::is_json;
use crate::diagnostic::Result;
use crate::io;
use crate::report::printable;

const STARTER: &str = r#"{
  "description": "Scales a matrix and adds a row to each of its rows.",
  "variableNames": ["x", "bias"],
  "outputShape": [2, 3],
  "customUniforms": [{"name": "scale", "type": "float"}],
  "userCode": [
    "void main() {",
    "  ivec2 at = getOutputCoords();",
    "  setOutput(scale * getX(at.x, at.y) + getBias(at.y));",
    "}"
  ],
  "inputs": {
    "x": [[1, 2, 3], [4, 5, 6]],
    "bias": [10, 20, 30]
  },
  "uniforms": {"scale": 2},
  "expected": {"data": [12, 24, 36, 18, 30, 42]}
}
"#;

/// Write a starter program that passes its test
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glc new kernels/scale && glc test kernels")]
pub struct Args {
    /// The file to create; `.json` is added if it is missing
    #[arg(default_value = "kernel")]
    path: PathBuf,
}

impl Args {
    pub(super) fn execute(&self, shell: &mut Shell<'_>) -> Result<()> {
        let path = if is_json(&self.path) { self.path.clone() } else { self.path.with_added_extension("json") };
        if path.symlink_metadata().is_ok() {
            return Err(io::cannot("create", &path, "it exists already"));
        }
        io::write_bytes(&path, STARTER.as_bytes())?;
        let name = path.to_string_lossy();
        match shell.console.is_human() {
            true => shell.console.line(format!("wrote {0}; try `glc run {0}`", printable(&name))),
            false => shell.console.json(&serde_json::json!({"file": name, "status": "written"})),
        }
        Ok(())
    }
}
