//! An instrumented copy of a stage's shader, and the ways to draw with it.
//!
//! Each place of interest, a *site*, becomes a call of a function written for it. Its operands are
//! that function's arguments, so they are evaluated once and in their order.

use crate::compile::Stage;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::exec::{Outcome, Request, Session};
use crate::gl::{Draw, Id, UniformValue};
use crate::glsl::kept_axes;
use crate::layout::{Format, Layout};
use crate::syntax::{Callee, Edits, Expr, ExprKind, Function, Scalar, StmtKind, Storage, Tree, Type};
use crate::tensor::{Number, Shape};
use crate::validate::{self, Analysis, Job, PREFIX};

const RUNTIME: &str = include_str!("runtime.glsl");
const LOG_WIDTH: usize = 256;
/// The log starts with its own length and its number of events.
const LOG_HEADER: usize = 2;

/// The edits that instrument one shader.
pub struct Instrumenter<'a> {
    pub stage: &'a Stage,
    pub analysis: &'a Analysis,
    pub tree: &'a Tree,
    edits: Edits,
    functions: usize,
}

impl<'a> Instrumenter<'a> {
    pub fn new(stage: &'a Stage) -> Result<Self> {
        let analysis = &stage.analysis;
        let tree = analysis.tree.as_ref().ok_or_else(|| not_checked("glc cannot parse this code"))?;
        Ok(Self { stage, analysis, tree, edits: Edits::default(), functions: 0 })
    }

    /// Defines a function where `within` can call it, and gives its name.
    fn define(&mut self, within: &Function, returns: &Type, parameters: &[String], body: &str) -> String {
        self.functions += 1;
        let name = format!("glc_probe{}", self.functions);
        self.edits
            .insert_before(within.tokens.start, &format!("{returns} {name}({}) {{ {body} }}\n", parameters.join(", ")));
        name
    }

    /// Makes a call or an operator go to a function with this body instead. See [`argument`].
    pub fn redirect(&mut self, within: &Function, expr: &Expr, body: &str) {
        let mut parameters = parameters_for(&expr.operands);
        if matches!(expr.kind, ExprKind::Assign(_)) {
            parameters[0].insert_str(0, "inout ");
        }
        let name = self.define(within, &expr.ty, &parameters, body);
        self.edits.call_instead(&self.analysis.code, expr, &name);
    }

    /// Shows the value of `expr` to `statements` as argument 0, and leaves it as it is.
    pub fn observe(&mut self, within: &Function, expr: &Expr, statements: &str) {
        let name = self.define(
            within,
            &expr.ty,
            &parameters_for(std::slice::from_ref(expr)),
            &format!("{statements} return {};", argument(0)),
        );
        self.edits.wrap(expr.tokens.clone(), &format!("{name}(("), "))");
    }

    /// The user's functions that have a body, each with its expressions.
    pub fn user_code(&self) -> Vec<(&'a Function, Vec<&'a Expr>)> {
        self.analysis
            .user_functions()
            .filter_map(|function| Some((function, function.body.as_ref()?.all_expressions())))
            .collect()
    }

    /// The position of the variable whose getter `call` calls, and whether it is the `AtOutCoords` one.
    pub fn read_by(&self, call: &Expr) -> Option<(usize, bool)> {
        let ExprKind::Call(name, Callee::Declared(function)) = &call.kind else { return None };
        let getter = name.strip_suffix("AtOutCoords");
        let position = self
            .stage
            .step
            .assembly
            .kernel
            .variables
            .iter()
            .position(|variable| variable.getter() == getter.unwrap_or(name))?;
        (!self.analysis.is_users(self.tree.functions[*function].name_token)).then_some((position, getter.is_some()))
    }

    /// The axis of that variable that each argument of the getter's `call` is on.
    pub fn axes_of(&self, call: &Expr, position: usize) -> Vec<usize> {
        let layout = &self.stage.step.assembly.inputs[position];
        if call.operands.len() == layout.shape.rank() { (0..layout.shape.rank()).collect() } else { kept_axes(layout) }
    }

