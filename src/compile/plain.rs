//! A `.frag` or `.vert` file, which is validated as it stands.

use std::path::Path;

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::glsl::Shader;
use crate::io;
use crate::limits::MAX_CODE_BYTES;
use crate::source::{CodeBuilder, View};
use crate::syntax::Lexer;
use crate::target::{Profile, Target};
use crate::validate::{self, Analysis, Rules, Stage};

pub fn is_plain_shader(path: &Path) -> bool {
    matches!(io::extension(path).as_str(), "frag" | "vert")
}

pub struct PlainShader {
    pub analysis: Analysis,
    pub stage: Stage,
}

impl PlainShader {
    pub fn open(path: &Path) -> Result<Self> {
        let file = io::read_source(path)?;
        if file.text().len() > MAX_CODE_BYTES {
            let message = format!("the shader is larger than the limit of {} MiB", MAX_CODE_BYTES >> 20);
            return Err(Diagnostic::error(Code::LimitExceeded, message).in_file(file.name()).into());
        }
        let is_300 = Lexer::without_comments(file.text()).map(|token| token.text).take(3).eq(["#", "version", "300"]);
        let mut code = CodeBuilder::default();
        code.push(file.text(), file.whole());
        let analysis = Analysis::new(
            Shader::plain(code.finish(View::File)),
            if is_300 { Target::Webgl2 } else { Target::Webgl1 },
        )?;
        Ok(Self { analysis, stage: if io::extension(path) == "vert" { Stage::Vertex } else { Stage::Fragment } })
    }

    /// The warnings, if a context of `target` accepts it.
    pub fn validate(&self, target: Target, profile: &Profile) -> Result<Vec<Diagnostic>> {
        let rules = Rules { stage: self.stage, target, limits: profile.limits(target), has_extensions: true };
        let label =
            |found: Diagnostic| Diagnostic { target: Some(target), ..found }.in_file(self.analysis.shader.code.name());
        match validate::validate(&self.analysis, &rules, profile, None) {
            Ok(warnings) => Ok(warnings.into_iter().map(label).collect()),
            Err(error) => Err(error.map(label)),
        }
    }
}
