//! `glc new`

use std::path::PathBuf;

use super::Shell;
use super::discover::is_json;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::front::{host_named, role_of};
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

/// Write a starter program that passes its test, or a starter shader
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  glc new kernels/scale && glc test kernels\n  glc new rings --host shadertoy")]
pub struct Args {
    /// The file to create; `.json`, or for a shader `.glsl`, is added if it is missing [default: kernel, or shader]
    path: Option<PathBuf>,
    /// Write a shader for plain, shadertoy, gl-transitions, glslviewer, three, or the host in a JSON file
    #[arg(long)]
    host: Option<String>,
}

impl Args {
    pub(super) fn execute(&self, shell: &mut Shell<'_>) -> Result<()> {
        let is_shader = self.path.as_ref().is_some_and(|path| role_of(path).is_some());
        let host = self.host.as_deref().or(is_shader.then_some("plain")).map(host_named).transpose()?;
        let path = self.path.clone().unwrap_or_else(|| if host.is_some() { "shader" } else { "kernel" }.into());
        let (path, text) = match &host {
            None => (if is_json(&path) { path } else { path.with_added_extension("json") }, STARTER),
            Some(host) => {
                let missing = || Diagnostic::error(Code::Usage, format!("the host `{}` has no `starter`", host.name));
                (
                    if is_shader { path } else { path.with_added_extension("glsl") },
                    host.starter.as_ref().ok_or_else(missing)?.text(),
                )
            }
        };
        if path.symlink_metadata().is_ok() {
            return Err(io::cannot("create", &path, "it exists already"));
        }
        io::write_bytes(&path, text.as_bytes())?;
        let name = path.to_string_lossy();
        match shell.console.is_human() {
            true => {
                let flags = self.host.as_ref().map(|host| format!(" --host {host}")).unwrap_or_default()
                    + if host.is_some() { " -o picture.png" } else { "" };
                shell.console.line(printable(&format!("wrote {name}; try `glc run {name}{flags}`")))
            }
            false => shell.console.json(&serde_json::json!({"file": name, "status": "written"})),
        }
        Ok(())
    }
}