    /// The text for the driver. `unwritten` is the site that faults if the output is never written.
    pub fn finish(mut self, unwritten: usize) -> Result<String> {
        self.take_control();
        let output = self.stage.dialect.output();
        let output = if self.analysis.has_token(&["gl_FragData"]) { "gl_FragData[0]" } else { output };
        let main = format!(
            "void main() {{
               glc_wanted = int(gl_FragCoord.y) * {LOG_WIDTH} + int(gl_FragCoord.x) - {LOG_HEADER};
               glc_kernel();
               bool glc_isUnwritten = glc_discarded || !glc_written;
               if (glc_discarded) {output} = vec4(0);
               glc_discarded = false;
               if (glc_isUnwritten) glc_fault({unwritten});
               if (glc_wanted < 0) glc_caught = float(glc_wanted == -2 ? glc_count : glc_events);
               if (glc_mode > 0) {output} = vec4(glc_mode == 1 ? float(glc_first) : glc_caught);
             }}"
        );
        let text =
            validate::translate_text(self.analysis, &self.stage.rules, Job::Unrestricted, self.edits, [RUNTIME, &main]);
        text.map_err(|error| not_checked(&error.diagnostics[0].message).into())
    }

    /// The edits that every probe needs: to run the kernel from a `main` of its own, as any fragment.
    fn take_control(&mut self) {
        let Self { analysis, tree, edits, .. } = self;
        let is_output = |expr: &Expr| {
            matches!(expr.root_variable(), Some("gl_FragColor" | "gl_FragData"))
                || expr.root_variable() == Some(self.stage.dialect.output())
        };
        for expr in tree.expressions() {
            let writes_output = match &expr.kind {
                ExprKind::Assign(_) => is_output(&expr.operands[0]),
                ExprKind::Call(_, Callee::Declared(function)) => {
                    tree.functions[*function].outputs.iter().any(|&at| is_output(&expr.operands[at]))
                }
                _ => false,
            };
            match &expr.kind {
                _ if writes_output => edits.wrap(expr.tokens.clone(), "(glc_written = true, ", ")"),
                ExprKind::Variable(name, Some(Storage::Interface)) if name == "resultUV" => {
                    edits.replace(expr.tokens.start, "(glc_mode == 2 ? glc_pretend.zw : resultUV)");
                }
                ExprKind::Variable(name, None) if name == "gl_FragCoord" => {
                    edits.replace(
                        expr.tokens.start,
                        "(glc_mode == 2 ? vec4(glc_pretend.xy, gl_FragCoord.zw) : gl_FragCoord)",
                    );
                }
                ExprKind::Call(name, _) if name == "glc_clearPadding" => {
                    edits.replace(expr.tokens.start, "glc_nothing")
                }
                _ => {}
            }
        }
        for function in &tree.functions {
            if function.name == "main" {
                edits.replace(function.name_token, "glc_kernel");
            }
            // A discarded fragment could report nothing.
            function.body.iter().for_each(|body| {
                body.walk(&mut |statement| {
                    if statement.kind == StmtKind::Discard && analysis.is_users(statement.tokens.start) {
                        let leave = analysis.return_zero(function, statement.tokens.start, edits);
                        edits.replace(statement.tokens.start, format!("{{ glc_discarded = true; {leave}"));
                        edits.replace(statement.tokens.end - 1, "}");
                    }
                })
            });
        }
    }
}

/// The name of a site function's parameter.
pub fn argument(position: usize) -> String {
    format!("glc_a{position}")
}

fn parameters_for(operands: &[Expr]) -> Vec<String> {
    operands.iter().enumerate().map(|(at, operand)| operand.ty.declare(&argument(at))).collect()
}

/// The statement that logs a scalar. [`Log::number`] reads it back.
pub fn log(value: &str, scalar: Scalar) -> String {
    format!("glc_log({}({value}));", if scalar == Scalar::Float { "float" } else { "int" })
}

fn not_checked(why: &str) -> Diagnostic {
    Diagnostic::error(Code::NotChecked, format!("the kernel cannot be instrumented, so nothing was checked: {why}"))
}

/// What a probe is to look at.
#[derive(Clone, Copy, Default)]
pub struct Focus {
    pub site: usize,
    pub poison: f64,
    /// See `glc_below` in the runtime.
    pub below: f64,
}

pub struct Probe {
    program: Id,
}

impl Probe {
    pub fn build(session: &mut Session<'_, '_>, text: String) -> Outcome<Self> {
        let program = session.fresh_id();
        session.build(program, text).map(|()| Self { program })
    }

    /// The kernel's result in storage order, with the site in focus poisoned.
    pub fn values(
        &self,
        session: &mut Session<'_, '_>,
        draw: &Draw,
        output: &Layout,
        focus: Focus,
    ) -> Outcome<Vec<f32>> {
        self.draw(session, draw, output, 0, focus, [0.0; 4])
    }

    /// For each texel, the least site from `from` on that faults there, or 0.
    pub fn survey(
        &self,
        session: &mut Session<'_, '_>,
        draw: &Draw,
        output: &Layout,
        from: usize,
    ) -> Outcome<Vec<f32>> {
        let target = plain_layout(output.texels(), output.width(), output.height())?;
        self.draw(session, draw, &target, 1, Focus { site: from, ..Focus::default() }, [0.0; 4])
    }

    /// The first `length` numbers that are logged while `texel` is computed.
    pub fn log(
        &self,
        session: &mut Session<'_, '_>,
        draw: &Draw,
        output: &Layout,
        texel: usize,
        focus: Focus,
        length: usize,
    ) -> Outcome<Log> {
        let (x, y) = ((texel % output.width()) as f64 + 0.5, (texel / output.width()) as f64 + 0.5);
        let pretend = [x, y, x / output.width() as f64, y / output.height() as f64];
        let total = LOG_HEADER + length;
        let target = plain_layout(total, total.min(LOG_WIDTH), total.div_ceil(LOG_WIDTH))?;
        let mut numbers = self.draw(session, draw, &target, 2, focus, pretend)?;
        let (written, events) = (numbers[0] as usize, numbers[1] as usize);
        numbers.truncate(LOG_HEADER + written);
        Ok(Log { numbers: numbers.split_off(LOG_HEADER).into_iter(), written, events })
    }

    fn draw(
        &self,
        session: &mut Session<'_, '_>,
        draw: &Draw,
        target: &Layout,
        mode: u8,
        focus: Focus,
        pretend: [f64; 4],
    ) -> Outcome<Vec<f32>> {
        let output = session.scratch(
            target.width(),
            target.height(),
            if target.packed { Format::Rgba32f } else { Format::R32f },
        )?;
        let controls = [
            ("mode", Type::INT, vec![mode.into()]),
            ("site", Type::INT, vec![focus.site as f64]),
            ("poison", Type::FLOAT, vec![focus.poison]),
            ("pretend", Type::VEC4, pretend.to_vec()),
            ("below", Type::FLOAT, vec![focus.below]),
            ("infinity", Type::FLOAT, vec![f64::INFINITY]),
        ];
        let mut draw = Draw { program: self.program, output, ..draw.clone() };
        draw.uniforms.extend(controls.map(|(name, ty, values)| UniformValue {
            name: format!("{PREFIX}glc_{name}"),
            ty,
            values,
        }));
        session.draw(&draw)?;
        let (values, _) = session.read(output, target)?;
        session.worker.tell(&Request::Free(output))?;
        Ok(values)
    }
}

fn plain_layout(texels: usize, width: usize, height: usize) -> Result<Layout> {
    Ok(Layout { shape: Shape::new(vec![texels])?, packed: false, tex_shape: [height, width], clamps: false })
}

pub struct Log {
    numbers: std::vec::IntoIter<f32>,
    /// The length of the whole log, of which this may be the start.
    pub written: usize,
    pub events: usize,
}

impl Log {
    pub fn float(&mut self) -> Option<f32> {
        self.numbers.next()
    }

    pub fn number(&mut self, scalar: Scalar) -> Option<Number> {
        if scalar == Scalar::Float {
            return self.float().map(Number::Float);
        }
        let value = self.float()? as i64 * 65536 + self.float()? as i64;
        Some(Number::Int(if scalar == Scalar::Uint { (value as u32).into() } else { value }))
    }

    pub fn numbers(&mut self, scalars: impl IntoIterator<Item = Scalar>) -> Option<Vec<Number>> {
        scalars.into_iter().map(|scalar| self.number(scalar)).collect()
    }
}
